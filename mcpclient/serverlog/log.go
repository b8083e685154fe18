// Package serverlog records what a server prints, and keeps its secrets out of logs, traces and errors.
package serverlog

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/state"
)

const (
	formatFolder    = "v1"
	maxFileBytes    = 1 << 20
	maxLineBytes    = 8 << 10
	maxExcerptBytes = 1000
)

// Files returns a server's two log files. The current one becomes the older one when it is full.
func Files(dir state.Dir, server string) (older, current string) {
	base := dir.Path("logs", formatFolder, state.FileName(server))
	return base + ".old.log", base + ".log"
}

// A Log belongs to one server, over all of its starts. It is safe for concurrent use.
type Log struct {
	redactor *redact.Redactor
	server   string
	files    state.Log
	trace    io.Writer  // nil unless tracing is on
	fileMu   sync.Mutex // keeps a write and a rotation apart
}

// New returns a server's log. trace, unless nil, gets the wire traffic.
func New(dir state.Dir, server string, redactor *redact.Redactor, trace io.Writer) *Log {
	older, current := Files(dir, server)
	return &Log{redactor: redactor.For(server), server: server, trace: trace, files: state.Log{Older: older, Current: current, MaxFileBytes: maxFileBytes}}
}

// Redact replaces the secrets in a text from this server or about it.
func (l *Log) Redact(text string) string { return l.redactor.Text(text) }

// RedactDefinition replaces the secrets in a definition from this server, except in its member idMember.
func (l *Log) RedactDefinition(definition []byte, idMember string) []byte {
	return l.redactor.Definition(definition, idMember)
}

// Note adds a line of our own to the log, with the time.
func (l *Log) Note(format string, args ...any) {
	text := l.logLine(fmt.Sprintf(format, args...))
	l.append(fmt.Sprintf("[queqiao-mcp %s] %s\n", time.Now().Format(time.RFC3339), text))
}

// Trace shows one message, if tracing is on. direction is "->" or "<-".
func (l *Log) Trace(direction string, message []byte) {
	if l.trace != nil {
		_, _ = fmt.Fprintf(l.trace, "%s %s %s\n", l.server, direction, l.Redact(strings.TrimSpace(string(message))))
	}
}

// Excerpt makes a server's text fit to quote in an error: redacted, short and on one line.
func (l *Log) Excerpt(text string) string {
	return clip.Text(strings.Join(strings.Fields(l.logLine(text)), " "), maxExcerptBytes)
}

// logLine returns text redacted, as valid UTF-8, and cut to the length of a line in the log.
func (l *Log) logLine(text string) string {
	return strings.ToValidUTF8(l.redactor.Prefix(text, maxLineBytes), "\uFFFD")
}

// append ignores errors, because a log that cannot be written must not fail a call.
func (l *Log) append(text string) {
	l.fileMu.Lock()
	defer l.fileMu.Unlock()
	_ = l.files.Append([]byte(text))
}

// NoteNeed logs that the server asked for something which this key of its entry would allow. The tag is a part of the
// log's format, so that another process can tell.
func (l *Log) NoteNeed(key string, what error) { l.Note("[needs %s] %v", key, what) }

var needTag = lazy.Regexp(`(?m)^\[queqiao-mcp [^\]]+\] \[needs (\w+)\]`)

// Read returns a server's whole log, and the keys that NoteNeed has named in it.
func Read(dir state.Dir, server string) (text []byte, neededKeys []string) {
	older, current := Files(dir, server)
	olderText, _ := os.ReadFile(older) // either may be missing
	currentText, _ := os.ReadFile(current)
	text = slices.Concat(olderText, currentText)
	for _, tag := range needTag().FindAllSubmatch(text, -1) {
		neededKeys = append(neededKeys, string(tag[1]))
	}
	return text, neededKeys
}
