package stdio

import (
	"bufio"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOutputThatLooksWronglyFramedFailsTheServerOnlyIfNoMessageFollows(t *testing.T) {
	for output, want := range map[string]string{
		"Content-Length: 17\r\n\r\n{\"jsonrpc\":\"2.0\"}":    "Content-Length",
		"{\n  \"serverInfo\": {\n":                           "several lines",
		"{\x00\"\x00j\x00s\x00o\x00n\x00r\x00p\x00c\x00\n":   "UTF-16",
		"{\n  \"serverInfo\": {\nMESSAGE\n":                  "nothing",
		"Content-Length: 17\nof the page that was fetched\n": "nothing",
	} {
		synctest.Test(t, func(t *testing.T) {
			problems := make(chan string, 2)
			check, reader := framingCheck{fail: func(err error) { problems <- err.Error() }}, bufio.NewReader(strings.NewReader(output))
			for range strings.Lines(output) {
				check.beforeLine(reader)
				line, _ := reader.ReadString('\n')
				check.afterLine([]byte(strings.TrimSpace(line)), line == "MESSAGE\n")
			}
			time.Sleep(2 * framingGrace)
			problems <- "nothing"
			if got := <-problems; !strings.Contains(got, want) {
				t.Errorf("%q gave %q", output, got)
			}
		})
	}
}
