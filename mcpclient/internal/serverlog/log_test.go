package serverlog

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/state"
)

func logged(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestASecretIsHiddenInEverySpelling(t *testing.T) {
	const token = `s3cr3t/"<&>" +é`
	log := New(state.Dir(t.TempDir()), "one", nil)
	log.Hide("s3cr3t")
	log.Hide(token)
	log.Hide("-----BEGIN-----\r\nkey-material\r\n")
	inJSON, _ := json.Marshal(token)
	for _, echo := range []string{token, strings.Trim(string(inJSON), `"`), url.QueryEscape(token), url.PathEscape(token), "key-material",
		`s3cr3t\/\"<&>\" +\u00e9`, `s3cr3t/\u0022\u003C\u0026\u003E\u0022 \u002B\u00E9`,
		html.EscapeString(token), `s3cr3t&#x2F;&quot;&lt;&amp;&gt;&quot; &#43;&eacute;`, html.EscapeString(html.EscapeString(token)),
		`s3cr3t%2f%22%3c%26%3e%22%20%2b%c3%a9`, url.QueryEscape(url.QueryEscape(token)), `s3cr3t/"<&>" +\xc3\xa9`,
		`s3cr3t\/\\\"<&>\\\" +\\u00e9`, `s3cr3t/\u0026#34;\u0026lt;\u0026amp;\u0026gt;\u0026#34; +é`,
		base64.StdEncoding.EncodeToString([]byte(token)), url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(token))),
	} {
		if got := log.Redact("(" + echo + ")"); got != "([redacted])" {
			t.Errorf("%s became %s", echo, got)
		}
	}
}

func TestASecretIsHiddenWhereverOutputIsCut(t *testing.T) {
	const secret = "hunter2-hunter2"
	log := New(state.Dir(t.TempDir()), "one", nil)
	log.Hide(secret)
	for _, limit := range []int{20, tailLineBytes, maxExcerptBytes, maxLineBytes} {
		for cut := range len(secret) {
			output, before := log.NewOutput(), strings.Repeat(".", limit-cut)
			_, _ = output.Write([]byte(before + secret[:cut]))
			_, _ = output.Write([]byte(secret[cut:] + "\n"))
			if text := output.Tail() + log.Excerpt(before+secret) + logged(t, log.files.Current); strings.Contains(text, ".h") {
				t.Fatalf("a part shows, cut at %d of %d", cut, limit)
			}
		}
	}
}

func TestAFullLogKeepsOneOlderFile(t *testing.T) {
	log := New(state.Dir(t.TempDir()), "one", nil)
	output := log.NewOutput()
	for range 1000 {
		_, _ = output.Write([]byte(strings.Repeat("x", 4000) + "\n"))
	}
	_, _ = output.Write([]byte("last words"))
	output.Flush()
	older, current := logged(t, log.files.Older), logged(t, log.files.Current)
	if len(older) > maxFileBytes || len(current) > maxFileBytes || !strings.HasSuffix(current, "x\nlast words\n") {
		t.Errorf("the files have %d and %d bytes, and end in %q", len(older), len(current), current[len(current)-20:])
	}
}

func TestRandomSecretsAreHiddenUnderTwoLayersOfEscaping(t *testing.T) {
	pieces := []string{"a", "n", "41", "%", "%2F", "&", "&lt;", ";", `\`, `"`, "'", "+", " ", "/", "=", "<", "密", "😀"}
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	encoders := []func(string) string{
		strings.Clone, html.EscapeString, url.QueryEscape, url.PathEscape,
		func(text string) string { return unquoted(strconv.QuoteToASCII(text)) },
		func(text string) string { quoted, _ := json.Marshal(text); return unquoted(string(quoted)) },
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		middle := make([]string, 6)
		for i := range middle {
			middle[i] = pieces[random.IntN(len(pieces))]
		}
		secret := "key-" + strings.Join(middle, "") + "-end"
		var hidden secrets
		hidden.Hide(secret)
		echo := encoders[random.IntN(len(encoders))](encoders[random.IntN(len(encoders))](secret))
		if got := hidden.Redact(`a%20\n(` + echo + ")&amp;"); got != `a%20\n([redacted])&amp;` {
			t.Fatalf("%s, spelled %s, became %s", secret, echo, got)
		}
	}
}

func TestASecretIsHiddenInsideLongerBase64(t *testing.T) {
	var hidden secrets
	hidden.Hide("correct-horse-battery")
	for _, user := range []string{"a:", "ab:", "abc:"} {
		got := hidden.Redact(base64.StdEncoding.EncodeToString([]byte(user + "correct-horse-battery")))
		if rest, _, found := strings.Cut(got, placeholder); !found || len(rest) > 2*len(user) {
			t.Errorf("after %q: %s", user, got)
		}
	}
}

func TestALongSecretThatRepeatsShowsNoPart(t *testing.T) {
	secret := strings.Repeat("z", 999) + "!"
	log := New(state.Dir(t.TempDir()), "one", nil)
	log.Hide(secret)
	output := log.NewOutput()
	output.Line([]byte(strings.Repeat(secret, 100)))
	if text := log.Excerpt(strings.Repeat(secret, 100)) + logged(t, log.files.Current); strings.Contains(text, "z") {
		t.Error(text)
	}
}

func TestADefinitionLosesItsSecretsAndKeepsItsStructure(t *testing.T) {
	var hidden secrets
	for _, secret := range []string{"string", `a"b&c`, "20240101"} {
		hidden.Hide(secret)
	}
	const definition = `{"name":"string","description":"Use a&quot;b&amp;c \u00e9","title":"\u00e9","inputSchema":{"required":["string"],` +
		`"properties":{"string":{"type":"string","enum":["x","a\"b\u0026c",20240101],"maximum":20240101,"default":{"name":"a string"}}}}}`
	const want = `{"name":"string","description":"Use [redacted] é","title":"\u00e9","inputSchema":{"required":["string"],` +
		`"properties":{"string":{"type":"string","enum":["x","[redacted]","[redacted]"],"maximum":20240101,"default":{"name":"a [redacted]"}}}}}`
	if got := hidden.RedactDefinition([]byte(definition), "name"); string(got) != want {
		t.Errorf("got %s", got)
	}
}
