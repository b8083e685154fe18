package cli

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/signature"
)

func (s *session) callCommand() *cli.Command {
	return &cli.Command{
		Name: "call", ArgsUsage: "SERVER TOOL [key=value...]", Category: categoryUse,
		Usage: "Call a tool",
		Description: "Each key=value takes its type from the tool's schema, and wins over the same key in --args.\n" +
			"The server is started for this call and stopped after it, unless you give --live.",
		UsageText: `call everything get-sum a=2 b=3
			call everything echo --args '@arguments.json'
			call everything get-tiny-image --save pictures`,
		Flags:  []cli.Flag{argsFlag(), saveFlag(), answerFlag()},
		Action: s.action(s.call),
	}
}

func (s *session) call(c *cli.Context) error {
	request := ops.Request{Operation: "call", Server: c.Args().Get(0), Tool: c.Args().Get(1)}
	given, err := readArguments(c, c.Args().Slice()[2:])
	if err != nil {
		return err
	}
	if s.timeout > 0 { // for the listing and the call together
		limit := s.timeout
		if s.isLive() {
			limit += liveTimeoutMargin
		}
		var cancel context.CancelFunc
		c.Context, cancel = fault.Within(c.Context, limit)
		defer cancel()
	}
	var definition []byte
	if len(given.pairs) > 0 {
		if definition, err = s.currentDefinition(c, request); err != nil {
			return err
		}
	}
	request.Arguments, err = given.merge(func(key, value string) (json.RawMessage, error) {
		return signature.Typed(definition, key, value)
	})
	if err != nil {
		return err
	}
	forPeople := s.printResult
	if _, err := s.service.Entry(request.Server); err != nil { // only the saved scripts answer without an entry
		forPeople = s.printScriptResult
	}
	answer, err := s.showContent(c, request, forPeople)
	if err == nil && answer.Get("result.isError").Bool() {
		s.stderr.Println("The tool reported an error. ", answer.Get("hint").Str)
		return exitToolError
	}
	if fault.Is(err, fault.Timeout) {
		return fault.New(fault.Timeout, "%s For a slow tool, give a longer --timeout.", fault.From(err).Message)
	}
	return err
}

// currentDefinition asks the server, since the catalogue may be from before its last upgrade. One that runs but
// cannot list its tools gives none.
func (s *session) currentDefinition(c *cli.Context, call ops.Request) ([]byte, error) {
	caller := s.caller()
	caller.Relist, caller.ForCall = true, true
	described, err := decode[ops.DescribeAnswer](s.send(c.Context, ops.Request{Operation: "describe", Server: call.Server, Tool: call.Tool}, caller))
	return described.Tool, err
}

func (s *session) printResult(answer gjson.Result) {
	s.printContent(answer.Get("result.content"))
	s.printStructured(answer)
}

// printStructured prints a result's structured content, unless its text has said the same.
func (s *session) printStructured(answer gjson.Result) {
	content, structured := answer.Get("result.content"), answer.Get("result.structuredContent")
	if !structured.Exists() {
		return
	}
	// Servers are asked to repeat structured content as text, and once is enough.
	repeats := func(block gjson.Result) bool {
		text := block.Get("text").Str
		return gjson.Valid(text) && reflect.DeepEqual(gjson.Parse(text).Value(), structured.Value())
	}
	if !slices.ContainsFunc(content.Array(), repeats) {
		s.stdout.Println(indented(structured))
	}
}
