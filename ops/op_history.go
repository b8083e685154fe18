package ops

import (
	"context"
	"slices"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/history"
	"queqiao-mcp/ops/internal/scope"
)

var historyOperation = &operation{
	name:   "history",
	usage:  "history(handle?): past writes",
	fields: []*field{handleField, offsetField},
	handle: func(_ context.Context, s *Service, r *request) ([]byte, error) {
		if r.Handle == "" {
			return listHistory(s.invoker.History, r)
		}
		work, err := findPastWork(s.invoker.History, r)
		if err != nil {
			return nil, err
		}
		return showPastWork(work, r)
	},
}

const historyIsOff = `The owner has set "history": false, so writes are not recorded, and cannot be undone.`

// A HistoryAnswer is the answer of history without a handle.
type HistoryAnswer struct {
	History    []PastWork `json:"history"`
	NextOffset int        `json:"nextOffset,omitempty"`
	Hint       string     `json:"hint,omitempty"`
}

// A PastWork is a piece of work that has written something.
type PastWork struct {
	// Caller is set for the owner: "workspace ID", "serve" or "owner".
	Caller       string    `json:"caller,omitempty"`
	Handle       string    `json:"handle"`
	Status       string    `json:"status"`
	StartedAt    time.Time `json:"startedAt"`
	Summary      string    `json:"summary"`
	ChangedFiles int       `json:"changedFiles"`
}

// A PastWorkAnswer is the answer of history with a handle. offset skips as many calls as files.
type PastWorkAnswer struct {
	PastWork
	Calls      []history.PastCall `json:"calls"`
	Files      []history.File     `json:"files"`
	NextOffset int                `json:"nextOffset,omitempty"`
	Hint       string             `json:"hint,omitempty"`
}

// whoseHistory returns nil for the owner, who sees everybody's.
func whoseHistory(who caller.Caller) *caller.Identity {
	if !who.IsRestricted() {
		return nil
	}
	return new(who.Identity())
}

func pastWorkOf(work *history.Past, who caller.Caller) PastWork {
	past := PastWork{
		Handle: work.Handle, Status: work.Status, StartedAt: work.StartedAt.Truncate(time.Second),
		Summary: work.Summary(), ChangedFiles: history.Count(work.Files()),
	}
	if !who.IsRestricted() {
		past.Caller = work.Identity.Name
	}
	return past
}

// isHiddenWork reports whether work wrote to a server that the caller has lost since.
func isHiddenWork(work *history.Past, now scope.Scope) bool {
	return slices.ContainsFunc(work.Servers(), now.Hides)
}

func listHistory(store *history.Store, r *request) ([]byte, error) {
	answer := HistoryAnswer{History: []PastWork{}}
	if !r.scope.Config.History {
		answer.Hint = historyIsOff
		return r.render.Value(answer)
	}
	page, more := store.List(whoseHistory(r.caller), r.Offset)
	for _, work := range page {
		if !isHiddenWork(work, r.scope) {
			answer.History = append(answer.History, pastWorkOf(work, r.caller))
		}
	}
	if more {
		answer.NextOffset = r.Offset + history.PageSize
	}
	return r.render.Value(answer)
}

// findPastWork returns the caller's work that the request's handle names.
func findPastWork(store *history.Store, r *request) (*history.Past, error) {
	if !r.scope.Config.History {
		return nil, fault.New(fault.HandleNotFound, "there is no history. %s", historyIsOff)
	}
	if work := store.Find(whoseHistory(r.caller), r.Handle)[r.Handle]; work != nil && !isHiddenWork(work, r.scope) {
		return work, nil
	}
	return nil, fault.New(fault.HandleNotFound, `the history has no work %.60q. It keeps work that sent a write, for 7 days, or less when newer work needs the room. "history" without a handle lists it.`, r.Handle)
}

const damagedJournal = "A part of its journal is damaged, so some writes may be missing."

func showPastWork(work *history.Past, r *request) ([]byte, error) {
	const longestPage = 500 // more than any answer holds
	calls, files := work.Calls(), work.Files()
	calls, files = calls[min(r.Offset, len(calls)):], files[min(r.Offset, len(files)):]
	answer := &PastWorkAnswer{PastWork: pastWorkOf(work, r.caller)}
	if work.IsDamaged {
		answer.Hint = damagedJournal
	}
	all := max(len(calls), len(files))
	length := all
	if !r.render.Whole {
		length = min(all, longestPage)
	}
	r.render.FitPage(answer, length, func(length int) {
		answer.Calls, answer.Files, answer.NextOffset = calls[:min(length, len(calls))], files[:min(length, len(files))], 0
		if length < all {
			answer.NextOffset = r.Offset + length
		}
	})
	return r.render.Value(answer)
}
