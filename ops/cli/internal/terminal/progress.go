package terminal

import (
	"fmt"
	"sync"
	"time"
)

const (
	redrawEvery = 500 * time.Millisecond
	// In a file or a pipe a line cannot be erased, so a wait is reported later there, and only once.
	logWaitAfter   = 5 * time.Second
	logReportEvery = time.Second
)

// A Progress tells a person that slow work goes on. Quick work that reports nothing prints nothing.
type Progress struct {
	printer *Printer
	label   string
	started time.Time

	mu      sync.Mutex
	timer   *time.Timer
	report  string
	logged  time.Time
	stopped bool
}

// StartProgress begins to time the work that label names. The caller must call Stop.
func (p *Printer) StartProgress(label string) *Progress {
	progress := &Progress{printer: p, label: label, started: time.Now()}
	delay := logWaitAfter
	if p.IsTerminal() {
		delay = redrawEvery
	}
	progress.mu.Lock()
	defer progress.mu.Unlock()
	progress.timer = time.AfterFunc(delay, progress.tick)
	return progress
}

// Report says how far the work has come.
func (p *Progress) Report(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.report = text
	if !p.stopped && !p.printer.IsTerminal() && time.Since(p.logged) >= logReportEvery {
		p.logged = time.Now()
		p.printer.Println(Plain(p.label + ": " + text))
	}
}

// Stop erases the status line.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.timer.Stop()
	p.printer.print("", 0)
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.stopped:
	case p.printer.IsTerminal():
		p.printer.showStatus(fmt.Sprintf("%s (%s) %s", p.label, time.Since(p.started).Truncate(time.Second), p.report))
		p.timer.Reset(redrawEvery)
	case p.logged.IsZero():
		p.printer.Println(Plain(p.label + "..."))
	}
}
