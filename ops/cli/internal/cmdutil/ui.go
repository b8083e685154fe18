package cmdutil

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/term"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// A UI talks to the person, or with --json to a program. Results go to Out, and everything else to Err.
type UI struct {
	Out, Err *terminal.Printer
	JSON     bool
	// ConfigPath is the config file in use.
	ConfigPath string

	stdin *bufio.Scanner // nil until it is needed
}

// PrintJSON prints value indented on a terminal, and on one line for a program.
func (ui *UI) PrintJSON(value any) error {
	encoded, err := jsonenc.Marshal(value)
	if err != nil {
		return err
	}
	if ui.Out.IsTerminal() {
		ui.Out.Println(Indented(gjson.ParseBytes(encoded)))
	} else {
		ui.Out.Println(string(encoded))
	}
	return nil
}

// Done reports an outcome, as a sentence or as the JSON of answer.
func (ui *UI) Done(answer any, format string, args ...any) error {
	if ui.JSON {
		return ui.PrintJSON(answer)
	}
	ui.Out.Println(fmt.Sprintf(format, args...))
	return nil
}

// Warn prints a warning.
func (ui *UI) Warn(text string) { ui.Err.Println(terminal.Yellow("warning:"), " ", text) }

// Command returns a command of ours as the person must type it.
func (ui *UI) Command(args ...string) string { return hint.Command(ui.ConfigPath, args...) }

// CanAsk reports whether stdin is a terminal.
func (ui *UI) CanAsk() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// ReadLine reports false at the end of the input, and when ctx ends, after which the caller must not read again.
func (ui *UI) ReadLine(ctx context.Context, prompt string) (string, bool) {
	if ui.stdin == nil {
		ui.stdin = bufio.NewScanner(os.Stdin)
	}
	ui.Err.Println(terminal.Plain(prompt))
	scanned := make(chan bool, 1)
	go func() { scanned <- ui.stdin.Scan() }()
	select {
	case ok := <-scanned:
		return strings.TrimSpace(ui.stdin.Text()), ok
	case <-ctx.Done():
		return "", false
	}
}

// Indented lays out valid JSON on several lines.
func Indented(value gjson.Result) string {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(value.Raw), "", "  ") // a part of an answer is valid JSON
	return text.String()
}

// StateSpan colours a server's state.
func StateSpan(state mcpclient.State) terminal.Span {
	switch state {
	case mcpclient.Ready:
		return terminal.Green(string(state))
	case mcpclient.Failed:
		return terminal.Red(string(state))
	}
	return terminal.Dim(string(state))
}
