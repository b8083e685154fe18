package cli

import (
	"embed"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

//go:embed completion
var completionScripts embed.FS

var scriptOfShell = map[string]string{"bash": "bash.sh", "zsh": "zsh.zsh", "powershell": "powershell.ps1", "pwsh": "powershell.ps1"}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "SHELL",
		Usage: "Print a completion script for bash, zsh or powershell",
		Description: "It completes commands, flags, servers and the tools in the catalogue, and starts no server.\n" +
			"Load it from your shell's profile:\n\n" +
			"  bash, zsh   eval \"$(queqiao-mcp completion bash)\", with zsh after compinit\n" +
			"  powershell  queqiao-mcp completion powershell | Out-String | Invoke-Expression",
		UsageText: "completion zsh",
		Action: func(c *cli.Context) error {
			script, err := completionScripts.ReadFile("completion/" + scriptOfShell[strings.ToLower(c.Args().First())])
			if err != nil {
				return cmdutil.UsageErrorf("There is no completion for %q. Choose bash, zsh or powershell.", c.Args().First())
			}
			_, err = c.App.Writer.Write(script)
			return err
		},
	}
}

// completeCommand is what the completion scripts run. They quote what it prints.
func completeCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "__complete", ArgsUsage: "[WORD...]", Hidden: true,
		Usage:     "Print the words that may follow these, one a line",
		UsageText: "__complete --word=ec -- call everything",
		// Not an operand, because Windows PowerShell drops an empty one.
		Flags: []cli.Flag{&cli.StringFlag{Name: "word", Usage: "TEXT\tWhat is typed of the word so far"}},
		Action: func(c *cli.Context) error {
			typed, err := parseLine(c.App, c.Args().Slice())
			if err != nil && typed.awaited == "" {
				return nil //nolint:nilerr // nothing can follow a mistake
			}
			if path, given := typed.flag("config"); given {
				_ = c.Set("config", path) // a flag of text takes any value
			}
			return withService(env, func(c *cli.Context) error {
				word := c.String("word")
				for _, candidate := range slices.Compact(slices.Sorted(slices.Values(candidates(c.App, env.Admin, typed, word)))) {
					printable := terminal.Harmless(candidate) == candidate && !strings.ContainsAny(candidate, "\n\t")
					if printable && strings.HasPrefix(candidate, word) {
						env.UI.Out.Println(candidate)
					}
				}
				return nil
			})(c)
		},
	}
}

// choices are the values of a synopsis's placeholder, or of a flag by its name in capitals.
var choices = map[string][]string{
	"path|set|unset":  {"path", "set", "unset"},
	"set|list|remove": {"set", "list", "remove"},
	"GRANT":           {"authorization_code", "client_credentials"},
	"SHELL":           {"bash", "zsh", "powershell"},
	"DETAIL":          {"brief", "full"},
	"TRANSPORT":       {"streamable-http", "sse", "stdio"},
}

// candidates returns the words that may come next on a line. word is what has been typed of the next one.
func candidates(app *cli.App, owner *admin.Admin, typed line, word string) []string {
	placeholder, isFlag := "COMMAND", strings.HasPrefix(word, "-") && !typed.literal
	switch {
	case typed.awaited != "":
		placeholder = strings.ToUpper(typed.awaited)
	case isFlag && typed.command == nil:
		return flagNames(app.Flags)
	case isFlag:
		return flagNames(typed.command.Flags)
	case typed.command != nil:
		placeholder = typed.nextOperand()
	}
	switch placeholder {
	case "SERVER":
		return owner.ServerNames()
	case "TOOL":
		return owner.CachedToolNames(typed.operands[0])
	case "COMMAND":
		return commandNames(app)
	}
	return choices[placeholder]
}
