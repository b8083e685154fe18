package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/serverlog"
	"queqiao-mcp/mcpclient/state"
)

type deafHandler struct{}

func (deafHandler) Notification(string, gjson.Result)      {}
func (deafHandler) Request(*ServerRequest, *ClientRequest) {}
func (deafHandler) LateAnswer(int64, string, []byte)       {}

func newTestConn(t testing.TB) *Conn {
	return NewConn(serverlog.New(state.Dir(t.TempDir()), "one", redact.New(), nil), deafHandler{})
}

// exchange sends a request that gets these lines and nothing else.
func exchange(c *Conn, id int64, lines ...string) ([]byte, *fault.Failure) {
	return c.Do(context.Background(), &ClientRequest{}, func(ctx context.Context) error {
		c.Bind(RequestOf(ctx), id, ListTools)
		RequestOf(ctx).MarkSent()
		for _, line := range lines {
			_, junk := c.Receive([]byte(line), nil)
			c.FailUnreadable(junk)
		}
		return nil
	})
}

func TestARequestThatIsGivenUpBeforeItLeavesNeverWill(t *testing.T) {
	c, queued := newTestConn(t), &ClientRequest{}
	_, failure := c.Do(t.Context(), queued, func(context.Context) error { return errors.New("the pipe is full") })
	if failure.Stage != fault.NotSent || queued.MarkSent() {
		t.Errorf("the stage is %d, or it could still be sent", failure.Stage)
	}
	if _, failure := exchange(c, 1); failure.Stage != fault.Unknown {
		t.Errorf("one that left has the stage %d", failure.Stage)
	}
}

func TestAnErrorWithoutAnIDFailsARequestOnlyIfNoOtherCouldBeMeant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, id := newTestConn(t), int64(0)
		isBlamed := func() bool {
			id++
			_, failure := exchange(c, id, `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Method not found"}}`, fmt.Sprintf(`{"id":%d,"result":{}}`, id))
			return failure != nil && failure.Stage.MayHaveRun()
		}
		if isBlamed() || !isBlamed() {
			t.Error("only the first could be the error for notifications/initialized")
		}
		_, _ = exchange(c, 100)
		if isBlamed() {
			t.Error("it could be for the abandoned request")
		}
		time.Sleep(AbandonedFor)
		if !isBlamed() {
			t.Error("the abandoned request still counts")
		}
	})
}

func TestTheTimerRunsOnlyAfterTheLastPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, abort := context.WithCancelCause(t.Context())
		timer := StartTimer(time.Minute, abort)
		timer.Pause()
		timer.Pause()
		timer.Resume()
		timer.Restart()
		time.Sleep(time.Hour)
		timer.Resume()
		resumed := time.Now()
		if <-ctx.Done(); time.Since(resumed) != time.Minute {
			t.Errorf("it fired %v after the last resume", time.Since(resumed))
		}
	})
}

// Results are passed on without another look, so whatever counts as one has to be valid JSON, and the server's own bytes.
func FuzzReceive(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"\u00e9\n"}]}}`,
		`Starting…{"id":"1","result":{"resultType":"input_required"}}`,
		`[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","id":1,"error":{"code":"x","data":[1]}}]`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1e999}}{"level":"info"}`,
		`{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"a","inputSchema":{"x-mcp-header":1}}]}}`,
		`{"jsonrpc":"2.0","id":1,"result":{"cut":`,
	} {
		f.Add([]byte(seed))
	}
	log := serverlog.New(state.Dir(f.TempDir()), "fuzz", redact.New(), nil)
	f.Fuzz(func(t *testing.T, line []byte) {
		c, r := NewConn(log, deafHandler{}), &ClientRequest{}
		c.Bind(r, 1, ListTools)
		messages, junk := c.Receive(line, nil)
		for _, message := range append(messages, c.FailUnreadable(junk)...) {
			if _, err := jsonrpc.EncodeMessage(message); err != nil {
				t.Errorf("the SDK would choke on %+v: %v", message, err)
			}
		}
		if got := r.outcome.Load(); got != nil && got.failure == nil && (!json.Valid(got.result) || !bytes.Contains(line, got.result)) {
			t.Errorf("took %q for a result", got.result)
		}
	})
}

