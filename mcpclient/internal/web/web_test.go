package web

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"queqiao-mcp/mcpclient/internal/wire"
)

// An event's data comes back whole, however the stream is cut and whichever line end it uses.
func FuzzReadEvent(f *testing.F) {
	f.Add("{\"a\":\n 1}", uint8(1))
	f.Add("{\"a\":\n\n 1}", uint8(2))
	f.Add(": no comment\n\ndata: twice\n\uFEFF", uint8(0))
	f.Fuzz(func(t *testing.T, data string, lineEnd uint8) {
		data = strings.ReplaceAll(data, "\r", "")
		stream := "\uFEFF: comment\nid: 7\ndata: " + strings.ReplaceAll(data, "\n", "\ndata: ") + "\n\n"
		stream = strings.ReplaceAll(stream, "\n", []string{"\n", "\r\n", "\r"}[lineEnd%3])
		reader := bufio.NewReaderSize(&newlineReader{source: iotest.OneByteReader(strings.NewReader(stream))}, 16)
		if got, err := readEvent(reader, wire.MaxMessageBytes); err != nil || string(got.data) != data || got.id != "7" {
			t.Errorf("got %q, id %q, %v", got.data, got.id, err)
		}
		if _, err := readEvent(reader, wire.MaxMessageBytes); !errors.Is(err, io.EOF) {
			t.Errorf("after the end: %v", err)
		}

		const limit = 20
		if got, _ := readEvent(bufio.NewReader(strings.NewReader(data)), limit); len(got.data) > limit+len("data: \r\n") {
			t.Errorf("%d bytes passed the limit", len(got.data))
		}
	})
}

func TestATaskIDThatAHeaderCannotHoldIsEncoded(t *testing.T) {
	for id, want := range map[string]string{"task-1": "task-1", "鹊": "=?base64?6bmK?=", "a\r\nb": "=?base64?YQ0KYg==?=", " a": "=?base64?IGE=?="} {
		if got := headerValue(id); got != want {
			t.Errorf("%q became %q", id, got)
		}
	}
}
