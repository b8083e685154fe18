package setup

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/edit"
	"queqiao-mcp/ops/cli/internal/importer"
	"queqiao-mcp/ops/cli/internal/terminal"
)

func addCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "add", ArgsUsage: "NAME [URL|COMMAND...]",
		Usage: "Add a server to the config",
		Description: "Put -- before a command, so that its flags are its own. Keep secrets out of the file: refer to\n" +
			"a variable with --env NAME or '${NAME}', or to a stored secret with '${secret:NAME}'. --timeout is stored as timeoutMs.\n" +
			"A JSON snippet in place of the command, or - for one on stdin, is imported.",
		UsageText: `add everything -- npx -y @modelcontextprotocol/server-everything
			add local --env API_TOKEN --env LOG_LEVEL=debug -- node server.js
			add browser --per-workspace --root . -- npx -y chrome-devtools-mcp
			add remote https://example.com/mcp
			add remote https://example.com/mcp --header 'Authorization: Bearer ${REMOTE_TOKEN}'`,
		Flags: addFlags(),
		Action: func(c *cli.Context) error {
			settings, err := entrySettings(c, env.Timeout)
			if err != nil {
				return err
			}
			return add(c.Context, env.UI, addOptions{
				name: c.Args().First(), target: c.Args().Tail(), settings: settings, force: c.Bool("force"), hasLateFlag: env.OperandsBeforeLastFlag > 1,
			})
		},
	}
}

type addOptions struct {
	name        string
	target      []string          // a URL, a command and its arguments, or a snippet
	settings    func(*edit.Entry) // applies the flags
	force       bool
	hasLateFlag bool // a flag follows the target's first word
}

func add(ctx context.Context, ui *cmdutil.UI, opts addOptions) error {
	switch {
	case importer.IsSnippet(opts.name): // it brings its own names
		opts.name, opts.target = "", append([]string{opts.name}, opts.target...)
		return addSnippet(ctx, ui, opts)
	case len(opts.target) == 0:
		return cmdutil.UsageErrorf("URL|COMMAND is missing.")
	case opts.target[0] == "-" || importer.IsSnippet(opts.target[0]):
		return addSnippet(ctx, ui, opts)
	}

	var entry edit.Entry
	opts.settings(&entry)
	if err := setTarget(&entry, opts.target, opts.hasLateFlag); err != nil {
		return err
	}
	notes := importer.RemoveShell(&entry)
	// A server runs in a folder of its own, but the person typed paths from here.
	if entry.Cwd != "" { // perhaps from a shell's cd
		entry.Cwd = typedFolder(entry.Cwd)
	} else if namesPathFromHere(entry) {
		entry.Cwd = typedFolder(".")
		notes = append(notes, "The command names a file in "+entry.Cwd+", so it will run there.")
	}
	dropped, err := saveEntry(ctx, ui.ConfigPath, opts, entry)
	if err != nil {
		return err
	}
	if len(dropped) > 0 {
		ui.Warn(importer.DroppedKeysNote(dropped))
	}
	hasSecret, hasPlaceholder := importer.Inspect(entry)
	if hasPlaceholder {
		ui.Warn("This seems to hold a placeholder, such as YOUR_API_KEY. Add it again with --force and your own value; " +
			"store a secret with secret set NAME, and write '${secret:NAME}'.")
	}
	if hasSecret {
		ui.Warn("This seems to hold a secret, which is now in " + ui.ConfigPath + ". Store it with secret set NAME, and write ${secret:NAME} there instead.")
	}
	return reportAdded(ui, opts.name, notes)
}

var bareAddress = regexp.MustCompile(`^([\w.-]{2,}:\d+(/|$)|localhost/)`)

