package results

import (
	"slices"
	"strings"
	"testing"
)

func matchedIn(text, query string) (matched []string) {
	for match := range matches(text, query) {
		matched = append(matched, text[match.start:match.end])
	}
	return matched
}

func TestAQueryIsFoundInEachOfItsSpellings(t *testing.T) {
	for query, spellings := range map[string][]string{
		"台北":        {`\u53f0\u5317`, "台北", `\u53F0北`, `\\u53f0\\u5317`},
		"café":      {`Caf\u00e9`, `CAF\u00C9`},
		"😀!":        {`\ud83d\ude00!`, `\\ud83d\\ude00!`},
		"a/b?c=1&d": {`a\/b?c\u003d1\u0026d`, "a/b?c=1&d"},
		`"name"`:    {`\"name\"`, `\\\"name\\\"`, `\u0022name\u0022`},
		`C:\new\文件`: {`C:\\new\\\u6587\u4ef6`, `C:\\new\\文件`, `C:\new\文件`},
		`\u53f0`:    {`\u53f0`},
		`C:\`:       {`C:\`},
		"53f":       {"53f"},
	} {
		text := `\ud83d \u12 \ ` + strings.Join(spellings, `\n `) + ` \`
		if got := matchedIn(text, query); !slices.Equal(got, spellings) {
			t.Errorf("%s: got %q, want %q", query, got, spellings)
		}
	}
}
