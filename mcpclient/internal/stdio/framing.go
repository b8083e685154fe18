package stdio

import (
	"bufio"
	"bytes"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/lazy"
)

// framingGrace is how long a proper message may take to follow output that looks like a wrongly framed one.
const framingGrace = 2 * time.Second

var (
	contentLengthLine  = lazy.Regexp(`(?i)^content-length: *\d+$`)
	indentedAnswerLine = lazy.Regexp(`^"serverInfo" *:`)
	jsonrpcInUTF16     = []byte("j\x00s\x00o\x00n\x00r\x00p\x00c")
)

// A framingCheck explains a stdio server whose answer to the handshake is not one line of UTF-8, and which would
// otherwise look silent until the start times out. A log can look the same, so the check fails the server only if
// no message follows, and it ends with the first message. It is used by the goroutine that reads stdout.
type framingCheck struct {
	fail        func(error)
	passed      bool
	afterHeader bool
	timer       *time.Timer
}

// beforeLine looks for the body of a Content-Length frame, which has no line end and so would never be read.
func (c *framingCheck) beforeLine(reader *bufio.Reader) {
	if c.passed || !c.afterHeader {
		return
	}
	_, _ = reader.Peek(1)
	if next, _ := reader.Peek(reader.Buffered()); bytes.HasPrefix(next, []byte("{")) && bytes.Contains(next, []byte(`"jsonrpc"`)) {
		c.suspect("the server frames its messages with Content-Length headers, as a language server does")
	}
}

// afterLine takes the junk in a line, and whether the line held a message.
func (c *framingCheck) afterLine(junk []byte, hadMessage bool) {
	switch {
	case c.passed:
	case hadMessage:
		c.passed = true
		if c.timer != nil {
			c.timer.Stop()
		}
	case contentLengthLine().Match(junk):
		c.afterHeader = true
	case indentedAnswerLine().Match(junk):
		c.suspect("the server spreads a message over several lines")
	case bytes.Contains(junk, jsonrpcInUTF16):
		c.suspect("the server writes its messages in UTF-16")
	}
}

func (c *framingCheck) suspect(problem string) {
	if c.timer == nil {
		err := fault.New(fault.ServerUnavailable, "%s, but MCP on stdio takes each message as one line of UTF-8 JSON. "+
			"Look for a newer version of it, or an option that changes its output.", problem)
		c.timer = time.AfterFunc(framingGrace, func() { c.fail(err) })
	}
}
