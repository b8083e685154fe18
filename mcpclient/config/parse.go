package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
)

// Parse reads the text of the config file at path. A mistake within an entry is that Server's Err; the error here
// is for a file that cannot be used at all.
func Parse(path, text string) (*Config, *fault.Error) {
	config, _, err := parseInto(newConfig(path), text)
	return config, err
}

// CheckEntry returns the first mistake in an entry that is not in a file yet, or nil. Its keys must be spelt as ours.
func CheckEntry(name string, entry []byte) *fault.Error {
	n, err := jsonc.Parse(string(entry))
	if n == nil {
		return fault.New(fault.ConfigInvalid, "the entry for %q is not JSON: %v", name, err)
	}
	n.Key, n.Parent = name, &jsonc.Node{Kind: jsonc.Object}
	return readServer(&Config{}, n).Err
}

// CheckKey returns the first thing that is wrong, or that would be ignored, within one member of a file's text.
func CheckKey(text string, member *jsonc.Node) *fault.Error {
	config := &Config{focus: &focus{from: member.Start.Offset, to: member.End()}}
	_, _, _ = parseInto(config, text) // a mistake elsewhere is not this member's
	return config.focus.err
}

// parseInto fills in config, and reports whether the text holds nothing but space and comments.
func parseInto(config *Config, text string) (_ *Config, blank bool, _ *fault.Error) {
	root, err := jsonc.Parse(text)
	switch {
	case err != nil:
		return nil, false, fault.New(fault.ConfigInvalid, "%s, %v", config.Path, err)
	case root == nil:
		return config, true, nil
	}
	Respell(root)
	file := &reader{config: config}
	entries := file.topLevel(root)
	if file.err != nil {
		return nil, false, file.err
	}
	config.Servers = readServers(config, entries)
	return config, false, nil
}

// topLevel returns the entries of every servers and mcpServers block.
func (r *reader) topLevel(root *jsonc.Node) (entries []*jsonc.Node) {
	if root.Kind != jsonc.Object {
		r.fail(root, `the file holds %s. Write {"servers": {"NAME": {…}}}.`, root.Kind)
	}
	r.version(root.Get("version")) // first, since it may explain every other mistake
	for _, member := range root.Members() {
		switch member.Key {
		case "servers", "mcpServers":
			if member.Kind != jsonc.Null && r.is(member, jsonc.Object, `{"NAME": {"command": …}}`) {
				entries = append(entries, member.Children...)
			}
		case "version":
			r.version(member)
		case "$schema":
		default:
			if read := settings[member.Key]; read != nil && !holdsServers(member) {
				r.setting(member, read)
			} else {
				r.unknownAtTop(member)
			}
		}
	}
	return entries
}

func (r *reader) version(n *jsonc.Node) {
	if n == nil {
		return
	}
	switch version, _ := strconv.ParseFloat(n.Text, 64); {
	case version > Version:
		r.fail(n, "the file has format version %g, and this release reads version %d. Update queqiao-mcp.", version, Version)
	case version != Version:
		r.fail(n, `this is the version of the file's format. Write "version": %d, or remove it.`, Version)
	}
}

func isEntry(n *jsonc.Node) bool { return n.Get("command") != nil || n.Get("url") != nil }

func holdsServers(n *jsonc.Node) bool {
	return isEntry(n) || n.Get("servers") != nil || n.Get("mcpServers") != nil || slices.ContainsFunc(n.Members(), isEntry)
}

// readServers reads the entries and sorts them by name. A name that comes twice is a mistake of that server.
func readServers(config *Config, entries []*jsonc.Node) []*Server {
	servers := map[string]*Server{}
	first := map[string]*jsonc.Node{}
	for _, n := range entries {
		switch earlier := first[n.Key]; {
		case isComment(n.Key) && n.Kind != jsonc.Object:
		case earlier == nil:
			first[n.Key], servers[n.Key] = n, readServer(config, n)
		default:
			servers[n.Key].Enabled = true // so that the mistake shows, whichever entry was meant
			servers[n.Key].Err = place{config.Path, n, n.Start}.mistake(
				"this server is already defined at %v. Remove or rename one of the two.", earlier.Start)
		}
	}
	return slices.SortedFunc(maps.Values(servers), func(a, b *Server) int { return strings.Compare(a.Name, b.Name) })
}
