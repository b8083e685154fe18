package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/authenticator"
)

func (s *session) authenticatorCommand() *cli.Command {
	return &cli.Command{
		Name: "authenticator", Category: categoryApprove,
		Usage: "Enrol an authenticator app, whose codes approve calls from a chat",
		Description: "Scan the QR code with any TOTP app. Never paste it, or its address, into a chat: it holds the key.\n" +
			"Five wrong codes in a row lock the authenticator.",
		UsageText: `authenticator
			authenticator --unlock
			authenticator --remove`,
		Flags:  []cli.Flag{switchFlag("remove", "Forget the key"), switchFlag("unlock", "Take codes again, after five wrong ones")},
		Action: s.action(s.authenticator),
	}
}

func (s *session) authenticator(c *cli.Context) error {
	stored := authenticator.In(s.state)
	switch {
	case c.Bool("remove") && c.Bool("unlock"):
		return usageErrorf("Give either --remove or --unlock.")
	case c.Bool("remove"):
		if err := stored.Remove(c.Context); err != nil {
			return err
		}
		return s.done(c, map[string]any{"enrolled": false}, "No authenticator is enrolled now. Delete its entry in the app.")
	case c.Bool("unlock"):
		if err := stored.Unlock(c.Context); err != nil {
			return err
		}
		return s.done(c, map[string]any{"unlocked": true}, "The authenticator's codes are taken again.")
	}
	if err := stored.Check(); !errors.Is(err, authenticator.ErrNotEnrolled) {
		return fault.New(fault.InvalidRequest, "%v. To replace it, first run: %s", cmp.Or(err, authenticator.ErrEnrolled), s.command("authenticator", "--remove"))
	}
	return s.enrol(c, stored)
}

// enrol stores the key at once if nobody can be asked, and otherwise only when the app has shown that it has it.
func (s *session) enrol(c *cli.Context, stored authenticator.Authenticator) error {
	host, _ := os.Hostname()
	enrolment, err := authenticator.NewEnrolment(cmp.Or(host, "this machine"))
	if err != nil {
		return err
	}
	if !c.Bool("json") {
		s.stdout.Println("Scan this with an authenticator app, or open the address on your phone. Keep both out of any chat.")
		if err := s.stdout.QRCode(enrolment.URL); err != nil {
			return err
		}
		s.stdout.Println(enrolment.URL)
	}
	for confirmed := c.Bool("json") || !s.canAsk(); !confirmed; {
		code, ok := s.readLine("Type the code that the app shows:")
		if !ok {
			return fault.New(fault.Cancelled, "no code was given, so nothing was enrolled.")
		}
		err := enrolment.Try(code)
		if err != nil {
			s.warn("That was not taken: " + err.Error() + ". Check that the clocks of the phone and this machine are right.")
		}
		confirmed = err == nil
	}
	if err := stored.Enrol(c.Context, enrolment); err != nil {
		return err
	}
	return s.done(c, map[string]any{"enrolled": true, "url": enrolment.URL}, "Enrolled. When a chat asks for approval, type the app's code into it.")
}
