package session

import (
	"cmp"
	"testing"
)

func TestADataURLBecomesBareBase64OnlyWhereBytesAreExpected(t *testing.T) {
	const url = `"data:image/png;base64,QUJD"`
	for result, want := range map[string]string{
		`{"content":[{"type":"image","data":` + url + `,"mimeType":"image/jpeg"}, {"data":"data:audio\/wav;rate=8;base64,REVG","type":"audio"}],"n":1.50}`: `{"content":[{"type":"image","data":"QUJD","mimeType":"image/jpeg"}, {"data":"REVG","mimeType":"audio/wav","type":"audio"}],"n":1.50}`,
		`{"a":1, "content":[{"type":"resource","resource":{"blob":` + url + `}}]}`:                                                                         `{"a":1, "content":[{"type":"resource","resource":{"blob":"QUJD","mimeType":"image/png"}}]}`,
		`{"contents":[{"text":` + url + `},{"blob":"data:;base64,QUJD"}]}`:                                                                                 `{"contents":[{"text":` + url + `},{"blob":"QUJD"}]}`,
		`{"messages":[{"content":{"type":"image","data":` + url + `}}]}`:                                                                                   `{"messages":[{"content":{"type":"image","data":"QUJD","mimeType":"image/png"}}]}`,
		`{"content":[{"type":"text","text":` + url + `},7,{"type":"image"}]}`:                                                                              "",
		`{"structuredContent":{"content":[{"type":"image","data":` + url + `}]}}`:                                                                          "",
	} {
		if got := string(withoutDataURLs([]byte(result))); got != cmp.Or(want, result) {
			t.Errorf("%s became %s", result, got)
		}
	}
}
