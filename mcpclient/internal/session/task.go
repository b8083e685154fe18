package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/internal/wire"
	"queqiao-mcp/mcpclient/jsonenc"
)

// A task is a call that the server answers later. Both designs are polled with tasks/get. Under 2025-11-25, tasks/result
// then fetches the result, and the task's questions come as requests meanwhile. Under 2026-07-28 the poll itself holds
// the result or the questions, and tasks/update carries the replies.

const (
	methodGetTask    = "tasks/get"
	methodTaskResult = "tasks/result"
	methodUpdateTask = "tasks/update"
	methodCancelTask = "tasks/cancel"

	tasksExtension  = "io.modelcontextprotocol/tasks"
	relatedTaskPath = `_meta.io\.modelcontextprotocol/related-task.taskId`

	statusWorking       = "working"
	statusInputRequired = "input_required"
	statusCompleted     = "completed"
	statusFailed        = "failed"
	statusCancelled     = "cancelled"

	defaultPollInterval = time.Second
	minPollInterval     = 50 * time.Millisecond
	maxPollInterval     = time.Minute
	// maxFailedRequests is how many requests about a task may fail in a row. Sending one again repeats no work.
	maxFailedRequests = 3
	cancelTaskTimeout = 2 * time.Second
)

// taskRequest sends one request about a task. token is that of its call, or zero.
func (s *Session) taskRequest(ctx context.Context, token int64, method, id string, responses object) ([]byte, *fault.Failure) {
	request, params := &wire.ClientRequest{Call: token}, object{"taskId": id}
	if s.info.IsStateless() {
		request.TaskID = id
	}
	if len(responses) > 0 {
		params["inputResponses"] = responses
	}
	return s.request(ctx, request, func(ctx context.Context) error { return steer.SendAboutTask(ctx, s.sdk, method, params) })
}

// taskIn returns the task that the answer to a call names. For any other result, what it returns does not exist.
func taskIn(method, resultType string, result []byte) gjson.Result {
	const largestTaskBytes = 64 << 10
	if resultType == resultTask && !strings.HasPrefix(method, "tasks/") {
		return taskOf(gjson.ParseBytes(result))
	}
	if method != methodCallTool || resultType != resultComplete || len(result) > largestTaskBytes || !bytes.Contains(result, []byte(`"taskId"`)) {
		return gjson.Result{}
	}
	if gjson.GetBytes(result, "task.taskId").Str != "" {
		return gjson.GetBytes(result, "task")
	}
	// Some servers name the task only in _meta. Its first poll then gives the rest.
	for _, id := range gjson.GetManyBytes(result, relatedTaskPath, `_meta.modelcontextprotocol\.io/task.taskId`) {
		if id.Str != "" && !gjson.GetBytes(result, "isError").Bool() {
			return gjson.Parse(`{"taskId":` + id.Raw + "}")
		}
	}
	return gjson.Result{}
}

// taskToFollow is taskIn for a call that waits. Content beside a task may be a note such as "queued", or the result
// itself. It is taken for the result if the server says that it has no such task.
func (c *call) taskToFollow(resultType string, result []byte) gjson.Result {
	task := taskIn(c.method, resultType, result)
	if !task.Exists() || resultType == resultTask || gjson.GetBytes(result, "content.#").Int() == 0 && !gjson.GetBytes(result, "structuredContent").Exists() {
		return task
	}
	state, failure := c.session.taskRequest(c.ctx, c.token, methodGetTask, task.Get("taskId").Str, nil)
	if failure != nil && failure.RPC.Code == 0 { // trouble on the way, which the next poll may not meet
		return task
	}
	if polled := taskOf(gjson.ParseBytes(state)); polled.Get("taskId").Str != "" {
		return polled
	}
	return gjson.Result{}
}

// A task belongs to its call's goroutine, except for id and wake.
type task struct {
	*call
	id   string
	wake chan struct{} // a value asks for a poll now

	state    gjson.Result // as last reported
	reported string       // the last status that went out as progress

	// Under 2025-11-25, fetch is the tasks/result in flight.
	fetch *taskFetch
	// Under 2026-07-28, these follow the inputs that the task has asked for.
	asking    *taskQuestion
	responses object          // not yet sent
	delivered map[string]bool // a poll may still list these keys
}

// followTask polls the task that a call was answered with, and returns its result. If it stops first, it cancels the task.
func (c *call) followTask(state gjson.Result) ([]byte, *fault.Failure) {
	t := &task{call: c, id: state.Get("taskId").Str, wake: make(chan struct{}, 1), state: state, responses: object{}, delivered: map[string]bool{}}
	if t.id == "" {
		return nil, c.fail(fault.Unknown, errors.New("the server answered with a task that has no id"))
	}
	c.task.Store(t)
	result, failure := t.follow()
	if failure != nil && !t.hasFinalStatus() {
		c.session.cancelTask(t.id)
	}
	return result, failure
}

