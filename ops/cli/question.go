package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
	"queqiao-mcp/ops/internal/signature"
)

// cancelTimeout bounds the wait for work to end that the command leaves behind.
const cancelTimeout = 2 * time.Second

func answerFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "answer", KeepSpace: true, Usage: "JSON|@FILE\tAnswer the server's next question: a form's values, or accept, decline or cancel (repeatable)"}
}

// An answerSource holds the replies that --answer gave, for the questions in their order, and reads further ones from the terminal.
type answerSource struct {
	given []ops.Request
	stdin *bufio.Scanner // nil until it is needed
}

func parseAnswerFlags(c *cli.Context) (replies []ops.Request, err error) {
	for _, value := range c.StringSlice("answer") {
		reply := ops.Request{Action: strings.Trim(value, `"`)}
		if !slices.Contains([]string{"accept", "decline", "cancel"}, reply.Action) {
			reply.Action = "accept"
			reply.Arguments, err = readObjectFlag("--answer", value)
			if err != nil {
				return nil, err
			}
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

// sendAndAnswer sends a request whose work may pause for a question or an approval, and sees to those until it has a result.
func (s *session) sendAndAnswer(c *cli.Context, request ops.Request) ([]byte, error) {
	encoded, err := s.send(c.Context, request, s.caller())
	for err == nil && (isQuestion(encoded) || isPlan(request, encoded)) {
		var asked ops.JobAnswer
		asked, err = decode[ops.JobAnswer](encoded, nil)
		if err != nil {
			break
		}
		if asked.Status == ops.StatusApprovalRequired {
			encoded, err = s.decideOwnPlan(asked.Handle)
		} else {
			encoded, err = s.answer(asked)
		}
		if err != nil { // with --live, the work would outlast this command
			err = s.cancelWork(request, asked, err)
		}
	}
	return encoded, err
}

// isPlan trusts only the answers that wrap a server's words, and so cannot be the server's own.
func isPlan(request ops.Request, answer []byte) bool {
	return (request.Operation == "call" || request.Operation == "run") && gjson.GetBytes(answer, "status").Str == ops.StatusApprovalRequired
}

// cancelWork ends the work that a command leaves because of err. If that was still running, the error says so.
func (s *session) cancelWork(request ops.Request, asked ops.JobAnswer, err error) error {
	handle := asked.Handle
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	ended, _ := decode[ops.JobAnswer](s.backend.Do(ctx, ops.Request{Operation: "cancel", Handle: handle}, s.caller()))
	if ended.Status != "cancelled" {
		return err
	}
	cause := fault.From(err)
	if request.Operation == "run" { // running it again would repeat the calls that are done
		if _, report := s.backend.Do(ctx, ops.Request{Operation: "wait", Handle: handle}, s.caller()); report != nil {
			return fault.New(cause.Code, "%s\nThe script was stopped: %s", cause.Message, fault.From(report).Message)
		}
	}
	if asked.Status == ops.StatusApprovalRequired {
		return err
	}
	return fault.New(cause.Code, "%s The call was sent and then cancelled, so a part of it may have run.", cause.Message)
}

func isQuestion(answer []byte) bool {
	return gjson.GetBytes(answer, "status").Str == ops.StatusInputRequired && gjson.GetBytes(answer, "question").IsObject()
}

// answer replies to a question. A person whose values do not fit is asked again. --timeout starts anew with each reply.
func (s *session) answer(asked ops.JobAnswer) ([]byte, error) {
	send := func(reply ops.Request) ([]byte, error) {
		reply.Operation, reply.Server, reply.Handle = "answer", asked.Server, asked.Handle
		encoded, err := s.send(s.interrupted, reply, s.caller())
		if !fault.Is(err, fault.HandleNotFound) {
			return encoded, err
		}
		// The server stopped waiting while the person typed. What became of the call still matters.
		s.warn(fault.From(err).Message)
		return s.send(s.interrupted, ops.Request{Operation: "wait", Server: asked.Server, Handle: asked.Handle}, s.caller())
	}
	s.stderr.Println(terminal.Bold(asked.Server+" asks:"), " ", asked.Question.Message)
	if asked.Question.URL != "" {
		s.stderr.Println("\n", terminal.Plain(asked.Question.URL), "\n")
	}
	if given := s.answers.given; len(given) > 0 {
		s.answers.given = given[1:]
		return send(given[0])
	}
	if !s.canAsk() {
		form := ""
		if asked.Question.Schema != nil {
			form = " Its form is " + string(asked.Question.Schema) + "."
		}
		return nil, fault.New(fault.Cancelled, "the server asked a question, and there is no terminal to ask at. Give the reply with --answer.%s", form)
	}
	for {
		reply := s.askAtTerminal(asked)
		if s.interrupted.Err() != nil {
			return nil, fault.Interrupted(s.interrupted)
		}
		encoded, err := send(reply)
		if !fault.Is(err, fault.InvalidRequest) {
			return encoded, err
		}
		s.warn(fault.From(err).Message)
	}
}

// askAtTerminal takes the end of the input as cancel.
func (s *session) askAtTerminal(asked ops.JobAnswer) ops.Request {
	prompt := "Accept? [y]es, [n]o or [c]ancel:"
	if asked.Question.URL != "" {
		prompt = "Open that address if you trust it. Done? [y]es, [n]o or [c]ancel:"
	}
	action := ""
	for action == "" {
		line, ok := s.readLine(prompt)
		if !ok {
			return ops.Request{Action: "cancel"}
		}
		action = map[string]string{
			"y": "accept", "yes": "accept", "accept": "accept", "n": "decline", "no": "decline", "decline": "decline", "c": "cancel", "cancel": "cancel",
		}[strings.ToLower(line)]
	}
	if action != "accept" {
		return ops.Request{Action: action}
	}
	values, ok := s.fillForm(asked.Question.Schema)
	if !ok {
		return ops.Request{Action: "cancel"}
	}
	return ops.Request{Action: action, Arguments: values}
}

// fillForm asks for each field in turn. An empty line leaves a field to its default.
func (s *session) fillForm(schema json.RawMessage) (json.RawMessage, bool) {
	asTool := []byte(`{"inputSchema":` + cmp.Or(string(schema), "{}") + "}")
	values := map[string]json.RawMessage{}
	for name, property := range gjson.GetBytes(schema, "properties").ForEach {
		for {
			line, ok := s.readLine(fieldPrompt(name.Str, property))
			if !ok {
				return nil, false
			}
			if line == "" {
				break
			}
			value, err := signature.Typed(asTool, name.Str, line)
			if err == nil {
				values[name.Str] = value
				break
			}
			s.warn(fault.From(err).Message)
		}
	}
	encoded, err := jsonenc.Marshal(values)
	return encoded, err == nil
}

func fieldPrompt(name string, property gjson.Result) string {
	var notes []string
	for _, path := range []string{"title", "description", "type", "enum|@ugly", "oneOf.#.const", "items.enum|@ugly", "items.anyOf.#.const"} {
		if note := property.Get(path).String(); note != "" {
			notes = append(notes, note)
		}
	}
	if fallback := property.Get("default"); fallback.Exists() {
		notes = append(notes, "default "+fallback.Raw)
	}
	return name + " (" + strings.Join(notes, "; ") + "):"
}

// readLine reports false at the end of the input, and on Ctrl-C, after which the caller must not read again.
func (s *session) readLine(prompt string) (string, bool) {
	if s.answers.stdin == nil {
		s.answers.stdin = bufio.NewScanner(os.Stdin)
	}
	s.stderr.Println(terminal.Plain(prompt))
	scanned := make(chan bool, 1)
	go func() { scanned <- s.answers.stdin.Scan() }()
	select {
	case ok := <-scanned:
		return strings.TrimSpace(s.answers.stdin.Text()), ok
	case <-s.interrupted.Done():
		return "", false
	}
}
