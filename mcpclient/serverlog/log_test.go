package serverlog

import (
	"os"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/state"
)

func newLog(dir state.Dir, secret string) *Log {
	redactor := redact.New()
	redactor.Add(redact.Secret{Server: "one", Value: secret})
	return New(dir, "one", redactor, nil)
}

func logged(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestASecretIsHiddenWhereverOutputIsCut(t *testing.T) {
	const secret = "hunter2-hunter2"
	log := newLog(state.Dir(t.TempDir()), secret)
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
	log := newLog(state.Dir(t.TempDir()), "")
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

func TestALongSecretThatRepeatsShowsNoPart(t *testing.T) {
	secret := strings.Repeat("z", 999) + "!"
	log := newLog(state.Dir(t.TempDir()), secret)
	output := log.NewOutput()
	output.Line([]byte(strings.Repeat(secret, 100)))
	if text := log.Excerpt(strings.Repeat(secret, 100)) + logged(t, log.files.Current); strings.Contains(text, "z") {
		t.Error(text)
	}
}
