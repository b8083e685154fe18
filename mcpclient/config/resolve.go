package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

// A Launch is all that it takes to start or reach a server, secrets included.
type Launch struct {
	Transport Transport

	Command string // a bare name, or an absolute path
	Args    []string
	Dir     string // absolute; the config's folder if the entry has no cwd
	Env     map[string]string

	URL     string // a user and password in it have become an Authorization header
	Headers map[string]string
	OAuth   *OAuth // nil without an oauth key

	Elicitation bool
	Roots       []string // absolute folders; nil without a roots key

	Secrets []redact.Secret // that went into the fields above
}

// Resolve reads the variables, secrets and files that the entry refers to, now. workspaceRoot is what ${workspaceFolder}
// stands for, or "" if that is not known. The error is a *fault.Error.
func (s *Server) Resolve(workspaceRoot string) (*Launch, error) {
	if s.Err != nil {
		return nil, s.Err
	}
	if err := s.CheckWorkspaceRoot(workspaceRoot); err != nil {
		return nil, err
	}
	r := &resolver{recipe: s.recipe, server: s.Name, workspaceRoot: workspaceRoot}
	launch := &Launch{Transport: s.Transport, Elicitation: s.Elicitation, Roots: r.roots()}
	if s.Transport == Stdio {
		r.stdio(launch)
	} else {
		r.http(launch)
	}
	if err := r.failure(); err != nil {
		return nil, err
	}
	launch.Secrets = r.secrets
	return launch, nil
}

// Secrets returns the secrets that the entry has now, even if it cannot be launched, and the files that it refers to.
func (s *Server) Secrets() (_ []redact.Secret, files []string) {
	r := &resolver{recipe: s.recipe, server: s.Name}
	r.args()
	r.each(r.Env, r.withHome)
	r.each(r.Headers, r.withHome)
	if r.URL != nil {
		r.http(&Launch{})
	}
	if r.OAuth != nil {
		r.oauth()
	}
	return r.secrets, r.files
}

// UsesWorkspaceFolder reports whether the entry holds ${workspaceFolder}.
func (s *Server) UsesWorkspaceFolder() bool { return s.recipe.needsWorkspaceRoot }

// CheckWorkspaceRoot fails if the entry needs a Workspace's root and root is not one.
func (s *Server) CheckWorkspaceRoot(root string) *fault.Error {
	if !s.UsesWorkspaceFolder() || filepath.IsAbs(root) {
		return nil
	}
	return fault.New(fault.ConfigInvalid, "the server %q uses ${workspaceFolder}, but this host does not tell the Workspace's root. "+
		`Its owner can write the folder's path in its place, in one entry for each Workspace with "workspaces" set.`, s.Name)
}

// A resolver fills in one recipe. It carries on after a mistake, so as to name every unset variable at once.
type resolver struct {
	recipe
	server, workspaceRoot string

	secrets []redact.Secret
	files   []string // of secrets
	err     *fault.Error

	unset      []string
	firstUnset *value
}

func (r *resolver) fail(v *value, format string, args ...any) {
	if r.err == nil {
		r.err = v.place.mistake(format, args...)
	}
}

// failure returns the error to report, or nil. Unset variables come first, since they cause other mistakes.
func (r *resolver) failure() *fault.Error {
	const restart = "then restart the Worker from a new terminal: a running one does not see a new variable."
	switch len(r.unset) {
	case 0:
		return r.err
	case 1:
		return r.firstUnset.place.mistake("the environment variable %s is not set. Set it, "+restart, r.unset[0])
	}
	return r.firstUnset.place.mistake("the environment variables %s are not set. Set them, "+restart, strings.Join(r.unset, ", "))
}

// hide adds to the launch's secrets.
func (r *resolver) hide(found ...redact.Secret) {
	for _, secret := range found {
		secret.Server = r.server
		r.secrets = append(r.secrets, secret)
	}
}

// text resolves a value, and notes the secrets in it.
func (r *resolver) text(v *value) string {
	if v.InFile {
		return v.Prefix + r.file(v)
	}
	text, name := v.Prefix+r.expand(v), v.place.node.Key
	// A short value that is written out is a setting, as in "USE_TOKEN": true.
	if IsCredentialName(name) && len(text) >= redact.MinResultBytes || !v.Verbatim && isKey(name, text) {
		r.hide(Credentials(name, text)...)
	}
	if name == "" || v == r.URL {
		name = VariableName(r.server, "password")
	}
	r.hide(credentialsWithin(name, text)...)
	return text
}

// public resolves a value that is known to be no secret.
func (r *resolver) public(v *value) string {
	before := r.secrets
	defer func() { r.secrets = before }()
	return r.text(v)
}

// path resolves a value's parts as a path. Explorer's "Copy as path" puts quotes around one.
func (r *resolver) path(v *value) string {
	text := r.public(&value{Parts: v.Parts, place: v.place})
	if inside := strings.Trim(text, `" `); !strings.Contains(inside, `"`) && !v.hasWorkspaceFolder() {
		text = inside
	}
	return r.withHome(v, text)
}

