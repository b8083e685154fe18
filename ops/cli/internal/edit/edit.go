// Package edit changes the config file in place, and keeps its comments, order and layout.
// Its errors are *fault.Error.
package edit

import (
	"slices"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/suggest"
)

// A Document is the text of a config file that is valid JSON. Changes stay in memory until Update saves them.
type Document struct {
	text   string
	root   *jsonc.Node // nil if the text holds no value yet
	config *config.Config
	// mistake is the first one in a top-level key. While there is one, config has no servers.
	mistake *fault.Error
}

// newDocument fails for a text that no edit may touch: one that is not a JSON object, or has a newer format.
func newDocument(path, text string) (*Document, error) {
	root, err := jsonc.Parse(text)
	config.Respell(root)
	parsed, mistake := config.Parse(path, text)
	if mistake != nil {
		if err != nil || root.Kind != jsonc.Object || isNewer(root.Get("version")) {
			return nil, mistake
		}
		parsed, _ = config.Parse(path, "")
	}
	return &Document{text: text, root: root, config: parsed, mistake: mistake}, nil
}

func isNewer(version *jsonc.Node) bool {
	if version == nil {
		return false
	}
	number, _ := strconv.ParseFloat(version.Text, 64)
	return number > config.Version
}

// Text returns the file's text, as changed so far.
func (d *Document) Text() string { return d.text }

// Has reports whether there is an entry with this name.
func (d *Document) Has(name string) bool { return d.config.Server(name) != nil }

// Add appends a server. It refuses a name that is taken, and an entry that the file could not hold, such as one with
// a literal secret.
func (d *Document) Add(name string, entry Entry) error {
	if d.Has(name) {
		return NameTaken(d.config.Path, name)
	}
	value, err := entry.validate(name)
	switch blocks := d.serverBlocks(); {
	case err != nil:
	case len(blocks) == 0:
		err = d.set([]string{"servers"}, struct{}{})
	case blocks[0].Kind == jsonc.Null:
		err = d.apply(replace(blocks[0], "{}"))
	}
	if err != nil {
		return err
	}
	return d.apply(d.insert(d.serverBlocks()[0], name, value)...)
}

// Replace is like Add, but overwrites an entry that has the name. It returns the keys that only the old entry had.
func (d *Document) Replace(name string, entry Entry) (dropped []string, _ error) {
	if !d.Has(name) {
		return nil, d.Add(name, entry)
	}
	value, err := entry.validate(name)
	if err != nil {
		return nil, err
	}
	for _, member := range d.entries(name)[0].Members() {
		if value.Get(member.Key) == nil {
			dropped = append(dropped, member.Key)
		}
	}
	if err := d.cutAll(func() []*jsonc.Node { return d.entries(name)[1:] }); err != nil { // it may be defined twice
		return nil, err
	}
	return dropped, d.apply(d.replaceIndented(d.entries(name)[0], value))
}

// Remove deletes a server's entry, even a wrong one. Comments around the entry stay.
func (d *Document) Remove(name string) error {
	if !d.Has(name) {
		return d.notFound(name)
	}
	return d.unset([]string{"servers", name})
}

// SetEnabled turns a server on or off, with whichever of "enabled" and "disabled" its entry uses.
func (d *Document) SetEnabled(name string, enabled bool) error {
	if !d.Has(name) {
		return d.notFound(name)
	}
	var splices []splice
	for _, entry := range d.entries(name) {
		if entry.Kind != jsonc.Object {
			return d.config.Server(name).Err
		}
		splices = append(splices, d.switchEntry(entry, enabled)...)
	}
	return d.apply(splices...)
}

func (d *Document) switchEntry(entry *jsonc.Node, enabled bool) (splices []splice) {
	for _, member := range entry.Members() {
		if member.Key == "enabled" || member.Key == "disabled" {
			splices = append(splices, replace(member, strconv.FormatBool(enabled == (member.Key == "enabled"))))
		}
	}
	if splices == nil && !enabled {
		return d.insert(entry, "enabled", &jsonc.Node{Kind: jsonc.Bool, Raw: "false"})
	}
	return splices
}

// serverBlocks returns the top-level members that hold servers.
func (d *Document) serverBlocks() []*jsonc.Node {
	return slices.DeleteFunc(slices.Clone(d.root.Members()), func(n *jsonc.Node) bool { return !isServerBlock(n.Key) })
}

func isServerBlock(key string) bool { return key == "servers" || key == "mcpServers" }

// entries returns every definition of a server, in the order of the text.
func (d *Document) entries(name string) (entries []*jsonc.Node) {
	for _, block := range d.serverBlocks() {
		for _, entry := range block.Members() {
			if entry.Key == name {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// NameTaken returns the error for adding a server that the file at path has already.
func NameTaken(path, name string) error {
	return fault.New(fault.InvalidRequest, "%s already has a server named %q. Choose another name, or replace it with --force.", path, name)
}

func (d *Document) notFound(name string) error {
	var names []string
	for _, server := range d.config.Servers {
		names = append(names, server.Name)
	}
	advice := "The servers command lists those that it has."
	if near := suggest.Nearest(name, names); len(near) > 0 {
		advice = "Did you mean " + strings.Join(near, " or ") + "?"
	}
	return fault.New(fault.ServerNotFound, "%s has no server named %q. %s", d.config.Path, name, advice)
}
