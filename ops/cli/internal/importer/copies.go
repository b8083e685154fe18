package importer

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"queqiao-mcp/ops/cli/internal/edit"
)

// mergeCopies makes one candidate, with the restrictions of all, of the copies of a server that several files launch
// alike. An entry without a command or an address is how a project changes one of the user's servers in Codex and opencode.
func mergeCopies(found []*candidate) (kept []*candidate) {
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
			kept = append(kept, c)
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
	if c.entry.Confirm == nil {
		c.entry.Confirm = other.entry.Confirm
	}
	globs, _ := other.entry.Confirm.([]string)
	c.ask(other.entry.Confirm == true, globs...)
	if other.entry.IncludeTools != nil {
		c.includeOnly(other.entry.IncludeTools)
	}
	if other.entry.Enabled != nil {
		c.disable("It is off or restricted in %s: %s", other.label(), strings.Join(other.notes, " "))
	}
}
