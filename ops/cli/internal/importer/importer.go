// Package importer copies servers from the config files of other MCP clients into ours. It only reads their files,
// never reports the value of a secret, and writes one only to the store of secrets.
package importer

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/cli/internal/edit"
)

// maxServers bounds the work of one import, which parses our file again for each server.
const maxServers = 1000

// Options say what to import, and where to. With neither File nor Snippet, each client's usual places are read.
type Options struct {
	ConfigPath string  // our config file
	File       string  // the file to import
	Snippet    *string // the text to import
	DryRun     bool    // report the same, and write nothing
	// Store is the state folder whose store takes the secrets that are found. Without it they become variables to set.
	Store state.Dir

	// These serve the add command.
	Name    string            // the name for the server, if there is only one
	Replace bool              // replace the entries that have the same names
	Adjust  func(*edit.Entry) // changes each entry just before it is added; may be nil
}

// A Report says what an import did. Names and paths in it come from other programs' files, and may hold anything.
type Report struct {
	Files     []File     `json:"files"`     // those that exist and have servers or a problem
	Searched  []string   `json:"searched"`  // every path that was tried, to show when Files is empty
	Servers   []Server   `json:"servers"`   // in the order found
	Variables []Variable `json:"variables"` // what the added servers need in the environment
	Secrets   []Variable `json:"secrets"`   // what they need in the store; all are put there but placeholders
}

// A File is another client's config file, or a snippet.
type File struct {
	Client  string `json:"client,omitempty"`  // such as "Claude Code"; empty if that cannot be told
	Path    string `json:"path"`              // "the snippet" for one
	Problem string `json:"problem,omitempty"` // why it was not read
	Note    string `json:"note,omitempty"`    // what may be missing from all its servers
}

// An Outcome is what became of a server.
type Outcome string

// The outcomes.
const (
	Added         Outcome = "added"
	AddedDisabled Outcome = "added disabled" // it was off, or has a restriction that could not be carried over
	Kept          Outcome = "kept"           // our file has this name already, and that entry is untouched
	Skipped       Outcome = "skipped"        // it cannot be expressed in our file
)

// A Server is an entry that was found.
type Server struct {
	Name    string   `json:"name"` // in our file
	Client  string   `json:"client,omitempty"`
	File    string   `json:"file"`
	Outcome Outcome  `json:"outcome"`
	Notes   []string `json:"notes,omitempty"` // sentences: why it is off, skipped or renamed, and what was left out
}

// A Variable is an environment variable, or a stored secret, that an added server refers to.
type Variable struct {
	Name    string   `json:"name"`
	Servers []string `json:"servers"`
	// Source tells the user what to set it to, such as "the value at mcpServers.github.env.TOKEN in /home/me/.cursor/mcp.json".
	Source string `json:"source"`
	IsSet  bool   `json:"isSet"` // this process has it already; a Worker may not
	// IsPlaceholder says that the source has only text such as YOUR_API_KEY, and the user must supply the value.
	IsPlaceholder bool `json:"isPlaceholder,omitempty"`
}

// Import adds the servers that it finds to our config file, all in one write. Its error is a *fault.Error: for our own
// file, or for a named file or snippet that is unreadable or has no servers. Finding nothing at the usual places is no error.
func Import(ctx context.Context, options Options) (*Report, error) {
	report := &Report{Files: []File{}, Searched: []string{}, Servers: []Server{}, Variables: []Variable{}, Secrets: []Variable{}}
	found, err := report.collect(options)
	if err != nil {
		return nil, err
	}
	if len(found) > maxServers {
		return nil, fault.New(fault.TooLarge, "there are %d servers, and one import takes %d at most. Import them in parts.", len(found), maxServers)
	}
	update := edit.Update
	if options.DryRun || len(found) == 0 {
		update = edit.DryRun
	}
	err = update(ctx, options.ConfigPath, func(document *edit.Document) error {
		return report.merge(document, found, options)
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}

// collect reads the sources, and lists them in the report.
func (r *Report) collect(options Options) ([]*candidate, error) {
	var from source
	var root *jsonc.Node
	var err error
	switch {
	case options.Snippet != nil:
		from = source{client: unknownClient, account: ownAccount()}
		root, err = parseTree("", *options.Snippet)
	case options.File != "":
		from = sourceAt(paths.Absolute(options.File))
		r.Searched = append(r.Searched, from.path)
		root, err = readTree(from.path)
	default:
		return r.collectUsual(), nil
	}
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "cannot import %s: %s.", from.label(), strings.TrimSuffix(err.Error(), "."))
	}
	found := r.addSource(from, root)
	switch advice := manifestAdvice(root); {
	case len(found) == 0 && advice != "":
		return nil, fault.New(fault.InvalidRequest, "cannot import %s. %s", from.label(), advice)
	case len(found) == 0:
		return nil, fault.New(fault.InvalidRequest,
			`%s has no servers. They stand under "mcpServers", "servers", "mcp" or [mcp_servers], each with a "command" or a "url".`, from.label())
	case len(found) == 1 && options.Name != "":
		found[0].name = options.Name
	case found[0].name == "" && found[0].node == root:
		return nil, fault.New(fault.InvalidRequest, `%s has a server without a name. Write it as {"NAME": {…}}, or use add NAME -.`, from.label())
	}
	return found, nil
}