// roots resolves the roots key. A relative root starts at the config file's folder.
func (r *resolver) roots() []string {
	if r.Roots == nil {
		return nil
	}
	roots := make([]string, len(r.Roots))
	for i, v := range r.Roots {
		path := r.path(v)
		if path == "" {
			r.fail(v, "with its references filled in, this root is empty. Name a folder, or remove it.")
		}
		roots[i] = filepath.Clean(paths.From(r.folder, path))
	}
	return roots
}

// withHome expands a leading ~ in a resolved value, unless it came from a variable or the value is verbatim.
func (r *resolver) withHome(v *value, text string) string {
	if v.Verbatim || len(v.Parts) == 0 || v.Parts[0].Variable != "" && !v.Parts[0].Optional {
		return text
	}
	text, err := paths.ExpandHome(text)
	if err != nil {
		r.fail(v, "~ cannot be expanded: %v. Write the whole path.", err)
	}
	return text
}

// each resolves named values in the order of their names, and passes each text through finish.
func (r *resolver) each(values map[string]*value, finish func(*value, string) string) map[string]string {
	texts := make(map[string]string, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if v := values[name]; !v.OmitIfUnset || os.Getenv(v.Parts[0].Variable) != "" {
			texts[name] = finish(v, r.text(v))
		}
	}
	return texts
}

// expand joins a value's parts, with each variable filled in, and notes those that are secrets.
func (r *resolver) expand(v *value) string {
	var text strings.Builder
	for i, part := range v.Parts {
		if part.IsWorkspaceFolder {
			text.WriteString(r.workspaceRoot)
			continue
		}
		content := r.lookUp(v, part)
		if content == "" {
			if part.Variable != "" && !part.Optional && !part.IsStored {
				r.requireSet(v, part.Variable)
			}
			text.WriteString(part.Text)
			continue
		}
		switch {
		case !part.IsStored && isOrdinaryVariable(part.Variable): // as in "A_TOKEN": "${HOME}/token.json"
		case part.IsStored || IsCredentialName(v.place.node.Key) || IsCredentialName(part.Variable) || isKey(part.Variable, content):
			r.hide(Credentials(part.Variable, content)...)
		case isPrivate(part.Variable, content):
			r.hide(privateValues(content)...)
		}
		if v == r.URL {
			content = escapeInURL(v, i, content)
		}
		text.WriteString(content)
	}
	return text.String()
}

// lookUp returns the content of a variable or of a stored secret.
func (r *resolver) lookUp(v *value, p part) string {
	if !p.IsStored {
		return os.Getenv(p.Variable)
	}
	dir, err := state.Default()
	if err != nil {
		r.fail(v, "%v.", err)
		return ""
	}
	content, err := secrets.Get(dir, p.Variable)
	switch {
	case errors.Is(err, secrets.ErrNotStored) && looksLikeToken(p.Variable):
		r.fail(v, "no stored secret has this name, which looks like a secret itself. Write a name here, and run: %s", hint.Command("", "secret", "set", "NAME"))
	case err != nil:
		r.fail(v, "cannot use the secret %s: %v. To store it, run: %s", p.Variable, err, hint.Command("", "secret", "set", p.Variable))
	}
	return content
}

// requireSet records the mistake of a required variable that has no content. Being set but empty is allowed, except
// for a credential.
func (r *resolver) requireSet(v *value, name string) {
	switch _, set := os.LookupEnv(name); {
	case !set && looksLikeToken(name):
		r.fail(v, "no variable has this name, which looks like a secret itself. Put the secret in a variable, and write that variable's name here.")
	case !set && r.Env[name] != nil && slices.Contains(r.Args, v):
		r.fail(v, `the environment variable %s is not set, and the entry's own "env" does not fill in references. `+
			`If the server expands it by itself, write $${%[1]s}; otherwise set it and restart the Worker from a new terminal.`, name)
	case !set && !slices.Contains(r.unset, name):
		r.unset, r.firstUnset = append(r.unset, name), cmp.Or(r.firstUnset, v)
	case set && IsCredentialName(v.place.node.Key):
		r.fail(v, "the environment variable %s is empty. Give it the secret and restart the Worker from a new terminal, or write ${%s:-} to allow that.", name, name)
	}
}

// file returns the content of the file that a value names, which is always a secret.
func (r *resolver) file(v *value) string {
	path := paths.From(r.folder, r.path(v))
	if dir, err := state.Default(); err == nil && secrets.Holds(dir, path) {
		r.fail(v, `the files of the store of secrets cannot be referred to. Write {"secret": "NAME"}.`)
		return ""
	}
	data, err := jsonc.ReadFile(path, MaxFileBytes)
	content := strings.TrimSpace(jsonc.Decode(data))
	switch {
	case err != nil:
		r.fail(v, "cannot read %s: %v. Save the secret in that file, or correct the path.", path, err)
	case content == "":
		r.fail(v, "%s is empty. Save the secret in it.", path)
	case !utf8.ValidString(content) || strings.ContainsRune(content, 0):
		r.fail(v, "%s is not UTF-8 text. Save it as UTF-8.", path)
	}
	r.files = append(r.files, path)
	r.hide(Credentials(cmp.Or(v.place.node.Key, filepath.Base(path)), content)...)
	return content
}