// setTarget gives the entry its URL, or its command and arguments.
func setTarget(entry *edit.Entry, target []string, hasLateFlag bool) error {
	seemsRemote := len(entry.Headers)+len(entry.OAuth) > 0 || entry.Transport != "" && entry.Transport != config.Stdio
	isURL := strings.Contains(target[0], "://") || strings.HasPrefix(target[0], "${") && seemsRemote
	switch {
	case bareAddress.MatchString(target[0]):
		return cmdutil.UsageErrorf("An address starts with http:// or https://.")
	case strings.HasPrefix(target[0], "-"):
		return cmdutil.UsageErrorf("The command would be %q. Give the server's name before --, and the whole command after it.", target[0])
	case isURL && len(target) > 1:
		return cmdutil.UsageErrorf("Nothing may follow a URL. Put a value that has spaces in quotes.")
	case isURL:
		entry.URL = target[0]
	case hasLateFlag:
		return cmdutil.UsageErrorf("A flag follows the command, and could be meant for it or for add. Put add's flags first, then --, then the command.")
	default:
		entry.Command, entry.Args = target[0], target[1:]
	}
	return nil
}

// namesPathFromHere reports whether a program's entry has a path that is meant to start at the current folder.
func namesPathFromHere(entry edit.Entry) bool {
	exists := func(path string) bool { return !filepath.IsAbs(path) && paths.Exists(path) }
	isMeant := func(path string) bool { return exists(path) || importer.StartsAtCurrentFolder(path) }
	return entry.Command != "" && (slices.ContainsFunc(entry.Args, exists) || slices.ContainsFunc(importer.RelativePaths(entry), isMeant))
}

// saveEntry returns the keys that --force dropped.
func saveEntry(ctx context.Context, configPath string, opts addOptions, entry edit.Entry) (dropped []string, err error) {
	err = edit.Update(ctx, configPath, func(d *edit.Document) error {
		if !opts.force {
			return d.Add(opts.name, entry)
		}
		dropped, err = d.Replace(opts.name, entry)
		return err
	})
	if fault.Is(err, fault.ConfigInvalid) && (len(entry.Env)+len(entry.Headers) > 0 || entry.OAuth["clientSecret"] != nil) { // the error's advice is for someone who edits the file
		return nil, fault.New(fault.ConfigInvalid,
			"%s\nWith add, refer to a variable as --env NAME, --header 'Authorization: Bearer ${NAME}' or --client-secret '${NAME}', "+
				"and to a stored secret as '${secret:NAME}'.",
			fault.From(err).Message)
	}
	return dropped, err
}

func reportAdded(ui *cmdutil.UI, name string, notes []string) error {
	for _, note := range notes {
		ui.Err.Println(terminal.Plain(note))
	}
	defer ui.Err.Println(terminal.Dim("Try it: " + ui.Command("doctor", name)))
	return ui.Done(editAnswer{name, "added", ui.ConfigPath}, "Added %s to %s.", name, ui.ConfigPath)
}

// addSnippet imports the snippet that stands where a command belongs. If it has one server, that gets the name.
func addSnippet(ctx context.Context, ui *cmdutil.UI, opts addOptions) (err error) {
	snippet := opts.target[0]
	switch {
	case len(opts.target) > 1 || snippet != "-" && !strings.ContainsAny(snippet, `"'`):
		return cmdutil.UsageErrorf("This looks like JSON that the shell has split, or stripped of its double quotes. " +
			"Put it in single quotes, or write - in its place and give it on stdin.")
	case snippet == "-":
		if snippet, err = readSnippet(ui); err != nil {
			return err
		}
	}
	report, err := importer.Import(ctx, importer.Options{
		ConfigPath: ui.ConfigPath, Snippet: &snippet, Name: opts.name, Replace: opts.force, Adjust: opts.settings,
	})
	if err != nil {
		return err
	}
	if len(report.Servers) > 1 {
		if opts.name != "" {
			ui.Warn("The snippet has several servers, so they keep their own names.")
		}
		if err := printReport(ui, report, false); err != nil || slices.ContainsFunc(report.Servers, wasAdded) {
			return err
		}
		return cmdutil.ExitFailed
	}
	server := report.Servers[0]
	if server.Outcome == importer.Kept {
		return edit.NameTaken(ui.ConfigPath, server.Name)
	}
	if server.Outcome == importer.Skipped {
		return fault.New(fault.ConfigInvalid, "%s", strings.Join(server.Notes, " "))
	}
	printVariables(ui.Err, report.Variables)
	return reportAdded(ui, server.Name, server.Notes)
}