func (r *Report) collectUsual() (found []*candidate) {
	for _, from := range usualSources(paths.Absolute(".")) {
		r.Searched = append(r.Searched, from.path)
		if root, err := readTree(from.path); err == nil {
			found = append(found, r.addSource(from, root)...)
		} else if !isMissing(err) {
			r.Files = append(r.Files, File{Client: from.client.name, Path: from.path, Problem: err.Error()})
		}
	}
	return found
}

// addSource returns a source's servers, and lists it in the report if it has any.
func (r *Report) addSource(from source, root *jsonc.Node) []*candidate {
	found := findCandidates(from, root)
	if len(found) == 0 {
		return nil
	}
	client := found[0].client // the content may have told more than the path
	file := File{Client: client.name, Path: from.label()}
	if client.hidesSwitches {
		file.Note = "Servers and tools that you switched off inside " + client.name + " may not show in this file. Switch them off again here."
	}
	r.Files = append(r.Files, file)
	return found
}

// merge adds the candidates to our file, and reports on each. It stores their secrets before the file refers to them.
func (r *Report) merge(document *edit.Document, found []*candidate, options Options) error {
	found = mergeCopies(found)
	names := newNamespaces(document.Text(), found, options.Store)
	before, added := *document, map[string]bool{}
	for _, c := range found {
		server := Server{Name: c.name, Client: c.client.name, File: c.label(), Outcome: Kept}
		if !before.Has(c.name) || options.Replace {
			if added[c.name] {
				server.Name = c.numberedName(document, found)
			}
			server.Outcome = c.addTo(document, server.Name, &names, options.Adjust)
			server.Notes = c.notes
			added[server.Name] = server.Outcome != Skipped
		}
		r.Servers = append(r.Servers, server)
	}
	r.Variables, r.Secrets = append(r.Variables, names.variables.list...), append(r.Secrets, names.stored.list...)
	for _, secret := range r.Secrets {
		if options.DryRun || secret.IsPlaceholder || secret.IsSet {
			continue
		}
		if err := secrets.Set(options.Store, secret.Name, names.stored.contents[secret.Name]); err != nil {
			return fault.New(fault.ConfigInvalid, "%v. Correct that, and try again.", err)
		}
	}
	return nil
}

// numberedName returns a free name for a server whose own was just given to a different one.
func (c *candidate) numberedName(document *edit.Document, found []*candidate) string {
	c.note("It was renamed, because a different server is called %q too.", c.name)
	for i := 2; ; i++ {
		name := fmt.Sprintf("%s-%d", c.name, i)
		if !document.Has(name) && !slices.ContainsFunc(found, func(other *candidate) bool { return other.name == name }) {
			return name
		}
	}
}

// DroppedKeysNote tells the user which keys went with an entry that was replaced.
func DroppedKeysNote(keys []string) string {
	return "The entry that it replaced also had these keys, which are gone: " + strings.Join(keys, ", ") + "."
}

func (c *candidate) addTo(document *edit.Document, name string, names *namespaces, adjust func(*edit.Entry)) Outcome {
	if c.skipReason != "" {
		c.notes = []string{c.skipReason}
		return Skipped
	}
	s := &scrubber{candidate: c, server: name, namespaces: names.clone()} // a skipped server must leave no variables behind
	entry := s.scrubbed()
	if adjust != nil {
		adjust(&entry)
	}
	dropped, err := document.Replace(name, entry)
	if err != nil {
		c.notes = []string{fault.From(err).Message}
		return Skipped
	}
	if len(dropped) > 0 {
		c.note("%s", DroppedKeysNote(dropped))
	}
	*names = s.namespaces
	if entry.Enabled != nil {
		return AddedDisabled
	}
	return Added
}

// mergeCopies makes one candidate, with the restrictions of all, of the copies of a server that several files launch
// alike. An entry without a command or an address is how a project changes one of the user's servers in Codex and opencode.
func mergeCopies(found []*candidate) (merged []*candidate) {
	isPartial := func(c *candidate) bool { return c.entry.Command == "" && c.entry.URL == "" }
	original := map[*candidate]*candidate{}
	for _, c := range found {
		i := slices.IndexFunc(found, func(other *candidate) bool {
			if isPartial(c) {
				return other.name == c.name && other.client == c.client && !isPartial(other)
			}
			return other.name == c.name && other.skipReason == c.skipReason && reflect.DeepEqual(other.launch(), c.launch())
		})
		if i < 0 {
			c.skipReason = cmp.Or(c.skipReason, manifestAdvice(c.node),
				`It has neither "command" nor "url". It may only change a server that another file, or an extension, defines.`)
		}
		if i < 0 || found[i] == c {
			merged = append(merged, c)
			continue
		}
		first := cmp.Or(original[found[i]], found[i])
		original[c] = first
		first.addRestrictionsOf(c)
		if isPartial(c) {
			first.note("%s changes it for one project. Only the restrictions there were carried over.", c.label())
			continue
		}
		first.note("It is the same in %s.", c.label())
		first.entry.TimeoutMs = max(first.entry.TimeoutMs, c.entry.TimeoutMs)
		first.entry.Description = cmp.Or(first.entry.Description, c.entry.Description)
		if c.entry.Enabled == nil { // otherwise addRestrictionsOf has quoted them
			first.notes = appendNew(first.notes, c.notes...)
		}
	}
	return merged
}

// launch returns the entry without the keys in which copies of one server may differ.
func (c *candidate) launch() edit.Entry {
	e := c.entry
	e.Enabled, e.IncludeTools, e.ExcludeTools, e.Confirm, e.TimeoutMs, e.Description = nil, nil, nil, nil, 0, ""
	return e
}
