package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/mcpclient/suggest"
	"queqiao-mcp/ops/cli/internal/cmdutil"
)

// A secretAnswer is what secret set and secret remove print with --json.
type secretAnswer struct {
	Secret string `json:"secret"`
	Status string `json:"status"`
}

func secretCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		// "..." allows more operands, so that a secret typed after its name gets advice and is not quoted in a usage error.
		Name: "secret", ArgsUsage: "set|list|remove [NAME...]",
		Usage: "Store a secret for the config to refer to",
		Description: "set reads the secret from a hidden prompt, or from stdin. No command prints it again.\n" +
			`Refer to it as {"secret": "NAME"} or ${secret:NAME}. It is read at each connect.`,
		UsageText: `secret set github
			secret set github < token.txt
			secret list
			secret remove github`,
		Action: func(c *cli.Context) error {
			switch verb, names := c.Args().First(), c.Args().Tail(); {
			case verb == "list" && len(names) == 0:
				return listSecrets(env.UI, env.State)
			case verb == "set" && len(names) == 1:
				return setSecret(c.Context, env.UI, env.State, names[0])
			case verb == "set" && len(names) > 1:
				return cmdutil.UsageErrorf("Give only the name. The secret is asked for, or read from stdin, so that it stays out of your shell's history.")
			case (verb == "remove" || verb == "rm") && len(names) == 1:
				return removeSecret(env.UI, env.State, names[0])
			}
			return cmdutil.UsageErrorf("Write secret set NAME, secret list or secret remove NAME.")
		},
	}
}

func setSecret(ctx context.Context, ui *cmdutil.UI, dir state.Dir, name string) error {
	if !secrets.IsName(name) {
		return cmdutil.UsageErrorf("A secret's name is %s.", secrets.NameRule)
	}
	value, err := readSecret(ctx, ui, name)
	if err != nil {
		return err
	}
	if err := secrets.Set(dir, name, value); err != nil {
		return err
	}
	return ui.Done(secretAnswer{name, "stored"}, `Stored %s. Refer to it as {"secret": "%[1]s"} or ${secret:%[1]s}. A server gets it when it next connects.`, name)
}

// maxTerminalLine is where Linux silently cuts a line that is typed or pasted.
const maxTerminalLine = 4095

func readSecret(ctx context.Context, ui *cmdutil.UI, name string) (string, error) {
	stdin := int(os.Stdin.Fd())
	if !term.IsTerminal(stdin) {
		data, err := io.ReadAll(io.LimitReader(os.Stdin, 4*secrets.MaxBytes)) // too long in any encoding
		return jsonc.Decode(data), err
	}
	before, err := term.GetState(stdin)
	if err != nil {
		return "", err
	}
	// Ctrl-C ends the program while the read is still blocked, with the terminal's echo off.
	defer context.AfterFunc(ctx, func() { _ = term.Restore(stdin, before) })()
	_, _ = fmt.Fprintf(ui.Err, "Type or paste the secret %s, and press Enter. It is not shown: ", name)
	typed, err := term.ReadPassword(stdin)
	ui.Err.Println()
	switch {
	case ctx.Err() != nil:
		return "", fault.Interrupted(ctx)
	case len(typed) >= maxTerminalLine:
		return "", fault.New(fault.TooLarge, "a terminal may cut a line this long, so nothing was stored. Give the secret on stdin.")
	}
	return string(typed), err
}

func listSecrets(ui *cmdutil.UI, dir state.Dir) error {
	names, problems := secrets.List(dir)
	for _, problem := range problems {
		ui.Warn(problem.Error() + ".")
	}
	if ui.JSON {
		return ui.PrintJSON(map[string][]string{"secrets": append([]string{}, names...)})
	}
	for _, name := range names {
		ui.Out.Println(name)
	}
	if len(names) == 0 {
		ui.Err.Println("No secret is stored. To store one, run: ", ui.Command("secret", "set", "NAME"))
	}
	return nil
}

func removeSecret(ui *cmdutil.UI, dir state.Dir, name string) error {
	err := secrets.Remove(dir, name)
	if errors.Is(err, secrets.ErrNotStored) {
		advice := "secret list shows those that are."
		names, _ := secrets.List(dir)
		if near := suggest.Nearest(name, names); len(near) > 0 {
			advice = "Did you mean " + strings.Join(near, " or ") + "?"
		}
		return fmt.Errorf("no secret of that name is stored. %s", advice)
	}
	if err != nil {
		return err
	}
	return ui.Done(secretAnswer{name, "removed"}, "Removed %s.", name)
}
