package results

import (
	"strings"
	"testing"

	"queqiao-mcp/ops/internal/caller"
)

// fileResult is a file as server-filesystem returns it.
func fileResult(text string) string {
	return structured(`{"content":`+quote(text)+`}`, textBlock(text))
}

func TestAFileThatFitsOnceIsNotCut(t *testing.T) {
	s, text := newStore(t), strings.Repeat("2831,北京,8066\n", 1530)
	for _, host := range []caller.Host{caller.TextHost, caller.NativeHost, caller.MCPHost} {
		same(t, "26 KB", fitted(t, s.FitCall, fileResult(text), on(host, 50_000)).Raw, content(textBlock(text)))
		small := fileResult(fiveKB[:1950])
		same(t, "a small one", fitted(t, s.FitCall, small, on(host, 50_000)).Raw, small)
		same(t, "without room for both", fitted(t, s.FitCall, small, on(host, 3000)).Raw, content(textBlock(fiveKB[:1950])))
		same(t, "past 4,000 bytes", fitted(t, s.FitCall, fileResult(fiveKB[:2000]), on(host, 50_000)).Raw, content(textBlock(fiveKB[:2000])))
	}
	same(t, "files", filesIn(s), 0)
}

func TestAStoredLogHasEachErrorOnce(t *testing.T) {
	s, log := newStore(t), strings.Repeat("ERROR no route\n"+strings.Repeat("INFO served a page\n", 126), 829)
	answer := fitted(t, s.FitCall, fileResult(log), limit(50_000))
	same(t, "document", documentOf(t, s, answer, 50_000), log)

	page, err := s.Read(owner, marker(answer).Get("handle").Str, Selection{Query: "ERROR"})
	same(t, "error", err, nil)
	same(t, "matches", *page.Matches, 829)
}

func TestAnImageThatStructuredContentRepeatsStaysAnImage(t *testing.T) {
	image := imageBlock(strings.Repeat("i", 100_000))
	same(t, "answer", fitted(t, newStore(t).FitCall, structured(`{"content":[`+image+`]}`, image), limit(50_000)).Raw, content(image))
}
