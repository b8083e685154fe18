package results

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"queqiao-mcp/ops/internal/caller"
)

// FuzzFit grows every @ in a result, so that short inputs reach each way of being too large.
func FuzzFit(f *testing.F) {
	for _, seed := range []string{
		`{"content":[{"type":"text","text":"@\n\ud83d"},{"type":"text","text":"b","annotations":{}}],"structuredContent":{"a":["@",{}]}}`,
		`{"isError":true,"_meta":{"a":"@@"},"content":[{"type":"image","data":"@","mimeType":"image/png"},{"type":"x","y":"@"},1]}`,
		`{"content":[{"type":"resource","resource":{"uri":"u","text":"@"}},{"type":"resource","resource":{"blob":"@"}}]}`,
		`{"contents":[{"uri":"u","text":"@"},{"uri":"@","blob":"YQ=="},{"text":""}],"contents":null}`,
		`{"messages":[{"role":"user","content":{"type":"text","text":"@"}},{"content":{"type":"audio","data":"@"}}]}`,
	} {
		for mode := range uint8(27) {
			f.Add(seed, uint16(mode%9)*300, mode)
		}
	}
	s := newStore(f)
	s.brief.MaxBytes = 4 << 20
	f.Fuzz(func(t *testing.T, result string, maxBytes uint16, mode uint8) {
		if strings.Count(result, "@") > 20 || len(result) > 2000 || !json.Valid([]byte(result)) {
			return
		}
		checkIndent(t, result)
		raw := []byte(strings.ReplaceAll(result, "@", strings.Repeat("abcd", 2500)))
		form := []resultKind{toolCall, resourceRead, prompt}[mode%3]
		l := Limits{Caller: owner, Workspace: workspace, MaxBytes: 900 + int(maxBytes), Media: []string{"auto", "file", "inline"}[mode/3%3], Host: caller.Host(mode / 9 % 3)}
		answer, err := s.fit(raw, form, l)
		if err != nil || !json.Valid(answer) {
			t.Fatalf("%v: %s", err, answer)
		}
		if bytes.Contains(answer, []byte("[Truncated: ")) && !bytes.Contains(raw, []byte("[Truncated: ")) {
			checkTruncated(t, s, form.resultOf(clean(parseResult(string(raw)), containerDepth)), decode(string(answer), form), l)
		}
	})
}

func checkIndent(t *testing.T, raw string) {
	var want, got any
	if !utf8.ValidString(raw) || json.Unmarshal([]byte(raw), &want) != nil {
		return
	}
	if err := json.Unmarshal([]byte(indent(raw)), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("indent changed the value (%v): %s", err, indent(raw))
	}
}

func checkTruncated(t *testing.T, s *Store, original, answer result, l Limits) {
	if size := len(answer.root.raw) - (view{}).measure(answer).media; size > l.MaxBytes || answer.structured.exists() {
		t.Fatalf("%d bytes of %d: %s", size, l.MaxBytes, answer.root.raw)
	}
	document := strings.Join(pages(t, s, marker(gjson.Parse(answer.root.raw)).Get("handle").Str, "", l.MaxBytes), "")
	texts := original.texts()
	if original.structured.exists() && !original.repeatsText() {
		texts = append(texts, indent(original.structured.raw))
	}
	if want := strings.Join(texts, "\n"); !strings.HasPrefix(document, want) {
		t.Fatalf("the document is %q, and should start with %q", document, want)
	}
	for _, b := range original.blocks {
		if b.kind == otherBlock && !strings.Contains(answer.root.raw, quoteLargeIntegers(b.element.json())) && !strings.Contains(answer.root.raw, b.element.json()) {
			contains(t, document, b.element.json())
		}
	}
}
