package mcpclient

import (
	"context"
)

// A testCaller allows everything and accepts every question, except where it has a function.
type testCaller struct {
	check  func(*Catalog) error
	report func(Event)
}

func (c testCaller) Check(tools *Catalog) error {
	if c.check == nil {
		return nil
	}
	return c.check(tools)
}

func (c testCaller) Report(event Event) {
	if c.report != nil {
		c.report(event)
	}
}

func (testCaller) Ask(context.Context, Question) (Reply, error) { return Reply{Action: "accept"}, nil }
func (testCaller) Awaited() <-chan struct{}                     { return nil }
