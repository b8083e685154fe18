package script

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// The scripts of these tests run in real children, which are copies of the test binary.
func TestMain(m *testing.M) {
	Init()
	os.Exit(m.Run())
}

// A testHost has these tools on any server:
//
//	echo(text)   answers text
//	raw(result)  answers that result
//	deep()       answers a result that is nested 20,000 deep
//	big(bytes)   answers so many bytes
//	log(bytes)   answers lines with one Chinese character, also as structured content
//	fail(text)   answers text with isError
//	lost()       is sent, and loses its answer
//	block()      is sent, and waits until it is cancelled
//	gather(n)    is sent, and waits until n calls to it have been sent
//	unready()    waits until release is closed, and only then asks to be sent
//	release()    closes release
//	write(text)  is echo, but a write
//	held(text)   is write, but needs approval
//	wrong()      fails its check
//	plans()      answers how many plans there have been
//
// On the server "w", each is a write. Whether a call to the server "slow" is held is known only once release is closed.
type testHost struct {
	blocked chan struct{} // gets a value for each block that was sent
	release chan struct{}
	decide  func(context.Context) error // on each plan
	asked   sync.Map                    // the calls that were in a plan

	mu            sync.Mutex
	sent, plans   []string
	running, most int
	gathered      []chan struct{}
	kept          [][]byte
}

func newHost() *testHost {
	return &testHost{blocked: make(chan struct{}, 100), release: make(chan struct{}), decide: func(context.Context) error { return nil }}
}

func (h *testHost) Preview(ctx context.Context, call *invoke.Call) (invoke.Outlook, error) {
	if call.Server == "slow" {
		select {
		case <-h.release:
		case <-ctx.Done():
		}
	}
	if call.Tool == "wrong" {
		return invoke.Outlook{}, fault.New(fault.ToolNotFound, "there is no such tool.")
	}
	isWrite := call.Server == "w" || call.Tool == "held" || call.Tool == "write" || gjson.GetBytes(call.Arguments, "isWrite").Bool()
	return invoke.Outlook{IsWrite: isWrite, IsHeld: call.Tool == "held"}, nil
}

func (h *testHost) Hold(ctx context.Context, plan ...*invoke.Call) error {
	var texts []string
	for _, call := range plan {
		h.asked.Store(call, true)
		texts = append(texts, gjson.GetBytes(call.Arguments, "text").String())
	}
	h.mu.Lock()
	h.plans = append(h.plans, strings.Join(texts, " "))
	h.mu.Unlock()
	return h.decide(ctx)
}

func (*testHost) RecordRefusal(*invoke.Call, error) {}

