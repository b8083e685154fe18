package results

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
)

const workspace = "main"

var owner = caller.Identity{Name: "workspace main", Root: "/main"}

var quote = jsonenc.Quote

func newStore(t testing.TB) *Store { return storeIn(state.Dir(t.TempDir()), "config") }

func limit(maxBytes int) Limits {
	return Limits{Caller: owner, Workspace: workspace, Host: caller.NativeHost, MaxBytes: maxBytes, Media: "auto"}
}

func textBlock(text string) string { return `{"type":"text","text":` + quote(text) + `}` }

func imageBlock(data string) string {
	return `{"type":"image","data":"` + encode(data) + `","mimeType":"image/png"}`
}

func encode(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

func content(blocks ...string) string { return `{"content":[` + strings.Join(blocks, ",") + `]}` }

// numbered formats each number below count.
func numbered(format string, count int) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return texts
}

func fitted(t testing.TB, fit func([]byte, Limits) ([]byte, error), result string, l Limits) gjson.Result {
	t.Helper()
	answer, err := fit([]byte(result), l)
	if err != nil {
		t.Fatal(err)
	}
	if !json.Valid(answer) {
		t.Fatalf("the answer is not JSON: %.500s", answer)
	}
	return gjson.ParseBytes(answer)
}

func marker(answer gjson.Result) gjson.Result { return answer.Get("_meta." + gjson.Escape(markerKey)) }

// stored stores text as one block and returns its handle.
func stored(t testing.TB, s *Store, text string, maxBytes int) string {
	t.Helper()
	return marker(fitted(t, s.FitCall, content(textBlock(text)), limit(maxBytes))).Get("handle").Str
}

// pages reads every page from 0, checking that each is whole characters, advances and is bounded.
func pages(t testing.TB, s *Store, handle, query string, maxBytes int) (texts []string) {
	t.Helper()
	for offset := 0; ; {
		page, err := s.Read(owner, handle, Selection{Offset: offset, Query: query})
		if err != nil {
			t.Fatal(err)
		}
		if !utf8.ValidString(page.Text) {
			t.Fatalf("the page at %d splits a character", offset)
		}
		if size := indentedSize(t, `{"workspaceId":"main","matches":100000000,"nextOffset":100000000,"totalBytes":100000000,"text":`+quote(page.Text)+"}"); size > max(maxBytes, 700) {
			t.Fatalf("the page at %d takes %d bytes of %d", offset, size, maxBytes)
		}
		texts = append(texts, page.Text)
		if page.NextOffset == nil {
			return texts
		}
		if *page.NextOffset <= offset {
			t.Fatalf("the page at %d does not advance", offset)
		}
		offset = *page.NextOffset
	}
}

// documentOf checks a truncated answer's size and marker, and returns its whole document.
func documentOf(t testing.TB, s *Store, answer gjson.Result, maxBytes int) string {
	t.Helper()
	if len(answer.Raw) > maxBytes {
		t.Errorf("the answer takes %d bytes of %d", len(answer.Raw), maxBytes)
	}
	document := strings.Join(pages(t, s, marker(answer).Get("handle").Str, "", maxBytes), "")
	same(t, "totalBytes", int(marker(answer).Get("totalBytes").Int()), len(document))
	return document
}

// savedFile returns the path that a note gives, and what is there.
func savedFile(t testing.TB, note gjson.Result) (path, data string) {
	t.Helper()
	_, path, _ = strings.Cut(note.Str, ") at ")
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("note %.200q: %v", note.Str, err)
	}
	return path, string(saved)
}

// indentedSize returns the size of an answer as Queqiao wraps and shows it, if it has no needless escapes.
func indentedSize(t testing.TB, answer string) int {
	t.Helper()
	answer = `{"workspaceId":` + quote(gjson.Get(answer, "workspaceId").Str) + `,"extensionId":"dev.queqiao.mcp","capability":"mcp","result":` + answer + "}"
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(answer), "", "  "); err != nil {
		t.Fatal(err)
	}
	return indented.Len()
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.300s\nwant %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t testing.TB, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			t.Errorf("%.100q is missing from %.500q", piece, text)
		}
	}
}
