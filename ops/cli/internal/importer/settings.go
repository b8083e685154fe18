package importer

import (
	"path/filepath"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
)

// Clients have more kinds of rules than we could follow, so one general rule fails closed: a setting that reads like a
// restriction, that no translation understood and that may concern a server disables that server.

// settings are one file, or one project's part of a file, that may restrict servers.
type settings struct {
	file         string
	root         *jsonc.Node // nil if the file could not be read
	restrictions []restriction
}

// readSettings returns all that may restrict the servers of a source, whose own content is root.
func readSettings(from source, root *jsonc.Node) (all []settings) {
	for _, path := range from.settingsFiles() {
		file, tree, err := from.label(), root, error(nil)
		if path != from.path {
			file = path
			if tree, err = readSettingsTree(path); isMissing(err) {
				continue
			}
		}
		parts := []*jsonc.Node{tree}
		for _, project := range tree.Get("projects").Members() {
			if localPath(project.Key) == from.currentProject() {
				parts = append(parts, project)
			}
		}
		for _, part := range parts {
			s := settings{file: file, root: part}
			if part != nil {
				s.findRestrictions(part, nil)
			}
			all = append(all, s)
		}
	}
	return all
}

// applySettings restricts the server as its client's settings do. others are the servers beside it in its source.
func (c *candidate) applySettings(all []settings, others []*jsonc.Node) {
	for _, s := range all {
		if s.root == nil {
			c.disable("%s may restrict it, and could not be read. Compare the two, then enable it.", s.file)
			continue
		}
		understood := map[*jsonc.Node]bool{}
		for _, t := range translations {
			for _, n := range nodesAt(s.root, t.path) {
				understood[n] = understood[n] || (t.client == nil || t.client == c.client) && t.read(translator{c, s.file}, n)
			}
		}
		for _, r := range s.restrictions {
			n := r.node
			for n != nil && !understood[n] {
				n = n.Parent
			}
			switch {
			case n != nil: // a translation has read the setting, or one that contains it
			case !r.concerns(c, others):
			case c.client == opencode && strings.HasPrefix(r.keys[0], "agent"):
				c.note("That client has rules about it for single agents. They were not carried over.")
			default:
				c.disable("%s may restrict it, by %.100q. Restrict it here as you need, then enable it.", s.file, strings.Join(r.keys, "."))
			}
		}
	}
}

// These match what foldKeys makes of keys and values.
const (
	topicWords    = `mcp(json)?|tools?|servers?|permissions?`
	negativeWords = `den(y|ied)|disabled?|disallow(ed)?|block(ed)?|excluded?|forbid(den)?|reject(ed)?|hidden|confirm(ation)?|approv(e|al)|\bask|prompt\b`
	neutralWords  = `chat|agent|admin|settings|policy|rules?|list|names?|all|default|mode|access|always|requires?d?|use|allow(ed)?|enabled?|included?|only|ask|\.`
)

var (
	isTopic     = lazy.Matcher(topicWords)
	endsInTopic = lazy.Matcher(`(` + topicWords + `)$`)
	isNegative  = lazy.Matcher(negativeWords + `|(always|tools?)ask`)
	isRefusal   = lazy.Matcher(`^(` + negativeWords + `|askuser|none|off)$`)
	isAllowList = lazy.Matcher(`(enabled|include|only)[^.]*tools$|tools\.(enabled|include|only)$|mcp\.(allowed|enabled)$|(allow|enabled)[^.]*servers$`)
	// isGeneral matches keys that name nothing in particular, as "chat.mcp.enabled" but not "chat.mcp.gallery.enabled".
	isGeneral = lazy.Matcher(`^(` + topicWords + `|` + negativeWords + `|` + neutralWords + `)*$`)

	mcpPrefix       = lazy.Regexp(`(?i)^(mcp[_:(/]+|@)`)
	separators      = lazy.Regexp(`[_:/.)-]`)
	isPlainToolName = lazy.Matcher(`^[a-zA-Z\d*-]+(_[a-zA-Z\d*-]+)*$`) // one without a server's name
	// These two match the names of clients' own tools.
	isCapitalized = lazy.Matcher(`^[A-Z][a-zA-Z]*$`)
	isBuiltIn     = lazy.Matcher(`^(bash|shell|run_shell_command|terminal|fetch|(google_)?web_?(fetch|search)|(read|write|edit)(_many)?(_files?)?|replace|glob|grep(_search)?|` +
		`list_directory|(save_)?memory|todo_?write|task|agent|skill)$`)
)

// foldKeys joins words with dots, in lower case and without other separators. It rewrites "autoApprove" and "approved", which
// lift a restriction, so that they do not match negativeWords.
func foldKeys(words ...string) string {
	text := strings.NewReplacer("_", "", "-", "", " ", "", "*", "").Replace(strings.ToLower(strings.Join(words, ".")))
	return strings.NewReplacer("autoapprov", "auto", "approved", "trusted").Replace(text)
}

// A restriction is a setting about tools or servers that reads as if it took something away.
type restriction struct {
	node  *jsonc.Node
	keys  []string // those that lead to it
	names []string // the tools or servers that it lists
	// isAllowList says that it restricts what it does not list.
	isAllowList bool
}

