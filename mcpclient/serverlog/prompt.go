package serverlog

import (
	"bytes"
	"io"
	"regexp"
	"time"
)

// A server that waits at a prompt such as "Install? (y/N) " never ends that line. This file logs it all the same.

// promptDelay is how long an unfinished line must stand still.
const promptDelay = 500 * time.Millisecond

// lastWord may be the start of a secret, which would not be recognised, where a server's buffer ended inside it.
var lastWord = regexp.MustCompile(`[\w+/=~%-][\w+/=~%.-]*$`)

// A promptWatch follows one stream. It is used by one goroutine at a time.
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
			prompt = lastWord.ReplaceAll(prompt, []byte("..."))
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
