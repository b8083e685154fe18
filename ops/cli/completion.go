package cli

import (
	"embed"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops/cli/internal/terminal"
)

//go:embed completion
var completionScripts embed.FS

var scriptOfShell = map[string]string{"bash": "bash.sh", "zsh": "zsh.zsh", "powershell": "powershell.ps1", "pwsh": "powershell.ps1"}

func (s *session) completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "SHELL", Category: categoryOther,
		Usage: "Print a completion script for bash, zsh or powershell",
		Description: "It completes commands, flags, servers and the tools in the catalogue, and starts no server.\n" +
			"Load it from your shell's profile:\n\n" +
			"  bash, zsh   eval \"$(queqiao-mcp completion bash)\", with zsh after compinit\n" +
			"  powershell  queqiao-mcp completion powershell | Out-String | Invoke-Expression",
		UsageText: "completion zsh",
		Action: func(c *cli.Context) error {
			script, err := completionScripts.ReadFile("completion/" + scriptOfShell[strings.ToLower(c.Args().First())])
			if err != nil {
				return usageErrorf("There is no completion for %q. Choose bash, zsh or powershell.", c.Args().First())
			}
			_, err = s.stdout.Write(script)
			return err
		},
	}
}

// completeCommand is what the completion scripts run. They quote what it prints.
func (s *session) completeCommand() *cli.Command {
	return &cli.Command{
		Name: "__complete", ArgsUsage: "[WORD...]", Hidden: true,
		Usage:     "Print the words that may follow these, one a line",
		UsageText: "__complete --word=ec -- call everything",
		// Not an operand, because Windows PowerShell drops an empty one.
		Flags: []cli.Flag{&cli.StringFlag{Name: "word", Usage: "TEXT\tWhat is typed of the word so far"}},
		Action: func(c *cli.Context) error {
			typed, err := parseLine(c.App, c.Args().Slice())
			if err != nil && typed.awaitedFlag() == "" {
				return nil //nolint:nilerr // nothing can follow a mistake
			}
			s.line = typed // for its --config
			return s.withService(s.complete)(c)
		},
	}
}

func (s *session) complete(c *cli.Context) error {
	word := c.String("word")
	for _, candidate := range slices.Compact(slices.Sorted(slices.Values(s.candidates(c.App, word)))) {
		printable := terminal.Harmless(candidate) == candidate && !strings.ContainsAny(candidate, "\n\t")
		if printable && strings.HasPrefix(candidate, word) {
			s.stdout.Println(candidate)
		}
	}
	return nil
}

func (s *session) candidates(app *cli.App, word string) []string {
	switch {
	case s.line.awaitedFlag() != "":
		return s.valuesOf(app, strings.ToUpper(s.line.awaitedFlag()))
	case strings.HasPrefix(word, "-") && !s.line.literal && s.line.command == nil:
		return flagNames(app.Flags)
	case strings.HasPrefix(word, "-") && !s.line.literal:
		return flagNames(s.line.command.Flags)
	case s.line.command == nil:
		return commandNames(app)
	}
	return s.valuesOf(app, s.line.nextOperand())
}

// valuesOf returns what may stand for a placeholder of a synopsis, or for a flag's name in capitals.
func (s *session) valuesOf(app *cli.App, placeholder string) []string {
	switch placeholder {
	case "SERVER":
		return s.serverNames()
	case "TOOL":
		return s.service.CachedToolNames(s.line.operands[0])
	case "COMMAND":
		return commandNames(app)
	case "path|set|unset", "set|list|remove":
		return strings.Split(placeholder, "|")
	case "GRANT":
		return []string{"authorization_code", "client_credentials"}
	case "SHELL":
		return []string{"bash", "zsh", "powershell"}
	case "DETAIL":
		return []string{"brief", "full"}
	case "TRANSPORT":
		return []string{"streamable-http", "sse", "stdio"}
	}
	return nil
}
