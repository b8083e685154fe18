package config

import (
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"queqiao-mcp/mcpclient/config/jsonc"
)

// Globs are the patterns of a key that lists tools. Those of confirm and excludeTools match without case.
type Globs []pattern

type pattern struct {
	text    string
	written *glob.Pattern
	lower   *glob.Pattern // for a name in lower case; nil if case counts
}

func (p pattern) match(name string) bool {
	return p.written.Match(name) || p.lower != nil && p.lower.Match(strings.ToLower(name))
}

// Match reports whether any of the patterns matches a tool's name.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(p pattern) bool { return p.match(name) })
}

// Unmatched returns the patterns without a wildcard that match none of the names.
func (g Globs) Unmatched(toolNames []string) []string {
	var unmatched []string
	for _, p := range g {
		if !strings.ContainsAny(p.text, "*?[{") && !slices.ContainsFunc(toolNames, p.match) {
			unmatched = append(unmatched, p.text)
		}
	}
	return unmatched
}

// UnmatchedNames returns what Unmatched finds in each of the entry's lists of tools, by key. toolNames must include
// the tools that the entry hides.
func (s *Server) UnmatchedNames(toolNames []string) map[string][]string {
	found := map[string][]string{}
	for key, globs := range map[string]Globs{
		"confirm": s.Confirm.Names, "includeTools": s.include, "excludeTools": s.exclude, "readOnlyTools": s.readOnlyTools,
	} {
		if unmatched := globs.Unmatched(toolNames); unmatched != nil {
			found[key] = unmatched
		}
	}
	return found
}

// pattern reads a glob in which case counts.
func (e *entryReader) pattern(n *jsonc.Node) pattern {
	text := strings.TrimSpace(e.text(n))
	if strings.ContainsAny(text, ",，、") && !strings.ContainsAny(text, `{[\`) {
		e.fail(n, `this is several names in one text. Write each in its own quotes, like ["first", "second"].`)
	}
	compiled, err := glob.Compile(text)
	if err != nil {
		e.fail(n, `this is not a valid pattern. Close each [ and {, or write \\ before one that is part of a name.`)
		compiled = glob.MustCompile("")
	}
	return pattern{text: text, written: compiled}
}

// caselessPattern reads a glob that also matches in another case.
func (e *entryReader) caselessPattern(n *jsonc.Node) pattern {
	p := e.pattern(n)
	if lower, err := glob.Compile(strings.ToLower(p.text)); err == nil { // a range such as [Z-a] has no lower case
		p.lower = lower
	}
	return p
}
