package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/cli/internal/importer"
	"queqiao-mcp/ops/cli/internal/terminal"
)

func (s *session) importCommand() *cli.Command {
	return &cli.Command{
		Name: "import", ArgsUsage: "[FILE|-]", Category: categorySetUp,
		Usage: "Copy servers from another client's config",
		Description: "Without a file, it looks where Claude, Cursor, VS Code, Codex, Trae and others keep theirs.\n" +
			"With -, it reads a snippet from stdin.\n" +
			"Your entries stay as they are. A secret becomes a variable for you to set, or with --store-secrets a stored secret.",
		UsageText: `import --dry-run
			import --store-secrets
			import .vscode/mcp.json
			import -`,
		Flags: []cli.Flag{
			switchFlag("dry-run", "Say what would be imported, and write nothing", "n"),
			switchFlag("store-secrets", "Put the secrets that it finds in the store of secrets"),
		},
		Action: s.action(s.withClientAdvice(s.importServers)),
	}
}

func (s *session) importServers(c *cli.Context) error {
	options := importer.Options{ConfigPath: s.configPath, File: c.Args().First(), DryRun: c.Bool("dry-run")}
	if c.Bool("store-secrets") {
		options.Store = s.state
	}
	if options.File == "-" {
		snippet, err := s.readSnippet()
		if err != nil {
			return err
		}
		options.File, options.Snippet = "", &snippet
	}
	report, err := importer.Import(c.Context, options)
	if err != nil {
		return err
	}
	return s.printReport(c, report)
}

// readSnippet reads stdin to its end.
func (s *session) readSnippet() (string, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		s.stderr.Println("Paste the snippet. Then press Enter and Ctrl-D, or on Windows Enter, Ctrl-Z and Enter.")
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, importer.MaxInputBytes+1))
	if len(data) > importer.MaxInputBytes {
		return "", fault.New(fault.TooLarge, "the snippet is over %d MiB. Give only the part that has the servers.", importer.MaxInputBytes>>20)
	}
	return jsonc.Decode(data), err
}

func (s *session) printReport(c *cli.Context, report *importer.Report) error {
	switch {
	case c.Bool("json"):
		return s.printJSON(report)
	case len(report.Files) == 0:
		s.stdout.Println("There are no servers in these places. If yours are elsewhere, name the file.\n  ", strings.Join(report.Searched, "\n  "))
		return nil
	}
	for _, file := range report.Files {
		s.printImported(file, report.Servers)
	}
	s.printSecrets(report.Secrets)
	printVariables(s.stdout, report.Variables)
	switch {
	case c.Bool("dry-run"):
		s.stdout.Println("This was a dry run: nothing was written.")
	case slices.ContainsFunc(report.Servers, wasAdded):
		s.stdout.Println("Saved ", s.configPath, ". Try the servers: ", s.command("doctor"))
	default:
		s.stdout.Println("There was nothing to add.")
	}
	return nil
}

func wasAdded(server importer.Server) bool {
	return server.Outcome == importer.Added || server.Outcome == importer.AddedDisabled
}

func (s *session) printImported(file importer.File, servers []importer.Server) {
	s.stdout.Println(terminal.Bold(strings.TrimSpace(file.Client + " " + file.Path)))
	if file.Problem != "" {
		s.stdout.Println("  ", terminal.Red("not read:"), " ", terminal.Plain(file.Problem))
	}
	if file.Note != "" {
		s.stdout.Println("  ", terminal.Dim(file.Note))
	}
	for _, server := range servers {
		if server.File != file.Path {
			continue
		}
		paint := terminal.Yellow
		if server.Outcome == importer.Added {
			paint = terminal.Green
		}
		s.stdout.Println("  ", paint(fmt.Sprintf("%-16s", server.Outcome)), terminal.Plain(server.Name))
		for _, note := range server.Notes {
			s.stdout.Println(strings.Repeat(" ", 20), terminal.Plain(note))
		}
	}
	s.stdout.Println()
}

func (s *session) printSecrets(secrets []importer.Variable) {
	if len(secrets) == 0 {
		return
	}
	s.stdout.Println(terminal.Bold("Stored secrets:"))
	for _, secret := range secrets {
		if secret.IsPlaceholder {
			s.stdout.Println("  ", terminal.Plain(secret.Name+" needs "+secret.Source+". Run: "+s.command("secret", "set", secret.Name)))
		} else {
			s.stdout.Println("  ", terminal.Plain(secret.Name+" takes "+secret.Source))
		}
	}
	s.stdout.Println()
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