func TestEndlessNestingIsNoMessage(t *testing.T) {
	line := `{"jsonrpc":"2.0","id":1,"result":` + strings.Repeat("[", 20<<20)
	if messages, rest := parseMessages([]byte(line)); messages != nil || len(rest) != len(line) {
		t.Errorf("read %d messages", len(messages))
	}
}

func TestJunkTakesMemoryNearItsSize(t *testing.T) {
	const size = 2 << 20
	repeat := func(text string) string { return strings.Repeat(text, size/len(text)) }
	var members strings.Builder
	for i := 0; members.Len() < size; i++ {
		fmt.Fprintf(&members, `"%d":1,`, i)
	}
	c := newTestConn(t)
	redactor := redact.New()
	redactor.Add(redact.Secret{Server: "one", Value: "a secret"})
	c.Log = serverlog.New(state.Dir(t.TempDir()), "one", redactor, nil)
	for _, line := range []string{
		"[" + repeat("{},") + "{}]",
		`[{"jsonrpc":"2.0"},` + repeat("{},") + "{}]",
		"[" + repeat(`{"jsonrpc":0},`) + "{}]",
		"{" + members.String() + `"id":1,"result":{}}`,
		`{"jsonrpc":"2.0","method":"ping","id":[` + repeat("{},") + "{}]}",
		`{"jsonrpc":"2.0","id":7,"error":{"message":"` + repeat("%20") + `"}}`,
	} {
		data := []byte(line)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, junk := c.Receive(data, nil)
		c.FailUnreadable(junk)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4*size {
			t.Errorf("%.50s… of %d bytes took %d", line, len(line), allocated)
		}
	}
}

func TestMemoryGoesBackAfterALargeMessage(t *testing.T) {
	const size = 8 * largeMessageBytes
	held := func() uint64 {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return memory.HeapSys - memory.HeapReleased
	}
	debug.FreeOSMemory()
	before := held()
	findMessages(bytes.Repeat([]byte("x"), size))
	for deadline := time.Now().Add(time.Minute); held() > before+size/2; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) { // Go's own periodic collection comes later than this
			t.Fatalf("%d bytes are held, and %d were before", held(), before)
		}
	}
}

func TestALogLineIsNoAnswer(t *testing.T) {
	const answer = `{"jsonrpc":"2.0","id":3,"result":{}}`
	for line, want := range map[string]int{
		`{"id":3,"result":{}}`:                         1,
		`loaded {debug: true} {"a":{"b":1}} ` + answer: 1,
		`{"level":"info"}` + answer:                    1,
		`[db] finished {"id":3,"result":{"rows":7}}`:   0,
		`{"level":"info","id":3,"result":{}}`:          0,
		`{"id":3,"result":"ok"}`:                       0,
		`{"level":"debug","sent":` + answer + `}`:      0,
		`got {"jsonrpc":"2.0","id":3,"method":"x"}`:    0,
	} {
		if messages, _ := findMessages([]byte(line)); len(messages) != want {
			t.Errorf("%s: %d messages", line, len(messages))
		}
	}
}

func TestUnansweredRequestsAreBounded(t *testing.T) {
	c := newTestConn(t)
	passed := 0
	ping := func(id int) {
		messages, _ := c.Receive(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`, id), nil)
		passed += len(messages)
	}
	for id := range 2 * maxServerRequests {
		ping(id)
	}
	_, done := c.Responding(steer.ID(0))
	done()
	if ping(-1); passed != maxServerRequests+1 {
		t.Errorf("%d requests passed", passed)
	}
}
