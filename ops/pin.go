package ops

import (
	"context"
	"slices"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/ops/internal/pins"
)

// Only the owner's commands call what is in this file. No operation can approve anything.

// A PinReview is what a server offers now, set against what its owner last approved.
type PinReview struct {
	Server  string
	Changes []pins.Change

	record *pins.Record
}

// ReviewPin asks a server for its tools. Those that includeTools or excludeTools hide are left out, so each needs an
// approval of its own if it is allowed later.
func (s *Service) ReviewPin(ctx context.Context, name string, caller Caller) (*PinReview, error) {
	r := s.newRequest(Request{}, caller)
	ctx, cancel := r.operationContext(ctx)
	defer cancel()
	server, err := r.scope().findUsable(name)
	if err != nil {
		return nil, err
	}
	catalog, err := server.List(ctx, r.timeouts(server))
	if err != nil {
		return nil, err
	}
	tools := slices.DeleteFunc(slices.Clone(catalog.Items), func(tool mcpclient.Item) bool { return !server.Config().AllowsTool(tool.Key) })
	record := pins.NewRecord(catalog.Info, tools)
	return &PinReview{Changes: s.pins.Load(name).Diff(record), Server: name, record: record}, nil
}

// Approve records exactly what was reviewed, whatever the server offers by now.
func (s *Service) Approve(review *PinReview) error { return s.pins.Save(review.Server, review.record) }

// ForgetApproval removes a server's record.
func (s *Service) ForgetApproval(name string) error { return s.pins.Remove(name) }
