package importer

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"queqiao-mcp/ops/cli/internal/edit"
)

// applyOverrides handles an entry without a command or an address, by which a project changes one of the user's
// servers in Codex and opencode. Its restrictions go to that server.
func applyOverrides(found []*candidate) (kept []*candidate) {
	isComplete := func(c *candidate) bool { return c.entry.Command != "" || c.entry.URL != "" }
	for _, c := range found {
		if isComplete(c) {
			kept = append(kept, c)
			continue
		}
		i := slices.IndexFunc(found, func(other *candidate) bool {
			return other.client == c.client && other.name == c.name && isComplete(other)
		})
		if i < 0 {
			c.skipReason = cmp.Or(c.skipReason, manifestAdvice(c.node),
				`It has neither "command" nor "url". It may only change a server that another file, or an extension, defines.`)
			kept = append(kept, c)
			continue
		}
		found[i].note("%s changes it for one project. Only the restrictions there were carried over.", c.label())
		found[i].addRestrictionsOf(c)
	}
	return kept
}

// mergeCopies makes one candidate of the copies of a server that several files launch alike.
func mergeCopies(found []*candidate) (kept []*candidate) {
	for _, c := range found {
		i := slices.IndexFunc(kept, func(other *candidate) bool {
			return other.name == c.name && other.skipReason == c.skipReason && reflect.DeepEqual(other.launch(), c.launch())
		})
		if i < 0 {
			kept = append(kept, c)
			continue
		}
		first := kept[i]
		first.note("It is the same in %s.", c.label())
		first.addRestrictionsOf(c)
		first.entry.TimeoutMs = max(first.entry.TimeoutMs, c.entry.TimeoutMs)
		first.entry.Description = cmp.Or(first.entry.Description, c.entry.Description)
		if c.entry.Enabled == nil { // otherwise addRestrictionsOf has quoted them
			for _, note := range c.notes {
				first.note("%s", note)
			}
		}
	}
	return kept
}

// launch returns the entry without the keys in which copies of one server may differ.
func (c *candidate) launch() edit.Entry {
	e := c.entry
	e.Enabled, e.IncludeTools, e.ExcludeTools, e.Confirm, e.TimeoutMs, e.Description = nil, nil, nil, nil, 0, ""
	return e
}

func (c *candidate) addRestrictionsOf(other *candidate) {
	c.exclude(other.entry.ExcludeTools...)
	globs, _ := other.entry.Confirm.([]string)
	c.ask(other.entry.Confirm == true, globs...)
	if other.entry.IncludeTools != nil {
		c.includeOnly(other.entry.IncludeTools)
	}
	if other.entry.Enabled != nil {
		c.disable("It is off or restricted in %s: %s", other.label(), strings.Join(other.notes, " "))
	}
}