// taskOf returns the task in a result, which 2025-11-25 wraps in a member.
func taskOf(result gjson.Result) gjson.Result {
	if wrapped := result.Get("task"); wrapped.IsObject() {
		return wrapped
	}
	return result
}

// follow takes a step in the revision's design after each poll, until one gives the result or fails.
func (t *task) follow() ([]byte, *fault.Failure) {
	step := t.fetchResult
	if t.session.info.IsStateless() {
		step = t.readState
	}
	for polled := false; ; polled = true {
		t.reportStatus()
		// The answer that creates a task has only its status, so any but "working" needs a poll first.
		if polled || !t.session.info.IsStateless() || t.status() == statusWorking {
			if result, failure := step(); result != nil || failure != nil {
				return result, failure
			}
			if failure := t.sleep(t.pollInterval(), t.wake); failure != nil {
				return nil, failure
			}
		}
		if t.fetch.hasResult() {
			continue
		}
		state, failure := t.send(methodGetTask, nil)
		if failure != nil && !t.fetch.hasResult() {
			return nil, failure
		} else if failure == nil {
			t.state = taskOf(gjson.ParseBytes(state))
		}
	}
}

func (t *task) status() string { return t.state.Get("status").String() }

func (t *task) hasFinalStatus() bool {
	return slices.Contains([]string{statusCompleted, statusFailed, statusCancelled}, t.status())
}

func (t *task) pollInterval() time.Duration {
	milliseconds := cmp.Or(t.state.Get("pollIntervalMs").Float(), t.state.Get("pollInterval").Float(), float64(defaultPollInterval.Milliseconds()))
	return max(minPollInterval, time.Duration(min(milliseconds, float64(maxPollInterval.Milliseconds())))*time.Millisecond)
}

func (t *task) pollNow() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// reportStatus passes a new status on as progress, with the numbers that the server last gave.
func (t *task) reportStatus() {
	message := t.session.Log.Excerpt(cmp.Or(t.state.Get("statusMessage").String(), t.status()))
	if message == t.reported || t.hasFinalStatus() {
		return
	}
	var progress event.Progress
	if last := t.lastProgress.Load(); last != nil {
		progress = *last
	}
	t.reported, progress.Message = message, message
	t.reportProgress(progress)
}

// send makes a request about the task, and tries again after trouble on the way.
func (t *task) send(method string, responses object) ([]byte, *fault.Failure) {
	for attempt := 1; ; attempt++ {
		result, failure := t.session.taskRequest(t.ctx, t.token, method, t.id, responses)
		if failure == nil {
			t.silence.Restart()
			return result, nil
		} else if interruption := t.interrupted(); interruption != nil {
			return nil, interruption
		} else if failure.RPC.Code != 0 && t.status() == statusFailed { // the error that the call itself ended with
			return nil, afterStart(failure)
		} else if failure.RPC.Code != 0 || failure.Coded() != nil && !fault.Is(failure, fault.ServerUnavailable) || attempt == maxFailedRequests {
			return nil, t.lost(method, failure)
		} else if failure := t.sleep(time.Duration(attempt)*t.pollInterval(), nil); failure != nil {
			return nil, failure
		}
	}
}

// lost is the failure of a task whose outcome we cannot learn.
func (t *task) lost(method string, failure *fault.Failure) *fault.Failure {
	if coded := failure.Coded(); coded != nil {
		return t.fail(fault.Unknown, coded)
	}
	return t.fail(fault.Unknown, fmt.Errorf("the server started a task, but then %s failed: %w", method, failure.Cause))
}

func (t *task) cancelledByServer() *fault.Failure {
	return t.fail(fault.Answered, fault.New(fault.Cancelled, "the server cancelled its task%s.", t.statusDetail()))
}

func (t *task) statusDetail() string {
	if message := t.state.Get("statusMessage").String(); message != "" {
		return " (" + t.session.Log.Excerpt(message) + ")"
	}
	return ""
}

// cancelTask tells the server that nobody waits for a task any more. It waits for the answer, because the command line
// exits next.
func (s *Session) cancelTask(id string) {
	if !s.info.IsStateless() && !gjson.GetBytes(s.info.Capabilities, "tasks.cancel").Exists() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cancelTaskTimeout)
	defer cancel()
	if _, failure := s.taskRequest(ctx, 0, methodCancelTask, id, nil); failure != nil && s.Err() == nil {
		s.Log.Note("could not cancel a task: %v", failure)
	}
}

// What is particular to the tasks of revision 2025-11-25

