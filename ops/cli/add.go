package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/cli/internal/edit"
	"queqiao-mcp/ops/cli/internal/importer"
	"queqiao-mcp/ops/cli/internal/terminal"
)

func (s *session) addCommand() *cli.Command {
	return &cli.Command{
		Name: "add", ArgsUsage: "NAME [URL|COMMAND...]", Category: categorySetUp,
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
		Action: s.action(s.withClientAdvice(s.add)),
	}
}

func (s *session) add(c *cli.Context) error {
	name, target := c.Args().First(), c.Args().Tail()
	applySettings, err := s.entrySettings(c)
	switch {
	case err != nil:
		return err
	case importer.IsSnippet(name): // it brings its own names
		return s.addSnippet(c, "", c.Args().Slice(), applySettings)
	case len(target) == 0:
		return usageErrorf("URL|COMMAND is missing.")
	case target[0] == "-" || importer.IsSnippet(target[0]):
		return s.addSnippet(c, name, target, applySettings)
	}

	var entry edit.Entry
	applySettings(&entry)
	if err := s.setTarget(&entry, target); err != nil {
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
	dropped, err := s.saveEntry(c, name, entry)
	if err != nil {
		return err
	}
	if len(dropped) > 0 {
		s.warn(importer.DroppedKeysNote(dropped))
	}
	hasSecret, hasPlaceholder := importer.Inspect(entry)
	if hasPlaceholder {
		s.warn("This seems to hold a placeholder, such as YOUR_API_KEY. Add it again with --force and your own value; " +
			"store a secret with secret set NAME, and write '${secret:NAME}'.")
	}
	if hasSecret {
		s.warn("This seems to hold a secret, which is now in " + s.configPath + ". Store it with secret set NAME, and write ${secret:NAME} there instead.")
	}
	return s.reportAdded(c, name, notes)
}

var bareAddress = regexp.MustCompile(`^([\w.-]{2,}:\d+(/|$)|localhost/)`)

// setTarget gives the entry its URL, or its command and arguments.
func (s *session) setTarget(entry *edit.Entry, target []string) error {
	seemsRemote := len(entry.Headers)+len(entry.OAuth) > 0 || entry.Transport != "" && entry.Transport != config.Stdio
	isURL := strings.Contains(target[0], "://") || strings.HasPrefix(target[0], "${") && seemsRemote
	switch {
	case bareAddress.MatchString(target[0]):
		return usageErrorf("An address starts with http:// or https://.")
	case strings.HasPrefix(target[0], "-"):
		return usageErrorf("The command would be %q. Give the server's name before --, and the whole command after it.", target[0])
	case isURL && len(target) > 1:
		return usageErrorf("Nothing may follow a URL. Put a value that has spaces in quotes.")
	case isURL:
		entry.URL = target[0]
	case slices.ContainsFunc(s.line.flags, func(use flagUse) bool { return use.after > 1 }):
		return usageErrorf("A flag follows the command, and could be meant for it or for add. Put add's flags first, then --, then the command.")
	default:
		entry.Command, entry.Args = target[0], target[1:]
	}
	return nil
}

// namesPathFromHere reports whether a program's entry has a path that is meant to start at the current folder.
func namesPathFromHere(entry edit.Entry) bool {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil && !filepath.IsAbs(path)
	}
	isMeant := func(path string) bool { return exists(path) || importer.StartsAtCurrentFolder(path) }
	return entry.Command != "" && (slices.ContainsFunc(entry.Args, exists) || slices.ContainsFunc(importer.RelativePaths(entry), isMeant))
}

// saveEntry returns the keys that --force dropped.
func (s *session) saveEntry(c *cli.Context, name string, entry edit.Entry) (dropped []string, err error) {
	if c.Bool("force") {
		dropped, err = edit.Replace(c.Context, s.configPath, name, entry)
	} else {
		err = edit.Add(c.Context, s.configPath, name, entry)
	}
	if fault.Is(err, fault.ConfigInvalid) && (len(entry.Env)+len(entry.Headers) > 0 || c.IsSet("client-secret")) { // its cure is for the file
		return nil, fault.New(fault.ConfigInvalid,
			"%s\nWith add, refer to a variable as --env NAME, --header 'Authorization: Bearer ${NAME}' or --client-secret '${NAME}', "+
				"and to a stored secret as '${secret:NAME}'.",
			fault.From(err).Message)
	}
	return dropped, err
}

func (s *session) reportAdded(c *cli.Context, name string, notes []string) error {
	for _, note := range notes {
		s.stderr.Println(terminal.Plain(note))
	}
	defer s.stderr.Println(terminal.Dim("Try it: " + s.command("doctor", name)))
	return s.done(c, editAnswer{name, "added", s.configPath}, "Added %s to %s.", name, s.configPath)
}

// addSnippet imports the snippet that stands where a command belongs. If it has one server, that gets the name.
func (s *session) addSnippet(c *cli.Context, name string, words []string, applySettings func(*edit.Entry)) (err error) {
	snippet := words[0]
	switch {
	case len(words) > 1 || snippet != "-" && !strings.ContainsAny(snippet, `"'`):
		return usageErrorf("This looks like JSON that the shell has split, or stripped of its double quotes. " +
			"Put it in single quotes, or write - in its place and give it on stdin.")
	case snippet == "-":
		if snippet, err = s.readSnippet(); err != nil {
			return err
		}
	}
	report, err := importer.Import(c.Context, importer.Options{
		ConfigPath: s.configPath, Snippet: &snippet, Name: name, Replace: c.Bool("force"), Adjust: applySettings,
	})
	if err != nil {
		return err
	}
	if len(report.Servers) > 1 {
		if name != "" {
			s.warn("The snippet has several servers, so they keep their own names.")
		}
		if err := s.printReport(c, report); err != nil || slices.ContainsFunc(report.Servers, wasAdded) {
			return err
		}
		return exitFailed
	}
	server := report.Servers[0]
	if server.Outcome == importer.Kept {
		return edit.NameTaken(s.configPath, server.Name)
	}
	if server.Outcome == importer.Skipped {
		return fault.New(fault.ConfigInvalid, "%s", strings.Join(server.Notes, " "))
	}
	printVariables(s.stderr, report.Variables)
	return s.reportAdded(c, server.Name, server.Notes)
}
