package ops

import (
	"context"
	"testing"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
)

func TestTheZeroCallerSeesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, op := range operations {
			if answer, err := w.service.Do(t.Context(), Request{WorkspaceID: "main", Operation: op.name, Server: "work"}, caller.Caller{}); !fault.Is(err, fault.InvalidRequest) {
				t.Errorf("%s answered %s, %v", op.name, answer, err)
			}
		}
		if servers := w.service.scope(caller.Caller{}).Visible(); len(servers) > 0 {
			t.Errorf("it sees %d servers", len(servers))
		}
	})
}

func TestAPanicFailsOneRequest(t *testing.T) {
	defer func(usual *operation) { operations[0] = usual }(operations[0])
	fieldsByName() // before the table changes
	operations[0] = &operation{name: "crash", handle: func(context.Context, *Service, *request) ([]byte, error) { panic("a bug") }}
	inWorld(t, func(w *world) {
		w.has(w.do(0, toil, 0, false), "result.content.0.text", "done")
		w.has(w.do(0, `"operation":"crash"`), "error", "outcome_unknown: ", "a bug of its own")
		w.stateAfter(0, "work", "ready")
	})
}
