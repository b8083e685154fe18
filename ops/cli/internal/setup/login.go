package setup

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/pkg/browser"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

type loginAnswer struct {
	Server   string `json:"server"`
	LoggedIn bool   `json:"loggedIn"`
}

func loginCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "login", ArgsUsage: "SERVER",
		Usage: "Log in to a server that uses OAuth",
		Description: "A running Worker uses the new login at once. If the browser is on another machine, as with SSH,\n" +
			"it ends on a page that does not load: paste that page's address here.",
		UsageText: `login remote
			login remote --no-browser`,
		Flags: []cli.Flag{cmdutil.Switch("no-browser", "Print the address without opening it")},
		Action: func(c *cli.Context) error {
			server, err := env.Admin.Server(c.Args().First())
			if err != nil {
				return err
			}
			ctx, cancel := fault.Within(c.Context, env.Timeout)
			defer cancel()
			return login(ctx, env.UI, server, !c.Bool("no-browser"))
		},
	}
}

func login(ctx context.Context, ui *cmdutil.UI, server *mcpclient.Server, withBrowser bool) error {
	name, pasted := server.Name, make(chan string)
	startReading := sync.OnceFunc(func() { go readPasted(pasted) }) // a login may show a second address
	err := server.Login(ctx, pasted, ui.Warn, func(url string) {
		ui.Err.Println("Open this address to log in to ", terminal.Bold(name), ":\n\n", terminal.Plain(url), "\n\n",
			"If the browser ends on a page that does not load, paste that page's address here.")
		startReading()
		if withBrowser {
			go openBrowser(ui, url) // some openers return only when the browser is closed
		}
	})
	if errors.Is(err, fault.ErrNoLoginNeeded) {
		return ui.Done(loginAnswer{name, false}, "%s needs no login.", name)
	}
	if err != nil {
		return err
	}
	return ui.Done(loginAnswer{name, true}, "Logged in to %s.", name)
}

func readPasted(lines chan<- string) {
	for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
		if line := strings.TrimSpace(scanner.Text()); line != "" {
			lines <- line
		}
	}
}

func openBrowser(ui *cmdutil.UI, url string) {
	if paths.UnderWSL() && openInWindows(url) == nil {
		return
	}
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	if err := browser.OpenURL(url); err != nil {
		ui.Warn("No browser could be opened. Open the address yourself.")
	}
}

// openInWindows opens the default browser of Windows from WSL. Unlike cmd.exe and explorer.exe, rundll32.exe passes
// the & and = of an address on as text.
func openInWindows(url string) error {
	program, err := exec.LookPath("rundll32.exe")
	if err != nil {
		program = "/mnt/c/Windows/System32/rundll32.exe" // WSL can be set to leave Windows out of PATH
	}
	return exec.Command(program, "url.dll,FileProtocolHandler", url).Run()
}

func logoutCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "logout", ArgsUsage: "SERVER",
		Usage:     "Forget a server's login",
		UsageText: "logout remote",
		Action: func(c *cli.Context) error {
			name := c.Args().First()
			server, err := env.Admin.Server(name)
			if err != nil {
				return err
			}
			wasLoggedIn, err := server.Logout(c.Context)
			if err != nil {
				return err
			}
			if !wasLoggedIn {
				return env.UI.Done(loginAnswer{name, false}, "You were not logged in to %s.", name)
			}
			return env.UI.Done(loginAnswer{name, false}, "Logged out of %s.", name)
		},
	}
}
