package results

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"queqiao-mcp/ops/internal/caller"
)

func TestWhichMediaStayInline(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		media  string
		host   caller.Host
		text   int
		images []int // as base64
		want   string
	}{
		"native":                  {"auto", caller.NativeHost, 10, []int{6*mib - 2000}, "image"},
		"native, over 6 MiB":      {"auto", caller.NativeHost, 10, []int{6 * mib}, "text"},
		"native, each in turn":    {"auto", caller.NativeHost, 10, []int{4 * mib, 4 * mib, mib}, "image text image"},
		"native, truncated text":  {"auto", caller.NativeHost, 60_000, []int{5 * mib, mib}, "image text text"},
		"older host":              {"auto", caller.TextHost, 10, []int{49_500}, "image"},
		"older host, text counts": {"auto", caller.TextHost, 300, []int{49_500}, "text"},
		"older host, truncated":   {"auto", caller.TextHost, 60_000, []int{4}, "text text"},
		"inline on an older host": {"inline", caller.TextHost, 10, []int{mib}, "image"},
		"inline, over 6 MiB":      {"inline", caller.TextHost, 10, []int{6 * mib}, "text"},
		"file":                    {"file", caller.NativeHost, 10, []int{4, 0}, "text text"},
	} {
		t.Run(name, func(t *testing.T) {
			blocks := []string{textBlock(strings.Repeat("x", c.text))}
			for _, size := range c.images {
				blocks = append(blocks, imageBlock(strings.Repeat("i", size/4*3)))
			}
			answer := fitted(t, newStore(t).FitCall, content(blocks...), Limits{Caller: owner, Workspace: workspace, MaxBytes: 50_000, Media: c.media, Host: c.host})
			var types []string
			for _, block := range answer.Get("content").Array()[1:] {
				types = append(types, block.Get("type").Str)
			}
			same(t, "blocks after the text", strings.Join(types, " "), c.want)
			same(t, "truncated", marker(answer).Exists(), c.text > 50_000)
			same(t, "within 6 MiB", len(answer.Raw) <= 6*mib, true)
		})
	}
}

var toFiles = Limits{Caller: owner, Workspace: workspace, Host: caller.NativeHost, MaxBytes: 50_000, Media: "file"}

func TestSavedMediaKeepTheRestOfTheResult(t *testing.T) {
	s := newStore(t)
	const before, after = `{"z":1.10,"content":[{"type":"hologram"},`, `],"structuredContent":{"a":1}}`
	answer := fitted(t, s.FitCall, before+`{"type":"audio","data":"`+encode("\x00\xffsound")+
		`","mimeType":"audio/wav","annotations":{"priority":1}}`+after, toFiles)

	note := answer.Get("content.1.text")
	same(t, "answer", answer.Raw, before+`{"type":"text","text":`+note.Raw+`,"annotations":{"priority":1}}`+after)
	contains(t, note.Str, "audio/wav, 7 bytes")
	path, data := savedFile(t, note)
	same(t, "file", filepath.Ext(path)+data, ".wav\x00\xffsound")
}

func TestSavedBlobsKeepTheirShape(t *testing.T) {
	s := newStore(t)
	blob := `{"uri":"x:report","mimeType":"application/pdf","blob":"` + encode("%PDF") + `"}`
	embedded := `{"type":"resource","resource":` + blob + `}`
	for _, c := range []struct {
		fit                      func([]byte, Limits) ([]byte, error)
		result, note, kept, want string
	}{
		{s.FitCall, content(embedded), "content.0.text", "content.0.type", "text"},
		{s.FitResource, `{"contents":[` + blob + `]}`, "contents.0.text", "contents.0.uri", "x:report"},
		{s.FitPrompt, `{"messages":[{"role":"assistant","content":` + embedded + `}]}`, "messages.0.content.text", "messages.0.role", "assistant"},
	} {
		answer := fitted(t, c.fit, c.result, toFiles)
		path, data := savedFile(t, answer.Get(c.note))
		same(t, "file", filepath.Ext(path)+data, ".pdf%PDF")
		same(t, c.kept, answer.Get(c.kept).Str, c.want)
		same(t, "blob", strings.Contains(answer.Raw, `"blob"`), false)
		contains(t, answer.Get(c.note).Str, "x:report, application/pdf, 4 bytes")
	}
}

func TestBadBase64IsSavedAsSent(t *testing.T) {
	answer := fitted(t, newStore(t).FitCall, content(`{"type":"image","data":"not base64!","mimeType":"image/png"}`), toFiles)
	path, data := savedFile(t, answer.Get("content.0.text"))
	same(t, "file", filepath.Ext(path)+" "+data, ".txt not base64!")
	contains(t, answer.Raw, "not valid base64")
}

func TestServerTextNeverShapesAPath(t *testing.T) {
	s := newStore(t)
	for mimeType, want := range map[string]string{
		"IMAGE/JPEG; q=1": ".jpg", "text/html": ".txt", "": ".bin", "image/../../up": ".bin", `image/png\..\x`: ".bin",
		"application/x-msdownload": ".bin", "image/exe": ".bin",
	} {
		answer := fitted(t, s.FitCall, content(`{"type":"image","data":"AAAA","mimeType":`+quote(mimeType)+`}`), toFiles)
		path, _ := savedFile(t, answer.Get("content.0.text"))
		same(t, mimeType, filepath.Dir(path)+filepath.Ext(path), s.brief.Dir+want)
	}
}

func TestLinksDoNotCrowdOutAnImage(t *testing.T) {
	blocks := append(numbered(`{"type":"resource_link","uri":"x:%d","name":"n"}`, 5000), imageBlock("png"))
	answer := fitted(t, newStore(t).FitCall, content(blocks...), Limits{Caller: owner, Workspace: workspace, MaxBytes: 50_000, Host: caller.NativeHost})
	same(t, "truncated", marker(answer).Exists(), true)
	contains(t, answer.Raw, imageBlock("png"))
}

func TestMedia(t *testing.T) {
	got := Media([]byte(content(textBlock("x"), imageBlock("png"),
		`{"type":"resource","resource":{"uri":"x:1","blob":"YW\nI"}}`, `{"type":"audio","data":"?","mimeType":"audio/wav"}`)))
	got = append(got, Media([]byte(`{"contents":[{"uri":"x:1","mimeType":"image/gif","blob":"YQ=="}]}`))...)
	got = append(got, Media([]byte(`{"messages":[{"role":"user","content":`+imageBlock("p")+`}]}`))...)
	want := []Medium{
		{[]byte("png"), "image/png", ".png", false},
		{[]byte("ab"), "application/octet-stream", ".bin", false},
		{[]byte("?"), "audio/wav", ".txt", true},
		{[]byte("a"), "image/gif", ".gif", false},
		{[]byte("p"), "image/png", ".png", false},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
