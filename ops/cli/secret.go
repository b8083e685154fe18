package cli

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
	"queqiao-mcp/mcpclient/suggest"
)

// A secretAnswer is what secret set and secret remove print with --json.
type secretAnswer struct {
	Secret string `json:"secret"`
	Status string `json:"status"`
}

func (s *session) secretCommand() *cli.Command {
	return &cli.Command{
		// The dots let a secret that was typed after its name get advice, instead of being quoted as a stray argument.
		Name: "secret", ArgsUsage: "set|list|remove [NAME...]", Category: categorySetUp,
		Usage: "Store a secret for the config to refer to",
		Description: "set reads the secret from a hidden prompt, or from stdin. No command prints it again.\n" +
			`Refer to it as {"secret": "NAME"} or ${secret:NAME}. It is read at each connect.`,
		UsageText: `secret set github
			secret set github < token.txt
			secret list
			secret remove github`,
		Action: s.action(s.secret),
	}
}

func (s *session) secret(c *cli.Context) error {
	switch verb, names := c.Args().First(), c.Args().Tail(); {
	case verb == "list" && len(names) == 0:
		return s.listSecrets(c)
	case verb == "set" && len(names) == 1:
		return s.setSecret(c, names[0])
	case verb == "set" && len(names) > 1:
		return usageErrorf("Give only the name. The secret is asked for, or read from stdin, so that it stays out of your shell's history.")
	case (verb == "remove" || verb == "rm") && len(names) == 1:
		return s.removeSecret(c, names[0])
	}
	return usageErrorf("Write secret set NAME, secret list or secret remove NAME.")
}

func (s *session) setSecret(c *cli.Context, name string) error {
	if !secrets.IsName(name) {
		return usageErrorf("A secret's name is %s.", secrets.NameRule)
	}
	value, err := s.readSecret(c.Context, name)
	if err != nil {
		return err
	}
	if err := secrets.Set(s.state, name, value); err != nil {
		return err
	}
	return s.done(c, secretAnswer{name, "stored"}, `Stored %s. Refer to it as {"secret": "%[1]s"} or ${secret:%[1]s}. A server gets it when it next connects.`, name)
}

// maxTerminalLine is where Linux silently cuts a line that is typed or pasted.
const maxTerminalLine = 4095

func (s *session) readSecret(ctx context.Context, name string) (string, error) {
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
	_, _ = fmt.Fprintf(s.stderr, "Type or paste the secret %s, and press Enter. It is not shown: ", name)
	typed, err := term.ReadPassword(stdin)
	s.stderr.Println()
	switch {
	case ctx.Err() != nil:
		return "", fault.Interrupted(ctx)
	case len(typed) >= maxTerminalLine:
		return "", fault.New(fault.TooLarge, "a terminal may cut a line this long, so nothing was stored. Give the secret on stdin.")
	}
	return string(typed), err
}

func (s *session) listSecrets(c *cli.Context) error {
	names, problems := secrets.List(s.state)
	for _, problem := range problems {
		s.warn(problem.Error() + ".")
	}
	if c.Bool("json") {
		return s.printJSON(map[string][]string{"secrets": append([]string{}, names...)})
	}
	for _, name := range names {
		s.stdout.Println(name)
	}
	if len(names) == 0 {
		s.stderr.Println("No secret is stored. To store one, run: ", s.command("secret", "set", "NAME"))
	}
	return nil
}

func (s *session) removeSecret(c *cli.Context, name string) error {
	err := secrets.Remove(s.state, name)
	if errors.Is(err, secrets.ErrNotStored) {
		advice := "secret list shows those that are."
		names, _ := secrets.List(s.state)
		if near := suggest.Nearest(name, names); len(near) > 0 {
			advice = "Did you mean " + strings.Join(near, " or ") + "?"
		}
		return fmt.Errorf("no secret of that name is stored. %s", advice)
	}
	if err != nil {
		return err
	}
	return s.done(c, secretAnswer{name, "removed"}, "Removed %s.", name)
}
