package ops

import (
	"context"
	"fmt"
	"slices"

	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/history"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/render"
)

var undoOperation = &operation{
	name:   "undo",
	usage:  "undo(handle)",
	fields: []*field{handleField},
	handle: undo,
}

// An UndoAnswer is the answer of undo.
type UndoAnswer struct {
	// Handle is that of the undo itself.
	Handle   string            `json:"handle"`
	Restored int               `json:"restored"`
	Skipped  []history.Skipped `json:"skipped"`
	Hint     string            `json:"hint,omitempty"`
}

// mostSkipped is how many skipped files a model is shown.
const mostSkipped = 50

func undo(ctx context.Context, s *Service, r *request) ([]byte, error) {
	if r.Handle == "" {
		return nil, advice.Invalid(`undo needs the field "handle". The operation "history" lists the work that can be undone.`)
	}
	past, err := findPastWork(s.invoker.History, r)
	if err != nil {
		return nil, err
	}
	return runJob(ctx, s, r, jobs.Spec{}, false, func(ctx context.Context, work *invoke.Work) (jobs.Result, error) {
		undone, err := work.Undo(ctx, past, r.Force)
		if err != nil && undone.Restored > 0 {
			err = advice.Add(err, fmt.Sprintf("It had restored %s. The same undo again does the rest.", advice.Count(undone.Restored, "file")))
		}
		if err != nil {
			return jobs.Result{}, err
		}
		answer := UndoAnswer{Handle: work.Job.Handle(), Restored: undone.Restored, Skipped: undone.Skipped, Hint: undoHint(past, undone, r)}
		if r.caller.IsModel() && len(answer.Skipped) > mostSkipped {
			answer.Skipped = answer.Skipped[:mostSkipped]
			answer.Hint = advice.Join(fmt.Sprintf("It skipped %d files, of which these are the first.", len(undone.Skipped)), answer.Hint)
		}
		raw, err := render.Encode(answer)
		return jobs.Result{Kind: jobs.OwnAnswer, Raw: raw}, err
	})
}

// undoHint says what the count of restored files does not.
func undoHint(past *history.Past, undone history.Undone, r *request) string {
	var told []string
	if undone.RemovedFolders > 0 {
		told = append(told, fmt.Sprintf("It removed %s that the work had created.", advice.Count(undone.RemovedFolders, "folder")))
	}
	if undone.KeepsParents {
		told = append(told, "Parent folders that a tool made unasked are still there.")
	}
	switch {
	case undone.Standing == 1:
		told = append(told, "1 write changed no file that we know, and whatever it did stands.")
	case undone.Standing > 1:
		told = append(told, fmt.Sprintf("%d writes changed no file that we know, and whatever they did stands.", undone.Standing))
	}
	if past.IsDamaged {
		told = append(told, damagedJournal)
	}
	if undone.Restored+len(undone.Skipped) == 0 && len(past.Files()) > 0 {
		told = append(told, "Nothing was left to do: the work was undone already, or its files were put back or taken away since.")
	}
	if slices.ContainsFunc(undone.Skipped, func(s history.Skipped) bool { return s.CanForce }) {
		told = append(told, "The owner can restore changed files anyway, and keep what that replaces, with: "+
			hint.Command(r.scope.Config.Path, "undo", past.Handle, "--force"))
	}
	return advice.Join(told...)
}