func (h *testHost) Call(ctx context.Context, call *invoke.Call) (ToolResult, error) {
	tool, arguments := call.Tool, call.Arguments
	if _, wasAsked := h.asked.Load(call); tool == "held" && !wasAsked {
		panic("a held call was not approved")
	}
	if tool == "release" {
		close(h.release)
	}
	if tool == "unready" {
		select {
		case <-h.release:
		case <-ctx.Done():
		}
	}
	if err := call.BeforeSend(); err != nil {
		return ToolResult{}, err
	}
	argument := func(name string) gjson.Result { return gjson.GetBytes(arguments, name) }
	gathered := make(chan struct{})
	h.mu.Lock()
	h.sent = append(h.sent, tool+" "+string(arguments))
	h.running++
	h.most = max(h.most, h.running)
	plans := len(h.plans)
	if tool == "gather" {
		if h.gathered = append(h.gathered, gathered); len(h.gathered) == int(argument("n").Int()) {
			for _, waiting := range h.gathered {
				close(waiting)
			}
			h.gathered = nil
		}
	}
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.running--
	}()
	text := argument("text").Str
	switch tool {
	case "raw":
		return ToolResult{Raw: []byte(argument("result").Raw)}, nil
	case "deep":
		return ToolResult{Raw: []byte(`{"structuredContent":{"a":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + "}}")}, nil
	case "big":
		text = strings.Repeat("x", int(argument("bytes").Int()))
	case "log":
		text = "北" + strings.Repeat(strings.Repeat("x", 79)+"\n", int(argument("bytes").Int())/80)
		return newResult([][]byte{textBlock(text)}, `{"content":`+jsonenc.Quote(text)+"}", false), nil
	case "plans":
		text = fmt.Sprint(plans)
	case "lost":
		return ToolResult{}, &fault.Error{Code: fault.OutcomeUnknown, Message: "the server exited.", Stage: fault.Unknown}
	case "block":
		h.blocked <- struct{}{}
		<-ctx.Done()
		return ToolResult{}, &fault.Error{Code: fault.Interrupted(ctx).Code, Stage: fault.Unknown}
	case "gather":
		<-gathered
	}
	result := newResult([][]byte{textBlock(text)}, "", tool == "fail")
	if result.IsError {
		result.Advice = "Our advice."
	}
	return result, nil
}

func (h *testHost) Search(_ context.Context, fields json.RawMessage) (json.RawMessage, error) {
	return fmt.Appendf(nil, "[%s]", fields), nil
}

func (h *testHost) Describe(_ context.Context, server, tool string) (json.RawMessage, error) {
	return jsonenc.Marshal(map[string]string{"server": server, "name": tool})
}

func (h *testHost) ReadResource(_ context.Context, _, uri string) ([]byte, error) {
	return fmt.Appendf(nil, `{"contents":[{"uri":%q,"text":"{\"a\":1}"},{"uri":"logo","mimeType":"image/png","blob":"AAAA"}]}`, uri), nil
}

func (h *testHost) Load(handle string) (results.Value, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var index int
	if _, err := fmt.Sscanf(handle, "r_%d", &index); err != nil || index >= len(h.kept) {
		return results.Value{}, fault.New(fault.HandleNotFound, "there is no such result.")
	}
	return results.CallValue(h.kept[index]), nil
}

func (h *testHost) Put(result []byte) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kept = append(h.kept, result)
	return fmt.Sprint("r_", len(h.kept)-1), nil
}

func (h *testHost) WriteFile(name string, content []byte) (string, error) {
	if len(content) > 1<<20 {
		return fmt.Sprint(len(content)), nil
	}
	return fmt.Sprintf("/%s=%x", name, content), nil
}

func (*testHost) SawData(_, _, _ string) {}

func (*testHost) ExplainEmptyValue() string { return "" }

func (*testHost) ToolNames(server string) []string {
	return map[string][]string{"files": {"read_text_file", "read_media_file"}}[server]
}

func (*testHost) Progress(int) {}

// An answer is a script's result.
type answer struct {
	t *testing.T
	ToolResult
}

// untimed is the default limits without that on computing, which the race detector multiplies.
func untimed() wire.Limits {
	limits := defaultLimits
	limits.Computing = time.Hour
	return limits
}

func (h *testHost) run(t *testing.T, code string) answer { return h.runWithin(t, code, untimed()) }

func (h *testHost) runWithin(t *testing.T, code string, limits wire.Limits) answer {
	t.Helper()
	result, err := start(t.Context(), h, wire.Script{Code: code, Input: json.RawMessage(`{"city":"北京"}`), Limits: limits})
	if err != nil || !json.Valid(result.Raw) {
		t.Fatalf("%s\ngave %.2000s, %v", code, result.Raw, err)
	}
	return answer{t, result}
}

func (a answer) text(block int) string {
	return gjson.GetBytes(a.Raw, fmt.Sprintf("content.%d.text", block)).Str
}

func (a answer) returns(want string) {
	a.t.Helper()
	if a.IsError || a.text(0) != want {
		a.t.Errorf("got  %.2000s\nwant %s", a.text(0), want)
	}
}

func (a answer) failsWith(parts ...string) {
	a.t.Helper()
	for _, part := range parts {
		if !a.IsError || !gjson.GetBytes(a.Raw, "isError").Bool() || !strings.Contains(a.text(0), part) {
			a.t.Errorf("want a failure with %q, got %.3000s", part, a.Raw)
		}
	}
}

// readAfter returns the first read(handle) that follows marker in a block, as code.
func (a answer) readAfter(block int, marker string) string {
	a.t.Helper()
	match := regexp.MustCompile(`(?s)` + regexp.QuoteMeta(marker) + `.*?(await read\("r_\d+"\))`).FindStringSubmatch(a.text(block))
	if match == nil {
		a.t.Fatalf("no handle follows %q in %s", marker, a.text(block))
	}
	return "(" + match[1] + ")"
}

// each runs a check for each pair of code and expectation.
func each(t *testing.T, check func(answer, string), pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		t.Run(fmt.Sprint(i/2), func(t *testing.T) {
			t.Log(pairs[i])
			check(newHost().run(t, pairs[i]), pairs[i+1])
		})
	}
}
