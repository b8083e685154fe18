package setup

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/edit"
)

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