// findRestrictions collects the restrictions in n, which keys lead to. Servers' own entries are left to convert.
func (s *settings) findRestrictions(n *jsonc.Node, keys []string) {
	isBlock := slices.ContainsFunc(serverBlocks, func(block []string) bool { return slices.Equal(block, keys) })
	if isBlock || isEntry(n) || len(keys) == 1 && n.Key == "projects" {
		return
	}
	path := foldKeys(keys...)
	isOnTopic := isTopic(path) || isTopic(filepath.Base(s.file))
	add := func(r restriction) {
		r.node, r.keys = n, slices.Clone(keys)
		s.restrictions = append(s.restrictions, r)
	}
	names, isList := texts(n)
	isItem := n.Parent != nil && n.Parent.Kind == jsonc.List
	switch {
	case isItem && slices.ContainsFunc(n.Members(), func(m *jsonc.Node) bool { return isRefusal(foldKeys(m.Text)) }):
		// A rule such as {"capability": "mcp", "match": ["git/push"], "effect": "deny"}
		var isAboutTools bool
		for _, m := range n.Members() {
			isAboutTools = isAboutTools || isTopic(foldKeys(m.Key)) || m.Text == "all" || strings.HasPrefix(foldKeys(m.Text), "mcp")
			names = append(names, slices.DeleteFunc(textsAt(m), func(text string) bool { return isGeneral(foldKeys(text)) })...)
		}
		if isAboutTools {
			add(restriction{names: names})
		}
	case isList && len(names) > 0 && isAllowList(path):
		add(restriction{names: names, isAllowList: true})
	case len(n.Children) > 0:
		for _, child := range n.Children {
			s.findRestrictions(child, slices.DeleteFunc(append(slices.Clone(keys), child.Key), func(key string) bool { return key == "" }))
		}
	case !isOnTopic || len(keys) == 0:
	case isItem && n.Kind == jsonc.String && isNegative(path):
		add(restriction{names: []string{n.Text}})
	case n.Key == "matcher" && strings.Contains(path, "pretool"): // a hook can refuse a call
		add(restriction{names: strings.Split(n.Text, "|")})
	case n.Kind == jsonc.Bool && trueRefuses(n) == (n.Text == "true"), !isItem && n.Kind == jsonc.String && isRefusal(foldKeys(n.Text)):
		add(restriction{})
	}
}

// trueRefuses reports whether a switch restricts when it is on, as in {"disabled": true} and {"disabledServers": {"git": true}}.
func trueRefuses(n *jsonc.Node) bool {
	parent := foldKeys(n.Parent.Key)
	return isNegative(foldKeys(n.Key)) || isNegative(parent) && isTopic(parent)
}

// concerns reports whether the restriction may apply to a server.
func (r restriction) concerns(c *candidate, others []*jsonc.Node) bool {
	path := foldKeys(r.keys...)
	general := isGeneral(path)
	listsServers := r.node.Kind != jsonc.Object && isTopic(path) && !strings.Contains(path, "tool") && !strings.Contains(path, "permission")
	isServer := func(name string) bool { return matches(strings.ToLower(name), strings.ToLower(c.name)) }
	for i, key := range r.keys {
		before := foldKeys(r.keys[:i]...)
		isOwnTool := strings.HasSuffix(before, "tools") && isBuiltIn(key)
		if !isOwnTool && isOfServer(key, c.name) && (isQualified(key) || endsInTopic(before) || isGeneral(before) && (i > 0 || !isTopic(path))) {
			return true
		}
	}
	switch {
	case r.isAllowList:
		return general && !slices.ContainsFunc(r.names, func(name string) bool { return name == "*" || listsServers && isServer(name) })
	case len(r.names) == 0:
		return general
	}
	return slices.ContainsFunc(r.names, func(name string) bool {
		if !mcpPrefix().MatchString(name) {
			name, _, _ = strings.Cut(name, "(")
		}
		switch {
		case isQualified(name):
			return isOfServer(name, c.name)
		case !general:
			return false
		case listsServers:
			return isServer(name) || isOfServer(name, c.name) && strings.Contains(name, "*")
		case isCapitalized(name), c.client != unknownClient && isBuiltIn(name):
			return name == c.name
		}
		isOfOther := slices.ContainsFunc(others, func(other *jsonc.Node) bool { return isOfServer(name, nameOf(other)) })
		return isOfServer(name, c.name) || isPlainToolName(name) && !isOfOther
	})
}

// isQualified reports whether a name evidently starts with a server's, as mcp__git__push and git/push do.
func isQualified(name string) bool {
	return mcpPrefix().MatchString(name) || strings.IndexAny(name, "/:") > 0 && !strings.HasPrefix(name, "*")
}

// isOfServer reports whether a pattern may stand for a server or its tools, whichever way a client joins the two names.
func isOfServer(pattern, server string) bool {
	spell := func(name string) string { return separators().ReplaceAllString(strings.ToLower(name), "_") + "_" }
	pattern = mcpPrefix().ReplaceAllString(strings.ReplaceAll(pattern, ".*", "*"), "")
	return slices.ContainsFunc(spellings(server), func(name string) bool { return len(afterPrefix(spell(pattern), spell(name))) > 0 })
}
