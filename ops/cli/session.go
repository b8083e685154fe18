package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// interruptGrace is how long a command has to notice Ctrl-C. One that is blocked on stdin or stdout cannot.
const interruptGrace = 400 * time.Millisecond

// A session is one run of the program.
type session struct {
	packageJSON    []byte
	version        string
	stdout, stderr *terminal.Printer
	line           line
	// interrupted ends on Ctrl-C. A command's own context may also end when its time is up.
	interrupted context.Context

	// These are set by open.
	configPath string
	state      state.Dir
	timeout    time.Duration
	service    *ops.Service
	// backend answers the operations: service, or with --live another executable.
	backend   backend
	principal ops.Principal
	answers   answerSource
}

// open applies the shared flags. The caller closes s.service.
func (s *session) open(c *cli.Context) (err error) {
	if c.IsSet("timeout") {
		if s.timeout, err = time.ParseDuration(c.String("timeout")); err != nil || s.timeout <= 0 {
			return usageErrorf("--timeout takes a length of time with its unit, such as 90s or 10m, not %q.", c.String("timeout"))
		}
	}
	switch path, given := s.line.flag("config"); {
	case !given:
		s.configPath, err = paths.ConfigFile()
	case path == "":
		err = usageErrorf("--config needs a file's name.") // an unset shell variable must not select the real config
	default:
		s.configPath, err = filepath.Abs(path)
	}
	if err != nil {
		return err
	}
	if s.answers.given, err = parseAnswerFlags(c); err != nil {
		return err
	}
	if s.state, err = state.Default(); err != nil {
		return err
	}
	options := ops.Options{ConfigPath: s.configPath, State: s.state, Version: s.version}
	if c.Bool("trace") {
		options.Trace = s.stderr
	}
	s.service = ops.New(options)
	s.backend, s.principal = s.service, ops.Owner()
	return nil
}

// withService runs action with a service, and ends every server afterwards.
func (s *session) withService(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := s.open(c); err != nil {
			return err
		}
		defer s.service.Close()
		return action(c)
	}
}

// action is withService for a command that a person can always interrupt.
func (s *session) action(run cli.ActionFunc) cli.ActionFunc {
	return s.withService(func(c *cli.Context) error {
		done, interrupted := make(chan error, 1), c.Done()
		go func() { done <- s.withBackend(run)(c) }()
		select {
		case err := <-done:
			return err
		case <-interrupted:
		}
		select {
		case err := <-done:
			return err
		case <-time.After(interruptGrace):
			return exitFailed
		}
	})
}

// printJSON prints value indented on a terminal, and on one line for a program.
func (s *session) printJSON(value any) error {
	encoded, err := jsonenc.Marshal(value)
	if err != nil {
		return err
	}
	if s.stdout.IsTerminal() {
		s.stdout.Println(indented(gjson.ParseBytes(encoded)))
	} else {
		s.stdout.Println(string(encoded))
	}
	return nil
}

// done reports a change, as a sentence or as the JSON of answer.
func (s *session) done(c *cli.Context, answer any, format string, args ...any) error {
	if c.Bool("json") {
		return s.printJSON(answer)
	}
	s.stdout.Println(fmt.Sprintf(format, args...))
	return nil
}

func (s *session) warn(text string) { s.stderr.Println(terminal.Yellow("warning:"), " ", text) }

// command returns a command of ours as the person must type it.
func (s *session) command(args ...string) string { return hint.Command(s.configPath, args...) }

func indented(value gjson.Result) string {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(value.Raw), "", "  ") // a part of an answer is valid JSON
	return text.String()
}
