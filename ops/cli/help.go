package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops/cli/internal/cmdutil"
)

const flagsHelp = `
FLAGS{{range .VisibleFlags}}
  {{flag .}}{{end}}
`

const appHelp = `{{.Usage}}.

USAGE
  queqiao-mcp COMMAND [flags]
{{range .VisibleCategories}}
{{.Name}}{{range .VisibleCommands}}
  {{printf "%-15s" .Name}}{{.Usage}}{{end}}
{{end}}` + flagsHelp + `
EXAMPLES
  queqiao-mcp add everything -- npx -y @modelcontextprotocol/server-everything
  queqiao-mcp search add two numbers
  queqiao-mcp call everything get-sum a=2 b=3
  queqiao-mcp doctor

EXIT STATUS
  0 done, 1 failed, 2 wrong usage, 3 the tool reported an error
`

// A command's UsageText holds its examples, without the program's name.
const commandHelp = `{{.Usage}}.
{{with .Description}}
{{.}}
{{end}}
USAGE
  {{synopsis .}}
` + flagsHelp + `
EXAMPLES{{range lines .UsageText}}
  queqiao-mcp {{trim .}}{{end}}
`

func helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", ArgsUsage: "[COMMAND]",
		Usage:     "Show help for a command",
		UsageText: "help call",
		Action: func(c *cli.Context) error {
			command := c.App.Command(c.Args().First())
			if command == nil && c.Args().Present() {
				return unknownCommand(c.App, c.Args().First())
			}
			showHelp(c.App, command)
			return nil
		},
	}
}

// showHelp prints a command's help, or the program's if command is nil.
func showHelp(app *cli.App, command *cli.Command) {
	functions := map[string]any{"synopsis": synopsis, "flag": flagHelp, "lines": strings.Lines}
	if command == nil {
		app.Setup()
		cli.HelpPrinterCustom(app.Writer, appHelp, app, functions)
	} else {
		cli.HelpPrinterCustom(app.Writer, commandHelp, command, functions)
	}
}

// flagHelp reads a flag's Usage as "PLACEHOLDER\tsentence", or as only the sentence.
func flagHelp(flag cli.DocGenerationFlag) string {
	names := "    --" + flag.Names()[0]
	if len(flag.Names()) > 1 && len(flag.Names()[1]) == 1 {
		names = "-" + flag.Names()[1] + ", --" + flag.Names()[0]
	}
	if flag.TakesValue() {
		return names + " " + flag.GetUsage()
	}
	return names + "\t" + flag.GetUsage()
}

func synopsis(command *cli.Command) string {
	return strings.TrimSpace(cmdutil.Program + " " + command.Name + " [flags] " + command.ArgsUsage)
}

func shortUsage(command *cli.Command) string {
	if command == nil {
		return "Add --help for a list of commands."
	}
	return fmt.Sprintf("Usage: %s\nAdd --help for flags and examples.", synopsis(command))
}
