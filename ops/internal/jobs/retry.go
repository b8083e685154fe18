package jobs

import (
	"os"
	"slices"
	"time"
)

// An AI client that has given up on a request may send it again without telling the model, and may or may not abort
// the first. This file remembers the requests that have had no answer, so that such a retry starts nothing.

// abortedFor is how long a request that was aborted can still be retried.
const abortedFor = 2 * time.Minute

// retryAfter is how long a request must have waited before an equal one counts as its retry. It lies below the minute
// at which clients give up. The variable lets the acceptance run and the soak scale that minute down.
func retryAfter() time.Duration {
	if scaled, err := time.ParseDuration(os.Getenv("QUEQIAO_MCP_RETRY_AFTER")); err == nil && scaled > 0 {
		return scaled
	}
	return 50 * time.Second
}

// RetryAnswerWithin is how long a caller who is known to give up may be kept waiting.
func (t *Table) RetryAnswerWithin() time.Duration { return t.retryAfter * 9 / 10 }

// A Request is one that started a job, and has had no answer.
type Request struct {
	Job       *Job
	digest    func() string
	abortedAt time.Time // guarded by the table's mutex
}

// Track remembers the request that started the job, until Answered or Aborted. Equal requests have equal digests.
// digest is called only once some request has waited for long, and must remember its result.
func (j *Job) Track(digest func() string) *Request {
	request := &Request{Job: j, digest: digest}
	j.table.mu.Lock()
	defer j.table.mu.Unlock()
	j.table.unanswered = append(j.table.unanswered, request)
	return request
}

// Answered says that the request's caller has its answer, so that an equal request is a new one.
func (r *Request) Answered() {
	t := r.Job.table
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forgetLocked(r)
}

// Aborted says that the request's caller has left. If it had waited for long, it may send the request again.
func (r *Request) Aborted() {
	t := r.Job.table
	t.mu.Lock()
	defer t.mu.Unlock()
	r.abortedAt = time.Now()
	if r.abortedAt.Sub(r.Job.startedAt) < t.retryAfter {
		t.forgetLocked(r)
	}
}

// RetryAnswered says that a retry of the request has had its answer. While the first caller still waits for work that
// goes on, a further retry joins that work too.
func (r *Request) RetryAnswered() {
	t := r.Job.table
	t.mu.Lock()
	defer t.mu.Unlock()
	if !r.abortedAt.IsZero() || !r.Job.endedAt.IsZero() {
		t.forgetLocked(r)
	}
}

func (t *Table) forgetLocked(r *Request) {
	t.unanswered = slices.DeleteFunc(t.unanswered, func(other *Request) bool { return other == r })
}

// Join returns the earlier request of which this one is a retry, or nil. Its job is then kept, and Abandon spares it.
func (t *Table) Join(owner string, digest func() string) *Request {
	for _, earlier := range t.longUnanswered(owner) {
		if earlier.digest() == digest() {
			t.mu.Lock()
			earlier.Job.wasRetried = true
			t.mu.Unlock()
			earlier.Job.keepAnyway()
			return earlier
		}
	}
	return nil
}

func (t *Table) longUnanswered(owner string) (requests []*Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	t.unanswered = slices.DeleteFunc(t.unanswered, func(r *Request) bool { return !r.abortedAt.IsZero() && now.Sub(r.abortedAt) > abortedFor })
	for _, request := range t.unanswered {
		if request.Job.Owner == owner && now.Sub(request.Job.startedAt) >= t.retryAfter {
			requests = append(requests, request)
		}
	}
	return requests
}

// WasRetried reports whether a retry has joined the job.
func (j *Job) WasRetried() bool {
	j.table.mu.Lock()
	defer j.table.mu.Unlock()
	return j.wasRetried
}

// Abandon cancels the job for the caller who started it and now leaves, unless a retry has joined. It reports whether
// it did.
func (j *Job) Abandon(cause error) bool {
	j.table.mu.Lock()
	defer j.table.mu.Unlock()
	return !j.wasRetried && j.Cancel(cause)
}
