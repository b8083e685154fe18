package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"queqiao-mcp/mcpclient/config/jsonc"
)

// rules are the restrictions that a client keeps apart from its servers' entries.
type rules struct {
	tools      []toolRule // of those that match a tool, the last one counts
	agentTools []toolRule // these hold for one of the client's agents only
	// blocks each report whether the client's settings keep a server from running.
	blocks []func(c *candidate) bool
	unread string // a settings file that may hold more rules
}

// askIfAllowed is the effect of a request to ask that must not lift an earlier denial, as when it has a condition.
const askIfAllowed = "ask if allowed"

// A toolRule says what a client does when the model calls certain tools.
type toolRule struct {
	effect string // allow, ask, deny, or askIfAllowed
	// pattern has the wildcards * and ?, and matches the name that the client gives to a tool.
	pattern string
	// prefix is what the client puts before a tool's own name, with SERVER for the server's.
	prefix string
	// servers, if set, is a pattern for the servers that the rule is limited to.
	servers string
}

func readRules(from source, root *jsonc.Node) *rules {
	r := &rules{}
	read := from.client.readRules
	if read == nil {
		read = (*rules).readCommon
	}
	read(r, from, root)
	return r
}

// readSettings returns the files that exist, and remembers one that cannot be read.
func (r *rules) readSettings(paths ...string) (settings []*jsonc.Node) {
	for _, path := range paths {
		root, err := readTree(path)
		if err == nil {
			settings = append(settings, root)
		} else if !isMissing(err) {
			r.unread = path
		}
	}
	return settings
}

func (r *rules) blockNames(names []string) {
	r.blocks = append(r.blocks, func(c *candidate) bool {
		return containsName(names, c.name) || slices.ContainsFunc(names, func(name string) bool { return matches(quoteGlob(name, "*?"), c.name) })
	})
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) })
}

func (r *rules) apply(c *candidate) {
	if r.unread != "" {
		c.disable("%s may restrict it, and could not be read. Compare the two, then enable it.", r.unread)
	}
	if slices.ContainsFunc(r.blocks, func(blocks func(*candidate) bool) bool { return blocks(c) }) {
		c.disable("It is switched off, or not allowed, in that client's settings.")
	}
	if slices.ContainsFunc(r.agentTools, func(rule toolRule) bool { return len(rule.toolsOf(c.name)) > 0 }) {
		c.note("That client has rules about it for single agents. They were not carried over.")
	}

	var filter toolFilter
	for _, rule := range r.tools {
		for _, tools := range rule.toolsOf(c.name) {
			filter.apply(rule.effect, tools)
		}
	}
	c.exclude(filter.exclude...)
	c.ask(false, filter.confirm...)
	if filter.hidesTooMuch {
		c.note(`That client makes an exception to a rule that hides tools. "excludeTools" cannot, so those tools stay hidden.`)
	}
	if len(filter.include) > 0 {
		c.includeOnly(filter.include)
	} else if filter.include != nil {
		c.disable("That client's settings deny all its tools.")
	}
}

// A toolFilter is a series of rules, expressed as includeTools, excludeTools and confirm.
type toolFilter struct {
	include      []string // nil allows all
	exclude      []string
	confirm      []string
	hidesTooMuch bool // exclude covers a tool that a later rule allows
}

// apply adds a rule that overrides those before it. tools is one of our globs.
func (f *toolFilter) apply(effect, tools string) {
	switch {
	case effect == "deny" && tools == "*":
		*f = toolFilter{include: []string{}}
	case effect == "deny":
		f.exclude = append(f.exclude, tools)
	case effect == askIfAllowed:
	case tools == "*":
		*f = toolFilter{}
	default:
		isSame := func(earlier string) bool { return earlier == tools }
		f.exclude, f.confirm = slices.DeleteFunc(f.exclude, isSame), slices.DeleteFunc(f.confirm, isSame)
		f.hidesTooMuch = f.hidesTooMuch || slices.ContainsFunc(f.exclude, func(excluded string) bool { return matches(excluded, tools) })
		if f.include != nil && !slices.Contains(f.include, tools) {
			f.include = append(f.include, tools)
		}
	}
	if effect == "ask" || effect == askIfAllowed {
		f.confirm = append(f.confirm, tools)
	}
}

func matches(pattern, text string) bool {
	compiled, err := glob.Compile(pattern)
	return err == nil && compiled.Match(text)
}

// notInToolName matches the characters that clients replace when they put a server's name into a tool's.
var notInToolName = regexp.MustCompile(`[^\w-]`)

// toolsOf returns our globs for the tools of a server that the rule covers.
func (rule toolRule) toolsOf(server string) (globs []string) {
	for _, name := range []string{server, notInToolName.ReplaceAllString(server, "_")} {
		if rule.servers != "" && !matches(quoteGlob(rule.servers, "*"), name) {
			continue
		}
		for _, rest := range afterPrefix(rule.pattern, strings.ReplaceAll(rule.prefix, "SERVER", name)) {
			if tools := quoteGlob(rest, "*?"); rest != "" && !slices.Contains(globs, tools) {
				globs = append(globs, tools)
			}
		}
	}
	if slices.Contains(globs, "*") {
		return []string{"*"}
	}
	return globs
}

// afterPrefix returns the endings of a pattern that remain to be matched once it has matched prefix.
// After "git_", the pattern "*_push" leaves "*_push" and "push".
func afterPrefix(pattern, prefix string) []string {
	rests := []string{pattern}
	for _, b := range []byte(prefix) {
		var next []string
		for _, rest := range rests {
			afterStars := strings.TrimLeft(rest, "*")
			if afterStars != rest {
				next = append(next, "*"+afterStars)
			}
			if afterStars != "" && (afterStars[0] == b || afterStars[0] == '?') {
				next = append(next, afterStars[1:])
			}
		}
		rests = slices.Compact(slices.Sorted(slices.Values(next)))
	}
	return rests
}

func (c *candidate) exclude(globs ...string) {
	for _, tools := range globs {
		if !slices.Contains(c.entry.ExcludeTools, tools) {
			c.entry.ExcludeTools = append(c.entry.ExcludeTools, tools)
		}
	}
}

// includeOnly sets the entry's allow list. Two lists that differ cannot be written as one.
func (c *candidate) includeOnly(globs []string) {
	if c.entry.IncludeTools == nil {
		c.entry.IncludeTools = globs
	} else if !slices.Equal(slices.Sorted(slices.Values(c.entry.IncludeTools)), slices.Sorted(slices.Values(globs))) {
		c.disable(`It has two different lists of allowed tools, and "includeTools" holds the first. Compare the two, then enable it.`)
	}
}
