package setup

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/importer"
	"queqiao-mcp/ops/cli/internal/terminal"
)

func importCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "import", ArgsUsage: "[FILE|-]",
		Usage: "Copy servers from another client's config",
		Description: "Without a file, it looks where Claude, Cursor, VS Code, Codex, Trae and others keep theirs.\n" +
			"With -, it reads a snippet from stdin.\n" +
			"Your entries stay as they are. A secret becomes a variable for you to set, or with --store-secrets a stored secret.",
		UsageText: `import --dry-run
			import --store-secrets
			import .vscode/mcp.json
			import -`,
		Flags: []cli.Flag{
			cmdutil.Switch("dry-run", "Say what would be imported, and write nothing", "n"),
			cmdutil.Switch("store-secrets", "Put the secrets that it finds in the store of secrets"),
		},
		Action: func(c *cli.Context) error {
			options := importer.Options{ConfigPath: env.UI.ConfigPath, File: c.Args().First(), DryRun: c.Bool("dry-run")}
			if c.Bool("store-secrets") {
				options.Store = env.State
			}
			return importServers(c.Context, env.UI, options)
		},
	}
}

func importServers(ctx context.Context, ui *cmdutil.UI, options importer.Options) error {
	if options.File == "-" {
		snippet, err := readSnippet(ui)
		if err != nil {
			return err
		}
		options.File, options.Snippet = "", &snippet
	}
	report, err := importer.Import(ctx, options)
	if err != nil {
		return err
	}
	return printReport(ui, report, options.DryRun)
}

// readSnippet reads stdin to its end.
func readSnippet(ui *cmdutil.UI) (string, error) {
	if ui.CanAsk() {
		ui.Err.Println("Paste the snippet. Then press Enter and Ctrl-D, or on Windows Enter, Ctrl-Z and Enter.")
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, importer.MaxInputBytes+1))
	if len(data) > importer.MaxInputBytes {
		return "", fault.New(fault.TooLarge, "the snippet is over %d MiB. Give only the part that has the servers.", importer.MaxInputBytes>>20)
	}
	return jsonc.Decode(data), err
}

func printReport(ui *cmdutil.UI, report *importer.Report, isDryRun bool) error {
	switch {
	case ui.JSON:
		return ui.PrintJSON(report)
	case len(report.Files) == 0:
		ui.Out.Println("There are no servers in these places. If yours are elsewhere, name the file.\n  ", strings.Join(report.Searched, "\n  "))
		return nil
	}
	for _, file := range report.Files {
		printImported(ui, file, report.Servers)
	}
	printSecrets(ui, report.Secrets)
	printVariables(ui.Out, report.Variables)
	switch {
	case isDryRun:
		ui.Out.Println("This was a dry run: nothing was written.")
	case slices.ContainsFunc(report.Servers, wasAdded):
		ui.Out.Println("Saved ", ui.ConfigPath, ". Try the servers: ", ui.Command("doctor"))
	default:
		ui.Out.Println("There was nothing to add.")
	}
	return nil
}

func wasAdded(server importer.Server) bool {
	return server.Outcome == importer.Added || server.Outcome == importer.AddedDisabled
}

func printImported(ui *cmdutil.UI, file importer.File, servers []importer.Server) {
	ui.Out.Println(terminal.Bold(strings.TrimSpace(file.Client + " " + file.Path)))
	if file.Problem != "" {
		ui.Out.Println("  ", terminal.Red("not read:"), " ", terminal.Plain(file.Problem))
	}
	if file.Note != "" {
		ui.Out.Println("  ", terminal.Dim(file.Note))
	}
	for _, server := range servers {
		if server.File != file.Path {
			continue
		}
		paint := terminal.Yellow
		if server.Outcome == importer.Added {
			paint = terminal.Green
		}
		ui.Out.Println("  ", paint(fmt.Sprintf("%-16s", server.Outcome)), terminal.Plain(server.Name))
		for _, note := range server.Notes {
			ui.Out.Println(strings.Repeat(" ", 20), terminal.Plain(note))
		}
	}
	ui.Out.Println()
}

func printSecrets(ui *cmdutil.UI, secrets []importer.Variable) {
	if len(secrets) == 0 {
		return
	}
	ui.Out.Println(terminal.Bold("Secrets:"))
	for _, secret := range secrets {
		if secret.IsPlaceholder {
			ui.Out.Println("  ", terminal.Plain(secret.Name+" needs "+secret.Source+". Run: "+ui.Command("secret", "set", secret.Name)))
		} else {
			ui.Out.Println("  ", terminal.Plain(secret.Name+" takes "+secret.Source))
		}
	}
	ui.Out.Println()
}

func printVariables(out *terminal.Printer, variables []importer.Variable) {
	if len(variables) == 0 {
		return
	}
	out.Println(terminal.Bold("Set these variables, then restart the Worker from a new terminal:"))
	for _, variable := range variables {
		source := variable.Source
		if variable.IsSet {
			source += " (already set in this terminal)"
		}
		out.Println("  ", terminal.Plain(variable.Name+" to "+source))
	}
	out.Println()
}
