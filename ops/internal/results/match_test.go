package results

import (
	"slices"
	"strings"
	"testing"
)

func matchedIn(t *testing.T, text, query string) (matched []string) {
	t.Helper()
	for match, err := range (document{header{Size: len(text)}, strings.NewReader(text)}).matches(query) {
		if err != nil {
			t.Fatal(err)
		}
		matched = append(matched, match.of(text))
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
	} {
		text := `\ud83d \u12 \ ` + strings.Join(spellings, `\n `) + ` \`
		if got := matchedIn(t, text, query); !slices.Equal(got, spellings) {
			t.Errorf("%s: got %q, want %q", query, got, spellings)
		}
	}
}

func TestAnEscapedMatchAcrossChunksIsFoundOnce(t *testing.T) {
	const escaped = `\\u53f0\\ud83d\\ude00`
	for before := chunkBytes - len(escaped) - 1; before <= chunkBytes+1; before++ {
		if got := matchedIn(t, strings.Repeat(".", before)+escaped+"台😀", "台😀"); !slices.Equal(got, []string{escaped, "台😀"}) {
			t.Errorf("after %d bytes: %q", before, got)
		}
	}
}
