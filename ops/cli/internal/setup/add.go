package setup

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/lazy"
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
		Flags:  addFlags(),
		Action: func(c *cli.Context) error { return add(c, env) },
	}
}

func add(c *cli.Context, env *cmdutil.Env) error {
	applyFlags, err := entrySettings(c, env.Timeout)
	if err != nil {
		return err
	}
	ui, name, target := env.UI, c.Args().First(), c.Args().Tail()
	options := importer.Options{ConfigPath: ui.ConfigPath, Name: name, Replace: c.Bool("force"), Adjust: applyFlags}
	switch {
	case importer.IsSnippet(name): // it brings its own names
		options.Name = ""
		return addSnippet(c.Context, ui, c.Args().Slice(), options)
	case len(target) == 0:
		return cmdutil.UsageErrorf("URL|COMMAND is missing.")
	case target[0] == "-" || importer.IsSnippet(target[0]):
		return addSnippet(c.Context, ui, target, options)
	}

	var entry edit.Entry
	applyFlags(&entry)
	if err := setTarget(&entry, target, env.OperandsBeforeLastFlag > 1); err != nil {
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
	dropped, err := saveEntry(c.Context, ui.ConfigPath, name, entry, c.Bool("force"))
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
	return reportAdded(ui, name, notes)
}

var bareAddress = lazy.Regexp(`^([\w.-]{2,}:\d+(/|$)|localhost/)`)

// setTarget gives the entry its URL, or its command and arguments. hasLateFlag says that a flag follows the first word.
func setTarget(entry *edit.Entry, target []string, hasLateFlag bool) error {
	seemsRemote := len(entry.Headers)+len(entry.OAuth) > 0 || entry.Transport != "" && entry.Transport != config.Stdio
	isURL := strings.Contains(target[0], "://") || strings.HasPrefix(target[0], "${") && seemsRemote
	switch {
	case bareAddress().MatchString(target[0]):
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
func saveEntry(ctx context.Context, configPath, name string, entry edit.Entry, force bool) (dropped []string, err error) {
	err = edit.Update(ctx, configPath, func(d *edit.Document) error {
		if !force {
			return d.Add(name, entry)
		}
		dropped, err = d.Replace(name, entry)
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
func addSnippet(ctx context.Context, ui *cmdutil.UI, words []string, options importer.Options) (err error) {
	snippet := words[0]
	switch {
	case len(words) > 1 || snippet != "-" && !strings.ContainsAny(snippet, `"'`):
		return cmdutil.UsageErrorf("This looks like JSON that the shell has split, or stripped of its double quotes. " +
			"Put it in single quotes, or write - in its place and give it on stdin.")
	case snippet == "-":
		if snippet, err = readSnippet(ui); err != nil {
			return err
		}
	}
	options.Snippet = &snippet
	report, err := importer.Import(ctx, options)
	if err != nil {
		return err
	}
	if len(report.Servers) > 1 {
		if options.Name != "" {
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

func addFlags() []cli.Flag {
	return []cli.Flag{
		cmdutil.Switch("force", "Replace the entry that has this name", "f"),
		&cli.StringSliceFlag{Name: "env", Aliases: []string{"e"}, KeepSpace: true, Usage: "NAME[=VALUE]\tSet a variable for the command, or pass yours on (repeatable)"},
		&cli.StringFlag{Name: "cwd", Usage: "FOLDER\tRun the command there"},
		&cli.StringSliceFlag{Name: "header", Aliases: []string{"H"}, Usage: "'NAME: VALUE'\tSend a header to the URL (repeatable)"},
		&cli.StringFlag{Name: "transport", Aliases: []string{"t"}, Usage: "KIND\tstdio, streamable-http or sse, if it is not evident"},
		&cli.StringFlag{Name: "description", Usage: "TEXT\tSay what the server is for; search reads this"},

		cmdutil.Switch("elicitation", "Let the server ask the user questions"),
		&cli.StringSliceFlag{Name: "root", Aliases: []string{"roots"}, Usage: "FOLDER\tOffer the server this folder as a root (repeatable)"},
		cmdutil.Switch("per-workspace", "Give each Workspace its own process or connection"),
		cmdutil.Switch("read-only", "Offer only the tools that change nothing"),
		&cli.StringSliceFlag{Name: "read-only-for", Usage: "ID\tThe same, for this Workspace only (repeatable)"},
		&cli.StringSliceFlag{Name: "read-only-tool", Aliases: []string{"read-only-tools"}, Usage: "GLOB\tCount these tools as changing nothing (repeatable)"},
		cmdutil.Switch("confirm", "Hold a model's calls that may change something, until you approve them"),
		&cli.StringSliceFlag{Name: "confirm-tool", Aliases: []string{"confirm-tools"}, Usage: "GLOB\tThe same, for these tools only (repeatable)"},

		&cli.StringFlag{Name: "client-id", Usage: "ID\tLog in as this registered OAuth client"},
		&cli.StringFlag{Name: "client-secret", Usage: "'${NAME}'\tThe variable that holds that client's secret"},
		&cli.StringFlag{Name: "client-metadata-url", Usage: "URL\tLog in with this client metadata document"},
		&cli.StringFlag{Name: "grant", Usage: "KIND\tauthorization_code or client_credentials"},
		// Not --scope, which other clients' add commands have for something else.
		&cli.StringSliceFlag{Name: "oauth-scope", Usage: "SCOPE\tAsk for this scope (repeatable)"},
		&cli.IntFlag{Name: "callback-port", Usage: "PORT\tReceive the login on this port"},
		&cli.StringFlag{Name: "redirect-uri", Usage: "URL\tThe loopback address that is registered for the client"},
		&cli.StringFlag{Name: "issuer", Usage: "URL\tAccept metadata that names this issuer"},
		cmdutil.Switch("assume-pkce", "Log in although the issuer's metadata omits PKCE"),
	}
}

// oauthFlags maps each of add's OAuth flags to its key.
var oauthFlags = map[string]string{
	"client-id": "clientId", "client-secret": "clientSecret", "client-metadata-url": "clientMetadataUrl",
	"grant": "grant", "oauth-scope": "scopes", "callback-port": "callbackPort",
	"redirect-uri": "redirectUri", "issuer": "issuer", "assume-pkce": "assumePkce",
}

// entrySettings returns a function that writes what add's flags say into an entry, and leaves the rest of it alone.
// It is for the config's own checks to refuse flags that do not go together.
func entrySettings(c *cli.Context, timeout time.Duration) (func(*edit.Entry), error) {
	if timeout > 0 && (timeout < config.MinTimeout || timeout > config.MaxTimeout) {
		return nil, fault.New(fault.ConfigInvalid, "an entry's --timeout must be from %v to %v.", config.MinTimeout, config.MaxTimeout)
	}
	env, err := parseEnv(c.StringSlice("env"))
	if err != nil {
		return nil, err
	}
	headers, err := parseHeaders(c.StringSlice("header"))
	if err != nil {
		return nil, err
	}
	oauth := map[string]any{}
	for flag, key := range oauthFlags {
		if c.IsSet(flag) {
			oauth[key] = c.Value(flag)
		}
	}
	if c.IsSet("oauth-scope") {
		oauth["scopes"] = c.StringSlice("oauth-scope")
	}
	return func(e *edit.Entry) {
		e.Env, e.Headers, e.OAuth = merged(e.Env, env), merged(e.Headers, headers), merged(e.OAuth, oauth)
		e.Description = cmp.Or(c.String("description"), e.Description)
		e.Transport = cmp.Or(config.Transport(c.String("transport")), e.Transport)
		e.TimeoutMs = cmp.Or(int(timeout.Milliseconds()), e.TimeoutMs)
		e.Elicitation = e.Elicitation || c.Bool("elicitation")
		e.PerWorkspace = e.PerWorkspace || c.Bool("per-workspace")
		e.ReadOnlyTools = append(e.ReadOnlyTools, c.StringSlice("read-only-tool")...)
		if c.IsSet("cwd") {
			e.Cwd = typedFolder(c.String("cwd"))
		}
		for _, root := range c.StringSlice("root") {
			e.Roots = append(e.Roots, typedFolder(root))
		}
		if c.Bool("read-only") {
			e.ReadOnly = true
		} else if c.IsSet("read-only-for") {
			e.ReadOnly = c.StringSlice("read-only-for")
		}
		e.AddConfirm(c.Bool("confirm"), c.StringSlice("confirm-tool")...)
	}, nil
}

func merged(base, changes map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, base)
	maps.Copy(all, changes)
	return all
}

// typedFolder starts a relative path at the current folder, where the person typed it, because in the config it
// would start at the file's. A path that starts with ~ or a reference is left for the config to fill in.
func typedFolder(path string) string {
	if strings.HasPrefix(path, "${") || path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
		return path
	}
	here := strings.ReplaceAll(paths.Absolute("."), "${", "$${") // a folder's name is text
	return filepath.Clean(paths.From(here, path))
}

// parseEnv and parseHeaders do not quote values in their errors, since those may be secrets.
func parseEnv(words []string) (map[string]any, error) {
	env := map[string]any{}
	for _, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		if _, twice := env[name]; twice {
			return nil, cmdutil.UsageErrorf("--env %s is given twice.", name)
		}
		env[name] = value
		if !hasValue {
			env[name] = edit.Reference{Env: name}
		}
	}
	return env, nil
}

func parseHeaders(lines []string) (map[string]any, error) {
	headers := map[string]any{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found {
			return nil, cmdutil.UsageErrorf("--header takes 'Name: value', in quotes.")
		}
		name = strings.TrimSpace(name)
		if _, twice := headers[name]; twice {
			return nil, cmdutil.UsageErrorf("--header %s is given twice.", name)
		}
		headers[name] = strings.TrimSpace(value)
	}
	return headers, nil
}