// noteTaskTools records which tools of a page must be called as a task, under 2025-11-25. One for which a task is
// optional is called plainly, which needs no polling.
func (s *Session) noteTaskTools(page []byte) {
	if s.info.IsStateless() || !gjson.GetBytes(s.info.Capabilities, "tasks.requests.tools.call").Exists() {
		return
	}
	for tool := range jsonenc.Elements(gjson.GetBytes(page, "tools")) {
		if name := strings.Clone(tool.Get("name").Str); tool.Get("execution.taskSupport").Str == "required" {
			s.taskTools.Store(name, true)
		} else {
			s.taskTools.Delete(name)
		}
	}
}

// A taskFetch is a tasks/result that was sent before the task had ended. The server holds it open, and sends the
// task's questions meanwhile.
type taskFetch struct {
	done    chan struct{}
	result  []byte
	failure *fault.Failure
}

// fetchResult is one step of follow. It returns nil and nil while the task goes on.
func (t *task) fetchResult() ([]byte, *fault.Failure) {
	if t.fetch != nil && (t.status() == statusCompleted || t.status() == statusFailed) {
		<-t.fetch.done
	}
	switch {
	case t.fetch.hasResult():
		return t.fetch.result, nil
	case t.status() == statusCancelled:
		return nil, t.cancelledByServer()
	case t.hasFinalStatus():
		return t.send(methodTaskResult, nil)
	case t.status() != statusWorking && (t.fetch == nil || wire.IsClosed(t.fetch.done)): // a proxy may have cut the last one
		t.startFetch()
	}
	return nil, nil
}

func (t *task) startFetch() {
	fetch := &taskFetch{done: make(chan struct{})}
	t.fetch = fetch
	go func() {
		fetch.result, fetch.failure = t.session.taskRequest(t.ctx, t.token, methodTaskResult, t.id, nil)
		close(fetch.done)
		if fetch.failure == nil {
			t.pollNow()
		}
	}()
}

// hasResult reports whether the result is here, after which the server may have forgotten the task. f may be nil.
func (f *taskFetch) hasResult() bool { return f != nil && wire.IsClosed(f.done) && f.failure == nil }

// What is particular to the tasks extension of revision 2026-07-28

// maxTaskInputs bounds what one task may ask for, counting the questions that are declined for their number.
const maxTaskInputs = 2 * maxQuestions

// A taskQuestion is the input of a task that is being fulfilled.
type taskQuestion struct {
	key      string
	withdraw context.CancelCauseFunc
	response chan any
}

// readState is one step of follow. It returns nil and nil while the task goes on.
func (t *task) readState() ([]byte, *fault.Failure) {
	switch t.status() {
	case statusCompleted:
		if result := t.state.Get("result"); result.IsObject() {
			return []byte(result.Raw), nil
		}
		return nil, t.fail(fault.Unknown, errors.New("the server completed its task without a result"))
	case statusFailed:
		if problem := t.state.Get("error"); problem.IsObject() {
			return nil, afterStart(t.session.conn.ReadError(problem))
		}
		return nil, t.fail(fault.Answered, fmt.Errorf("the server reported that its task failed%s", t.statusDetail()))
	case statusCancelled:
		return nil, t.cancelledByServer()
	case statusWorking, statusInputRequired:
		return nil, t.advanceInputs()
	}
	return nil, t.fail(fault.Unknown, fmt.Errorf("the server gave its task the unknown status %q", t.session.Log.Excerpt(t.status())))
}

// advanceInputs asks the task's questions one at a time, and sends the replies once it has them all. It does not wait
// for a reply, since only a further poll shows that a question was withdrawn.
func (t *task) advanceInputs() *fault.Failure {
	inputs, failure := t.parseInputs(t.state.Get("inputRequests"))
	if failure != nil {
		return failure
	}
	if asking := t.asking; asking != nil {
		select {
		case t.responses[asking.key] = <-asking.response:
		default:
			if slices.ContainsFunc(inputs, func(in input) bool { return in.key == asking.key }) {
				return nil
			}
		}
		asking.withdraw(wire.ErrWithdrawn)
		t.asking = nil
	}
	for _, in := range inputs {
		if t.responses[in.key] == nil && !t.delivered[in.key] {
			t.startAsking(in)
			return nil
		}
	}
	if len(t.responses) == 0 {
		return nil
	}
	for key := range t.responses {
		t.delivered[key] = true
	}
	if len(t.delivered) > maxTaskInputs {
		return t.fail(fault.Unknown, fmt.Errorf("the server asked for more than %d inputs in one task", maxTaskInputs))
	}
	_, failure = t.send(methodUpdateTask, t.responses)
	t.responses = object{}
	t.pollNow()
	return failure
}

func (t *task) startAsking(in input) {
	ctx, withdraw := context.WithCancelCause(t.session.conn.Life())
	asking := &taskQuestion{key: in.key, withdraw: withdraw, response: make(chan any, 1)}
	t.asking = asking
	go func() {
		defer withdraw(nil)
		asking.response <- t.fulfil(ctx, in)
		t.pollNow()
	}()
}
