package serverlog

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/redact"
)

const (
	tailLines     = 10
	tailLineBytes = 300
)

// An Output takes what one run of a server prints, logs it by lines and remembers the last ones.
type Output struct {
	log     *Log
	mu      sync.Mutex // guards the fields below
	partial []byte     // the line that has no end yet
	tail    []string   // the last lines that are not blank, redacted
	stderr  promptWatch
}

// NewOutput starts the output of a new run.
func (l *Log) NewOutput() *Output { return &Output{log: l} }

// Write takes the server's stderr. It never fails, so that the server's pipe is always drained.
func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var text strings.Builder
	for line := range bytes.Lines(data) {
		o.partial = append(o.partial, neededPart(line, len(o.partial))...)
		if bytes.HasSuffix(line, []byte("\n")) {
			text.WriteString(o.record(o.partial))
			o.partial = o.partial[:0]
		}
	}
	if text.Len() > 0 {
		o.log.append(text.String())
	}
	o.stderr.saw(data, o)
	return len(data), nil
}

// Line adds a whole line from stdout, without disturbing a partial line of stderr.
func (o *Output) Line(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.log.append(o.record(neededPart(line, 0)))
}

// Flush logs a last line that has no end.
func (o *Output) Flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stderr.saw([]byte("\n"), o)
	if len(o.partial) > 0 {
		o.log.append(o.record(o.partial))
		o.partial = nil
	}
}

// Tail returns the last lines, redacted.
func (o *Output) Tail() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines, unfinished := strings.Join(o.tail, "\n"), clip.Text(o.log.outputLine(string(o.partial)), tailLineBytes)
	if !strings.HasSuffix(lines, unfinished) { // it may have been logged as a prompt
		lines += "\n" + unfinished
	}
	return strings.TrimSpace(lines)
}

// record adds a line to the tail, and returns it as it is to be logged. The caller holds mu.
func (o *Output) record(raw []byte) string {
	line := strings.TrimRight(o.log.outputLine(string(raw)), "\r\n")
	if strings.TrimSpace(line) != "" {
		o.tail = append(o.tail[max(0, len(o.tail)+1-tailLines):], clip.Text(line, tailLineBytes))
	}
	return line + "\n"
}

// neededPart returns as much of a line as logLine looks at, given that this many bytes of it are held already.
func neededPart(line []byte, held int) []byte {
	return line[:min(len(line), maxLineBytes+redact.LookaheadBytes-held)]
}

// NotUTF8 stands before a server's text in which bytes had to be replaced.
const NotUTF8 = "[not UTF-8] "

// IsUTF8 is utf8.ValidString for text that may have been cut inside its last character.
func IsUTF8(text string) bool {
	for start := len(text) - 1; start >= 0 && start > len(text)-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRuneInString(text[start:]) {
			return utf8.ValidString(text[:start])
		}
	}
	return utf8.ValidString(text)
}

// outputLine is logLine for what a process prints. Bytes that are not UTF-8 are read in the system's code page, where
// there is one. Elsewhere nothing is guessed.
func (l *Log) outputLine(raw string) string {
	if IsUTF8(raw) {
		return l.logLine(raw)
	}
	// Secrets go first, since a stray byte before one would take its first letter into a character of two bytes.
	if decoded, ok := fromCodePage(l.Redact(raw)); ok {
		return l.logLine(decoded)
	}
	return NotUTF8 + l.logLine(raw)
}

// promptDelay is how long an unfinished line must stay unchanged to count as a prompt.
const promptDelay = 500 * time.Millisecond

// lastWord may be the start of a secret, which would not be recognised, where a server's buffer ended inside it.
var lastWord = lazy.Regexp(`[\w+/=~%-][\w+/=~%.-]*$`)

// A promptWatch logs a line that a server never ends because it waits at a prompt, such as "Install? (y/N) ". It follows
// one stream, and is used by one goroutine at a time.
type promptWatch struct {
	line  []byte // since the last line end, and no more than one byte past what a prompt may have
	timer *time.Timer
}

// saw takes the stream's next bytes.
func (w *promptWatch) saw(data []byte, o *Output) {
	if w.timer != nil {
		w.timer.Stop()
	}
	if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
		w.line, data = w.line[:0], data[end+1:]
	}
	w.line = append(w.line, data[:min(len(data), tailLineBytes+1-len(w.line))]...)
	if len(w.line) > 0 && len(w.line) <= tailLineBytes && w.line[0] != '{' { // which starts a message
		prompt := bytes.Clone(w.line)
		if o.log.redactor.HasSecrets() {
			prompt = lastWord().ReplaceAll(prompt, []byte("..."))
		}
		w.timer = time.AfterFunc(promptDelay, func() { o.Line(prompt) })
	}
}

// WatchStdout returns a reader of the same bytes. Its lines are the caller's to log.
func (o *Output) WatchStdout(stdout io.Reader) io.Reader {
	return &watchedReader{source: stdout, output: o}
}

type watchedReader struct {
	source io.Reader
	output *Output
	watch  promptWatch
}

func (r *watchedReader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	r.watch.saw(buffer[:n], r.output)
	if err != nil { // the caller gets the last line now
		r.watch.saw([]byte("\n"), r.output)
	}
	return n, err
}
