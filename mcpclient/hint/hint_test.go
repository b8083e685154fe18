package hint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/paths"
)

func TestConfigIsNamedUnlessItIsFoundAnyway(t *testing.T) {
	usual, err := paths.UsualConfigFile()
	if err != nil {
		t.Fatal(err)
	}
	other := filepath.Join(os.TempDir(), "other.json")
	for _, c := range []struct {
		path, variable string
		named          bool
	}{{usual, "", false}, {usual, usual, false}, {usual, other, true}, {other, other, true}, {other, "", true}} {
		t.Setenv("QUEQIAO_MCP_CONFIG", c.variable)
		if line := Command(c.path, "doctor"); strings.Contains(line, "--config") != c.named {
			t.Errorf("%+v: %s", c, line)
		}
	}
}

func TestPowerShellForms(t *testing.T) {
	for want, words := range map[string][]string{
		`C:\Users\小明\q.exe login my-server`:            {`C:\Users\小明\q.exe`, "login", "my-server"},
		`C:\q.exe --config "C:\a b\c.json" "a&b" "@x"`: {`C:\q.exe`, "--config", `C:\a b\c.json`, "a&b", "@x"},
		`& 'C:\O''Neil (x)\q.exe' doctor`:              {`C:\O'Neil (x)\q.exe`, "doctor"},
		`q '$(x)' '%x%' '“a’’' "-a.b" "~"`:             {"q", "$(x)", "%x%", "“a’", "-a.b", "~"},
	} {
		if got := forPowerShell("", words); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got, want := forPowerShell(`D:\$s`, []string{"q"}), `$env:QUEQIAO_MCP_STATE_DIR = 'D:\$s'; q`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// FuzzPowerShellWord checks that a word ends where it should, and holds nothing that PowerShell expands.
func FuzzPowerShellWord(f *testing.F) {
	for _, word := range []string{"", "a", "a b", "'$", "’$‘", `"`, "”", "`n", "a;b", "#"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		word = strings.ToValidUTF8(word, "?")
		written := strings.TrimPrefix(forPowerShell("", []string{"q", word}), "q ")
		if got, ok := readLikePowerShell(written); !ok || got != word {
			t.Errorf("%q is written %s and read as %q (text: %v)", word, written, got, ok)
		}
	})
}

func readLikePowerShell(written string) (word string, isText bool) {
	const singles, expanded = "'‘’‚‛", "\"“”„`$"
	switch written[0] {
	case '"':
		word, isText = strings.CutSuffix(written[1:], `"`)
		return word, isText && !strings.ContainsAny(word, expanded)
	case '\'':
		var read []rune
		for rest := []rune(written[1:]); len(rest) > 0; rest = rest[1:] {
			if strings.ContainsRune(singles, rest[0]) {
				if rest = rest[1:]; len(rest) == 0 || !strings.ContainsRune(singles, rest[0]) {
					return string(read), len(rest) == 0
				}
			}
			read = append(read, rest[0])
		}
		return string(read), false
	}
	return written, !strings.ContainsAny(written, singles+expanded+" \t\r\n\u00a0;,&|<>(){}@#*[")
}
