package ops

import (
	"context"
	"slices"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
)

var answerOperation = &operation{
	name:   "answer",
	usage:  "answer(handle, action, arguments?): the user's reply",
	fields: []*field{handleField, actionField, argumentsField, restField, maxBytesField},
	// Without its values, a form would be accepted with its defaults.
	synonyms: map[*field][]string{argumentsField: {"content", "value", "values", "answer", "answers", "reply", "response", "data", "form", "fields"}},
	handle:   answerQuestion,
}

var actionField = &field{
	name: "action", schema: `"type":"string","enum":["accept","decline","cancel"]`,
	description: "For answer: what the user decided. With accept, a form's values go in arguments, and so does the code from the user's authenticator app that approves a plan. Ask the user; never make the answer up.",
	source:      `It is "accept", "decline" or "cancel".`,
	set:         setText(func(r *Request) *string { return &r.Action }),
}

var restField = &field{
	name: "rest", schema: `"type":"boolean"`,
	description: "For answer, to a script's plan: true if the user also approves its later calls of the same tools. It may stand in arguments too.",
	set:         setBool(func(r *Request) *bool { return &r.Rest }),
}

func answerQuestion(ctx context.Context, r *activeRequest) ([]byte, error) {
	job, err := r.findVisibleJob(ctx)
	if err != nil {
		return nil, err
	}
	// A server may report that the user has been to a URL before the user says so.
	if err := r.deliverReply(ctx, job); err != nil && (r.Action != "accept" || !job.WasCompleted(r.Handle)) {
		if fault.Is(err, fault.HandleNotFound) && !r.caller.Patient { // a command waits by itself
			err = withAdvice(err, `"wait" with the same handle gives the call's outcome, or its next question.`)
		}
		return nil, err
	}
	return r.await(ctx, job, false)
}

func (r *activeRequest) deliverReply(ctx context.Context, job *jobs.Job) error {
	question, err := job.Question(r.Handle)
	if err != nil {
		return err
	}
	switch {
	case r.Action == "":
		err = r.missing(actionField)
	case !slices.Contains([]string{"accept", "decline", "cancel"}, r.Action):
		err = invalid(`action must be "accept", "decline" or "cancel", not %.40q.`, r.Action)
	case question.Plan != nil:
		err = r.decideFromChat(ctx, question)
	default:
		err = r.replyToServer(job, question)
	}
	switch {
	case !fault.Is(err, fault.InvalidRequest) || r.caller.Patient: // a command either asks again or cancels the call
		return err
	case question.Plan != nil:
		return withAdvice(err, "\nNothing was sent, and the calls are still held.")
	}
	return withAdvice(err, "The question is still open.")
}

// replyToServer fills in the defaults of a form that is accepted.
func (r *Request) replyToServer(job *jobs.Job, question *jobs.Question) (err error) {
	reply := mcpclient.Reply{Action: r.Action}
	if r.Action == "accept" {
		if reply.Content, err = r.arguments(); err != nil {
			return err
		}
		if reply, err = question.Check(reply); err != nil {
			return err
		}
	}
	return job.Reply(question, reply)
}

// renderQuestion does not bound the answer, since a question is bounded when it arrives and is of no use in part.
func (r *activeRequest) renderQuestion(question *jobs.Question) ([]byte, error) {
	hint := `Ask the user; do not make the answer up. Then use "answer" with this handle and the action "accept" (the form's values go in "arguments"), "decline" or "cancel".`
	if question.Mode == "url" {
		hint = `Ask the user; do not make the answer up. Show them the whole url, and do not open it yourself. Then use "answer" with this handle and the action "accept" once they have been there, or "decline" or "cancel".`
	}
	encoded, err := encode(JobAnswer{Status: StatusInputRequired, Handle: question.Handle, Server: question.Server, Question: &question.Question, Hint: sentences(r.note, hint)})
	return r.withWorkspaceID(encoded), err
}
