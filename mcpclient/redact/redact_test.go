package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

// knowing returns a Redactor whose credentials all have the name KEY.
func knowing(values ...string) *Redactor {
	r := New()
	for _, value := range values {
		r.Add(Secret{Name: "KEY", Value: value, Kind: Credential})
	}
	return r
}

func TestASecretIsHiddenInEverySpelling(t *testing.T) {
	const token = `s3cr3t/"<&>" +é`
	hidden := knowing("s3cr3t", token)
	inJSON, _ := json.Marshal(token)
	for _, echo := range []string{token, strings.Trim(string(inJSON), `"`), url.QueryEscape(token), url.PathEscape(token),
		`s3cr3t\/\"<&>\" +\u00e9`, `s3cr3t/\u0022\u003C\u0026\u003E\u0022 \u002B\u00E9`,
		html.EscapeString(token), `s3cr3t&#x2F;&quot;&lt;&amp;&gt;&quot; &#43;&eacute;`, html.EscapeString(html.EscapeString(token)),
		`s3cr3t%2f%22%3c%26%3e%22%20%2b%c3%a9`, url.QueryEscape(url.QueryEscape(token)), `s3cr3t/"<&>" +\xc3\xa9`,
		`s3cr3t\/\\\"<&>\\\" +\\u00e9`, `s3cr3t/\u0026#34;\u0026lt;\u0026amp;\u0026gt;\u0026#34; +é`,
		base64.StdEncoding.EncodeToString([]byte(token)), url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(token))),
	} {
		if got := hidden.Text("(" + echo + ")"); got != "([redacted])" {
			t.Errorf("%s became %s", echo, got)
		}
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
	for range 1000 {
		middle := make([]string, 6)
		for i := range middle {
			middle[i] = pieces[random.IntN(len(pieces))]
		}
		secret := "key-" + strings.Join(middle, "") + "-end"
		hidden := knowing(secret)
		echo := encoders[random.IntN(len(encoders))](encoders[random.IntN(len(encoders))](secret))
		if got := hidden.Text(`a%20\n(` + echo + ")&amp;"); got != `a%20\n([redacted])&amp;` {
			t.Fatalf("%s, spelled %s, became %s", secret, echo, got)
		}
		raw, _ := json.Marshal("\n(" + echo + ")")
		if got := string(hidden.Result(raw)); got != `"\n([redacted KEY])"` {
			t.Fatalf("%s, in the result %s, became %s", secret, raw, got)
		}
	}
}

func TestASecretIsHiddenInsideLongerBase64(t *testing.T) {
	hidden := knowing("correct-horse-battery")
	for _, user := range []string{"a:", "ab:", "abc:"} {
		got := hidden.Text(base64.StdEncoding.EncodeToString([]byte(user + "correct-horse-battery")))
		if rest, _, found := strings.Cut(got, placeholder); !found || len(rest) > 2*len(user) {
			t.Errorf("after %q: %s", user, got)
		}
	}
}

func TestADefinitionLosesItsSecretsAndKeepsItsStructure(t *testing.T) {
	hidden := knowing("string", `a"b&c`, "20240101")
	const definition = `{"name":"string","description":"Use a&quot;b&amp;c \u00e9","title":"\u00e9","inputSchema":{"required":["string"],` +
		`"properties":{"string":{"type":"string","enum":["x","a\"b\u0026c",20240101],"maximum":20240101,"default":{"name":"a string"}}}}}`
	const want = `{"name":"string","description":"Use [redacted] é","title":"\u00e9","inputSchema":{"required":["string"],` +
		`"properties":{"string":{"type":"string","enum":["x","[redacted]","[redacted]"],"maximum":20240101,"default":{"name":"a [redacted]"}}}}}`
	if got := hidden.Definition([]byte(definition), "name"); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestEachRuleHidesItsOwnSecrets(t *testing.T) {
	r := New()
	r.Add(Secret{"LONG", "twelve-bytes", "a", Credential}, Secret{"SHORT", "eleven-byte", "a", Credential},
		Secret{"", "an-ordinary-variable", "a", Private}, Secret{"TINY", "one", "a", Credential})
	const text = "twelve-bytes eleven-byte an-ordinary-variable one"
	for _, c := range [][2]string{
		{r.Text(text), "[redacted] [redacted] [redacted] one"},
		{r.For("a").Text(text), "[redacted] [redacted] [redacted] one"},
		{r.For("b").Text(text), "[redacted] eleven-byte an-ordinary-variable one"},
		{string(r.Result([]byte(`"` + text + `"`))), `"[redacted LONG] eleven-byte an-ordinary-variable one"`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestALongSecretIsHiddenAlsoWhereItIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	secret := randomText(random, "abcdef", 33_000)
	r := knowing(secret)
	if got := r.Prefix("key "+secret, 100); got != "key [redacted]…" {
		t.Errorf("its start became %.100s", got)
	}
	if got := r.Text("key " + secret + "."); got != "key [redacted]." {
		t.Errorf("the whole became %.100s", got)
	}
}

func TestOnlyTokensThatAreLongOutOfUseAreForgotten(t *testing.T) {
	r := knowing("the-first-password")
	for i := range 2 * maxTokens {
		r.Add(Secret{Name: "T", Value: fmt.Sprintf("access-%d-token", i), Kind: Token}, Secret{Name: "T", Value: "refresh-token", Kind: Token})
	}
	if got := r.Text("the-first-password access-0-token access-40-token refresh-token"); got != "[redacted] access-0-token [redacted] [redacted]" {
		t.Error(got)
	}
}

func TestFindMark(t *testing.T) {
	r := knowing("a-long-credential")
	r.Add(Secret{Name: "金鑰", Value: "another-credential", Kind: Credential}, Secret{Name: "PIN", Value: "1234", Kind: Credential})
	for text, want := range map[string]string{
		`{"content": "a=[redacted KEY]\n"}`:                       "KEY",
		`[redacted by me] [redacted \u91d1\u9470]`:                "金鑰",
		`[redacted [redacted KEY]`:                                "KEY",
		`[redacted] [redacted NAME] [redacted PIN] [redacted KEY`: "",
	} {
		if name, found := r.FindMark([]byte(text)); name != want || found != (want != "") {
			t.Errorf("%s has the mark of %q", text, name)
		}
	}
}

func randomText(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}
