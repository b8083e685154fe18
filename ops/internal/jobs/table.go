package jobs

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/stack"
)

// A job's handle is jobPrefix and its id. A question's is questionPrefix, the id of its job, and an id of its own.
const (
	jobPrefix      = "c_"
	questionPrefix = "q_"
	idLength       = 16
)

const (
	// These bound the running jobs that are detached.
	maxDetachedPerCaller = 64
	maxDetached          = 512
	maxDuration          = time.Hour

	// Each script is a process. Once half of maxScripts run, a caller gets another only while it has fewer than
	// reservedScripts, so that a few busy Workspaces leave room for many others.
	maxScriptsPerCaller = 8
	maxScripts          = 64
	reservedScripts     = 2

	// An ended job stays in memory for a while too, so that its result outlasts a full disk, and its questions can say
	// what became of them.
	endedFor      = time.Hour
	maxEnded      = 1000
	maxEndedBytes = 64 << 20
)

var (
	errTooLong  = fault.New(fault.Timeout, "the background work reached its limit of an hour.")
	errShutdown = fault.New(fault.Cancelled, "queqiao-mcp is shutting down.")
)

// A Func is what a job does. It returns soon after its context ends.
type Func func(context.Context, *Job) (Result, error)

// A Table has the jobs of one config file.
type Table struct {
	store *store

	mu      sync.Mutex // each list has the oldest first
	running []*Job
	ended   []*Job // those that are detached
}

// NewTable touches no file but to remove expired ones. configPath is canonical. The caller calls Close.
func NewTable(dir state.Dir, configPath string) *Table {
	return &Table{store: openStore(dir, configPath)}
}

// Close cancels the running jobs, and returns once they have told their servers and ended.
func (t *Table) Close() {
	t.mu.Lock()
	running := slices.Clone(t.running)
	t.mu.Unlock()
	for _, job := range running {
		job.cancel(errShutdown)
	}
	for _, job := range running {
		<-job.done
	}
	t.store.close()
}

// IsHandle reports whether a handle has the form of a job's or a question's.
func IsHandle(handle string) bool {
	return strings.HasPrefix(handle, jobPrefix) || strings.HasPrefix(handle, questionPrefix)
}

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

// Start runs work. If there is no room, the work never starts, and the error is too_large.
func (t *Table) Start(spec Spec, detached bool, work Func) (*Job, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	job := t.newJob(spec, newID(), time.Now())
	job.cancel = cancel
	t.mu.Lock()
	inTheWay, err := t.checkScriptsLocked(spec)
	if err == nil && detached {
		err = t.checkRoomLocked(spec.Caller.Name)
	}
	if err != nil {
		t.mu.Unlock()
		cancel(nil)
		return nil, namingHandles(err, inTheWay)
	}
	t.running = append(t.running, job)
	if detached {
		t.detachLocked(job)
	}
	t.mu.Unlock()
	if detached {
		job.Save()
	}
	go job.run(ctx, work)
	return job, nil
}

// checkScriptsLocked refuses a script that has no place, and then returns its caller's running scripts.
func (t *Table) checkScriptsLocked(spec Spec) (own []*Job, err error) {
	if !spec.IsScript {
		return nil, nil
	}
	total, held := 0, 0
	for _, job := range t.running {
		if !job.IsScript {
			continue
		}
		total++
		if job.Caller.Name == spec.Caller.Name {
			own = append(own, job)
			if job.isHeld() {
				held++
			}
		}
	}
	switch {
	case len(own)-held >= maxScriptsPerCaller:
		return own, fault.New(fault.TooLarge, "%d scripts are running in this Workspace already, so this one was not started.", len(own))
	case total >= maxScripts, total >= maxScripts/2 && len(own) >= reservedScripts:
		return own, fault.New(fault.TooLarge, "%d scripts are running, %d of them in this Workspace, so this one was not started. Try again later.", total, len(own))
	}
	return nil, nil
}

// namingHandles adds to a refusal the jobs that could make room. It detaches them, so that their handles work.
func namingHandles(refusal error, inTheWay []*Job) error {
	if len(inTheWay) == 0 {
		return refusal
	}
	handles := make([]string, len(inTheWay))
	for i, job := range inTheWay {
		_ = job.detach(false) // the limit on scripts bounds these
		handles[i] = job.Handle()
	}
	return fault.New(fault.TooLarge, `%s "wait" for one of these, or "cancel" it: %s.`, fault.From(refusal).Message, strings.Join(handles, ", "))
}

func (j *Job) run(ctx context.Context, work Func) {
	stack.Reserve()
	defer j.finish()
	defer j.cancel(nil)
	defer j.endQuestions()
	defer fault.Recover(&j.err)
	j.result, j.err = work(ctx, j)
}

