package main

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strconv"
)

var callInJournal = regexp.MustCompile(`(?m)^tools/call .*?"call-(\d+)\.`)

// runs counts, by call number, how often the servers received each call.
func (r *rig) runs() map[int]int {
	runs := map[int]int{}
	for _, s := range servers {
		journal, _ := os.ReadFile(r.journal(s)) // without it, "ran exactly once" fails
		for _, match := range callInJournal.FindAllSubmatch(journal, -1) {
			n, _ := strconv.Atoi(string(match[1]))
			runs[n]++
		}
	}
	return runs
}

// A watch follows the calls that have a text in a journal, and reads only what was written since the watch began.
type watch struct {
	path   string
	text   []byte
	offset int64
	calls  []string // the lines so far
}

func watchJournal(path, text string) *watch {
	w := &watch{path: path, text: []byte(`"` + text)}
	if info, err := os.Stat(path); err == nil {
		w.offset = info.Size()
	}
	return w
}

// runs returns how often the server has received the call so far.
func (w *watch) runs() int {
	file, err := os.Open(w.path)
	if err != nil { // the server has not started yet
		return 0
	}
	defer file.Close()
	added, _ := io.ReadAll(io.NewSectionReader(file, w.offset, 1<<40)) // the rest comes with the next read
	added = added[:bytes.LastIndexByte(added, '\n')+1]
	w.offset += int64(len(added))
	for line := range bytes.Lines(added) {
		if bytes.HasPrefix(line, []byte("tools/call ")) && bytes.Contains(line, w.text) {
			w.calls = append(w.calls, string(line))
		}
	}
	return len(w.calls)
}

// await returns when the server has received the call so often, when done is closed, or when patience has run out.
func (w *watch) await(runs int, done <-chan struct{}) {
	_ = retry(func() error { // the checks tell what went wrong
		if hasEnded := isClosed(done); w.runs() >= runs || hasEnded {
			return nil
		}
		return errHung
	})
}
