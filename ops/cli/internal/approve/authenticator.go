package approve

import (
	"context"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
)

func authenticatorCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name:  "authenticator",
		Usage: "Enrol an authenticator app, whose codes approve calls from a chat",
		Description: "Scan the QR code with any TOTP app. Never paste it, or its address, into a chat: it holds the key.\n" +
			"Five wrong codes in a row lock the authenticator.",
		UsageText: `authenticator
			authenticator --unlock
			authenticator --remove`,
		Flags: []cli.Flag{cmdutil.Switch("remove", "Forget the key"), cmdutil.Switch("unlock", "Take codes again, after five wrong ones")},
		Action: func(c *cli.Context) error {
			ui, stored := env.UI, env.Admin.Authenticator()
			switch {
			case c.Bool("remove") && c.Bool("unlock"):
				return cmdutil.UsageErrorf("Give either --remove or --unlock.")
			case c.Bool("remove"):
				if err := stored.Remove(c.Context); err != nil {
					return err
				}
				return ui.Done(map[string]any{"enrolled": false}, "No authenticator is enrolled now. Delete its entry in the app.")
			case c.Bool("unlock"):
				if err := stored.Unlock(c.Context); err != nil {
					return err
				}
				return ui.Done(map[string]any{"unlocked": true}, "The authenticator's codes are taken again.")
			}
			return enrol(c.Context, ui, env.Admin)
		},
	}
}

// enrol stores the key at once if nobody can be asked, and otherwise only when the app has shown that it has it.
func enrol(ctx context.Context, ui *cmdutil.UI, owner *admin.Admin) error {
	enrolment, err := owner.NewEnrolment()
	if err != nil {
		return err
	}
	if !ui.JSON {
		ui.Out.Println("Scan this with an authenticator app, or open the address on your phone. Keep both out of any chat.")
		if err := ui.Out.QRCode(enrolment.URL); err != nil {
			return err
		}
		ui.Out.Println(enrolment.URL)
	}
	for confirmed := ui.JSON || !ui.CanAsk(); !confirmed; {
		code, ok := ui.ReadLine(ctx, "Type the code that the app shows:")
		if !ok {
			return fault.New(fault.Cancelled, "no code was given, so nothing was enrolled.")
		}
		err := enrolment.Try(code)
		if err != nil {
			ui.Warn("That was not taken: " + err.Error() + ". If you typed it right, check the clocks of the phone and this machine.")
		}
		confirmed = err == nil
	}
	if err := owner.Authenticator().Enrol(ctx, enrolment); err != nil {
		return err
	}
	return ui.Done(map[string]any{"enrolled": true, "url": enrolment.URL}, "Enrolled. When a chat asks for approval, type the app's code into it.")
}