// finish stores the outcome before anyone is told of it.
func (j *Job) finish() {
	t := j.table
	t.mu.Lock()
	j.endedAt = time.Now()
	t.running = slices.DeleteFunc(t.running, func(other *Job) bool { return other == j })
	detached := j.detached
	if detached {
		j.expiry.Stop()
		t.retainLocked(j)
	}
	t.mu.Unlock()
	if detached {
		j.Save()
	}
	close(j.done)
}

// Detach makes the job known by its handle, and lets it run for up to an hour from its start. It fails with too_large
// when the caller, or the table, has no room for another running job. Detaching a job twice changes nothing.
func (j *Job) Detach() error { return j.detach(true) }

func (j *Job) detach(needsRoom bool) (err error) {
	t := j.table
	t.mu.Lock()
	isNew := !j.detached
	if isNew && needsRoom && j.endedAt.IsZero() {
		err = t.checkRoomLocked(j.Caller.Name)
	}
	if isNew && err == nil {
		t.detachLocked(j)
	}
	t.mu.Unlock()
	if isNew && err == nil {
		j.Save()
	}
	return err
}

func (t *Table) detachLocked(job *Job) {
	job.detached = true
	if job.endedAt.IsZero() {
		job.expiry = time.AfterFunc(maxDuration-time.Since(job.startedAt), func() { job.cancel(errTooLong) })
	} else {
		t.retainLocked(job)
	}
}

func (t *Table) checkRoomLocked(name string) error {
	own, total := 0, 0
	for _, job := range t.running {
		if !job.detached || job.isHeld() {
			continue
		}
		total++
		if job.Caller.Name == name {
			own++
		}
	}
	switch {
	case own >= maxDetachedPerCaller:
		return fault.New(fault.TooLarge, `%d background calls are running in this Workspace already, so nothing was sent. "wait" without a handle lists them: "cancel" one, or "wait" for it.`, maxDetachedPerCaller)
	case total >= maxDetached:
		return fault.New(fault.TooLarge, "%d background calls are running in all Workspaces together, so nothing was sent. Try again later, or without background.", maxDetached)
	}
	return nil
}

// retainLocked adds an ended job, and forgets the oldest ones that are past the bounds. The newest always stays.
func (t *Table) retainLocked(job *Job) {
	t.ended = append(t.ended, job)
	size := len(job.result.Raw)
	for i, older := range slices.Backward(t.ended[:len(t.ended)-1]) {
		size += len(older.result.Raw)
		if size > maxEndedBytes || len(t.ended)-i > maxEnded || time.Since(older.endedAt) > endedFor {
			t.ended = slices.Delete(t.ended, 0, i+1)
			return
		}
	}
}

// detachedLocked returns the jobs in memory that are detached.
func (t *Table) detachedLocked() []*Job {
	return slices.DeleteFunc(slices.Concat(t.running, t.ended), func(job *Job) bool {
		return !job.detached || !job.endedAt.IsZero() && time.Since(job.endedAt) > endedFor
	})
}

// Find returns the caller's job that has this handle, or that asked the question with this handle, or nil. A job that
// another process runs is followed until ctx ends.
func (t *Table) Find(ctx context.Context, who caller.Identity, handle string) *Job {
	id, isJob := strings.CutPrefix(handle, jobPrefix)
	if ids, isQuestion := strings.CutPrefix(handle, questionPrefix); isQuestion && len(ids) == 2*idLength {
		id = ids[:idLength]
	} else if !isJob {
		return nil
	}
	t.mu.Lock()
	detached := t.detachedLocked()
	t.mu.Unlock()
	for _, job := range detached {
		if job.id == id && who.Owns(job.Caller) {
			return job
		}
	}
	return t.load(ctx, who, id)
}

// A Summary is a job in a list.
type Summary struct {
	Spec
	Handle    string
	Status    string
	StartedAt time.Time
}

// IsUnfinished reports whether the job still runs or waits.
func (s Summary) IsUnfinished() bool {
	return !slices.Contains([]string{Done, Failed, Cancelled, Interrupted, Unknown}, s.Status)
}

// List returns the stored jobs of one caller or, for the zero identity, of all. Unfinished ones come first, and then the newest.
func (t *Table) List(who caller.Identity) []Summary {
	t.mu.Lock()
	detached := t.detachedLocked()
	t.mu.Unlock()
	var list []Summary
	inMemory := map[string]bool{}
	for _, job := range detached {
		if job.Stored && (who.Name == "" || who.Owns(job.Caller)) {
			inMemory[job.id] = true
			list = append(list, Summary{job.Spec, job.Handle(), job.Status(), job.startedAt})
		}
	}
	list = append(list, t.store.list(who, inMemory)...)
	slices.SortStableFunc(list, func(a, b Summary) int {
		switch {
		case a.IsUnfinished() == b.IsUnfinished():
			return b.StartedAt.Compare(a.StartedAt)
		case a.IsUnfinished():
			return -1
		}
		return 1
	})
	return list
}
