// Package jobs runs work that can outlast the request that started it: a call, a script, or the reading of a resource
// or a prompt. Each is a Job in one Table.
//
// A job has a handle from its start, but the table finds it by that only once it is detached from its request: when it
// runs in the background, pauses for a question or an approval, or takes longer than its caller can wait. store.go writes
// detached jobs to disk, so that other processes, and later ones, can list them and collect their results.
//
// The order of locks is Job.saving, Table.mu, Job.mu. Only saving is held while a file is used.
package jobs

import (
	"cmp"
	"context"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
)

// The statuses of a job.
const (
	Running          = "running"
	InputRequired    = "input_required"
	ApprovalRequired = "approval_required"
	Done             = "done"
	Failed           = "failed"
	Cancelled        = "cancelled"
	Interrupted      = "interrupted" // its process is gone
	Unknown          = "unknown"     // its file is damaged
)

// A Spec says whose work a job is, and what it does.
type Spec struct {
	// Caller is the only one for whom the job's handle works.
	Caller    caller.Identity `json:"-"`
	Operation string          `json:"operation"`
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	IsScript  bool            `json:"isScript,omitempty"`
	// Stored writes the job to disk once it is detached.
	Stored bool `json:"-"`
}

// OnServer returns the one server that the job uses. A script has none, even one that was called as a tool.
func (s Spec) OnServer() string {
	if s.IsScript {
		return ""
	}
	return s.Server
}

// A Kind is the type of a result in MCP. Stored work holds these values.
type Kind int

// The kinds.
const (
	ToolResult     Kind = iota // a CallToolResult, from a server or made by a script
	ResourceResult             // a ReadResourceResult
	PromptResult               // a GetPromptResult
	OwnAnswer                  // an operation's own answer
)

// A Result is what a job produced, whole.
type Result struct {
	Kind    Kind   `json:"kind"`
	Raw     []byte `json:"-"`
	IsError bool   `json:"isError,omitempty"`
	// Advice is what we tell the caller beside a tool's result.
	Advice string `json:"advice,omitempty"`
	// EndsInLog says that the last block is a script's log.
	EndsInLog bool `json:"endsInLog,omitempty"`
}

// A Job is one piece of work, running or ended. It is safe for concurrent use.
type Job struct {
	Spec

	table     *Table
	id        string
	startedAt time.Time
	cancel    context.CancelCauseFunc // nil for a job that was read from disk

	// These are guarded by the table's mutex.
	detached bool
	expiry   *time.Timer
	endedAt  time.Time

	// result and err are set before endedAt is, and so before done is closed.
	done         chan struct{}
	result       Result
	err          error
	storedStatus string // of a job that was read from disk

	saving   sync.Mutex // orders the writes of the job's file, and guards these two
	savedEnd bool
	saveErr  error

	mu         sync.Mutex
	held       int // how many of its plans wait for approval
	workEnded  bool
	progress   *event.Progress
	onProgress *func(event.Progress)
	open       []*Question   // the oldest first
	closed     []closing     // the last few, so that a late answer can be told what happened
	changed    chan struct{} // closed and replaced when a pause begins or ends
	waiters    int
	awaited    chan struct{} // closed while there are waiters
}

func (t *Table) newJob(spec Spec, id string, startedAt time.Time) *Job {
	return &Job{
		Spec: spec, table: t, id: id, startedAt: startedAt,
		done: make(chan struct{}), changed: make(chan struct{}), awaited: make(chan struct{}),
	}
}

// Done is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.done }

// Result waits for the job to end.
func (j *Job) Result() (Result, error) {
	<-j.done
	return j.result, j.err
}

// Status says how the job stands now.
func (j *Job) Status() string {
	select {
	case <-j.done:
		return j.finalStatus()
	default:
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case len(j.open) > 0:
		return InputRequired
	case j.held > 0:
		return ApprovalRequired
	}
	return Running
}

func (j *Job) isHeld() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.held > 0
}

func (j *Job) finalStatus() string { return cmp.Or(j.storedStatus, j.StatusOf(j.result, j.err)) }

// StatusOf returns the status of work with this outcome. A result with isError fails a script, but not a tool's call.
func (s Spec) StatusOf(result Result, err error) string {
	switch {
	case fault.Is(err, fault.Cancelled):
		return Cancelled
	case err != nil, s.IsScript && result.IsError:
		return Failed
	}
	return Done
}

// Cancel ends the work's context with a cause, which may be nil. It does not wait. It reports false for a job that
// belongs to another process, which it cannot reach.
func (j *Job) Cancel(cause error) bool {
	if j.cancel != nil {
		j.cancel(cause)
	}
	return j.cancel != nil
}

// Handle returns the name by which the job's caller finds it.
func (j *Job) Handle() string { return jobPrefix + j.id }

// IsDetached reports whether the table finds the job by its handle.
func (j *Job) IsDetached() bool {
	j.table.mu.Lock()
	defer j.table.mu.Unlock()
	return j.detached
}

// AddWaiter counts the operations that are waiting for the job. delta is 1 or -1.
func (j *Job) AddWaiter(delta int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.waiters == 0 {
		close(j.awaited)
	}
	if j.waiters += delta; j.waiters == 0 {
		j.awaited = make(chan struct{})
	}
}

// Awaited returns a channel that is closed once the job has a waiter.
func (j *Job) Awaited() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.awaited
}

// ReportProgress remembers the latest progress, and passes it to whoever is watching.
func (j *Job) ReportProgress(progress event.Progress) {
	j.mu.Lock()
	j.progress = &progress
	watcher := j.onProgress
	j.mu.Unlock()
	if watcher != nil {
		(*watcher)(progress)
	}
}

// Progress returns the latest progress, or nil.
func (j *Job) Progress() *event.Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.progress
}

// WatchProgress passes progress to watcher, in place of any earlier one, until stop is called. It starts with the
// latest progress, if there is any.
func (j *Job) WatchProgress(watcher func(event.Progress)) (stop func()) {
	j.mu.Lock()
	j.onProgress = &watcher
	latest := j.progress
	j.mu.Unlock()
	if latest != nil {
		watcher(*latest)
	}
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.onProgress == &watcher {
			j.onProgress = nil
		}
	}
}
