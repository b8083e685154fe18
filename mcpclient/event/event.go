// Package event holds what a running request tells its sender: progress, questions and warnings.
package event

import (
	"context"

	"queqiao-mcp/mcpclient/elicit"
)

// A Listener follows a request that has been sent.
type Listener interface {
	// Ask gets the user's reply to a question, and may block for minutes. If it fails, the server gets "cancel".
	// Its context ends, with the reason as its cause, when the question is withdrawn or no request waits for it any more.
	//
	// Where the protocol does not say which of a principal's requests a question belongs to, Ask may outlive its own
	// request. It must then fail once nobody can answer, and the question passes to another of those requests.
	Ask(context.Context, elicit.Question) (elicit.Reply, error)
	// Awaited returns a channel that is closed once somebody waits for the request, and so would see a question.
	Awaited() <-chan struct{}
	// Report must not block.
	Report(Event)
}

// An Event is news of a running request. One of its fields is set.
type Event struct {
	Progress *Progress
	// Unanswered says that the user did not get to answer a question of the server's, and why.
	Unanswered string
	// NotUTF8 says that the result has bytes that are not UTF-8.
	NotUTF8 bool
}

// Progress is a server's report on a running request.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}
