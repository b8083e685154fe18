package importer

import (
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
)

// This file converts the restrictions in a server's own entry. rules.go has those in a client's other settings.

// toolPatterns turns a list of tools into globs. In the keys that only other clients have, * is the one wildcard.
func (c *candidate) toolPatterns(key string, names []string) []string {
	for i, name := range names {
		switch {
		case key != "includeTools" && key != "excludeTools":
			names[i] = quoteGlob(name, "*")
		case c.client.syntax == likeGemini: // Gemini CLI reads name(…) as name
			names[i], _, _ = strings.Cut(name, "(")
		}
	}
	return names
}

// quoteGlob escapes the characters that are special in our globs, except the given wildcards.
func quoteGlob(pattern, wildcards string) string {
	pattern = glob.QuoteMeta(pattern)
	for _, wildcard := range wildcards {
		pattern = strings.ReplaceAll(pattern, `\`+string(wildcard), string(wildcard))
	}
	return pattern
}

func (c *candidate) exclude(globs ...string) {
	c.entry.ExcludeTools = appendNew(c.entry.ExcludeTools, globs...)
}

// includeOnly sets the entry's allow list. Two lists that differ cannot be written as one.
func (c *candidate) includeOnly(globs []string) {
	if c.entry.IncludeTools == nil {
		c.entry.IncludeTools = globs
	} else if !slices.Equal(slices.Sorted(slices.Values(c.entry.IncludeTools)), slices.Sorted(slices.Values(globs))) {
		c.disable(`It has two different lists of allowed tools, and "includeTools" holds the first. Compare the two, then enable it.`)
	}
}

var (
	meansOn  = lazy.Matcher(`^(is)?(enabled?|active|approved|trusted)$`)
	meansOff = lazy.Matcher(`^(is)?(disabled|inactive|off|quarantined?|blocked|paused|suspended|archived)$`)
)

// convertSwitchKey reports whether n is a key that switches the server on or off.
func (c *candidate) convertSwitchKey(n *jsonc.Node) bool {
	key := config.Fold(n.Key)
	isOff := meansOn(key) && n.Text != "true" || meansOff(key) && n.Text != "false" || (key == "status" || key == "state") && meansOff(foldKeys(n.Text))
	if isOff {
		c.disable("It is switched off in that client, by its %q.", n.Key)
	}
	return isOff || meansOn(key) || meansOff(key)
}

// isAskKey matches the keys, as config.Fold spells them, whose value says which calls need approval.
var isAskKey = lazy.Matcher(`^((requires?|needs?)(approval|confirm(ation)?)(for)?|(approval|confirmation)required|alwaysask|confirm(ation)?|disabledautoapprove)(tools)?$`)

// convertAskKey turns an explicit request to ask into "confirm". What a client asks by default adds nothing.
func (c *candidate) convertAskKey(n *jsonc.Node) bool {
	switch names, isList := texts(n); {
	case !isAskKey(config.Fold(n.Key)):
		return false
	case n.Key == "confirm" && (isList || n.Raw == "true"): // our own
		c.entry.AddConfirm(!isList, names...)
	case n.Key == "confirm" && n.Text == "deletes" && c.entry.Confirm == nil:
		c.entry.Confirm = n.Text
	case isList:
		c.confirm(false, c.toolPatterns(n.Key, names)...)
	case n.Text == "true" || n.Text == "always":
		c.confirm(false, "*")
	case n.Get("always", "tool_names") != nil: // as OpenAI's API has it
		c.confirm(false, c.toolPatterns(n.Key, textsAt(n, "always", "tool_names"))...)
	case n.Text != "false" && n.Text != "never":
		c.disable(`Its %.80q could not be carried over. Set "confirm" by hand, then enable it.`, n.Key)
	}
	return true
}

// convertToolSettings reads Codex's settings for single tools.
func (c *candidate) convertToolSettings(n *jsonc.Node) {
	for _, tool := range n.Members() {
		if tool.Text == "false" || textAt(tool, "enabled") == "false" {
			c.exclude(quoteGlob(tool.Key, "*"))
		} else if tool.Kind != jsonc.Object && tool.Text != "true" {
			c.disable(`Its "tools" could not be carried over. Restrict it by hand, then enable it.`)
		}
		for _, setting := range tool.Members() {
			if setting.Key == "approval_mode" {
				c.convertApprovalMode(setting, quoteGlob(tool.Key, "*"))
			} else if setting.Key != "enabled" {
				c.dropKey(setting)
			}
		}
	}
}

func (c *candidate) convertApprovalMode(n *jsonc.Node, tools string) {
	switch {
	case n.Text == "auto" || n.Text == "approve":
	case n.Text == "writes" && tools == "*":
		c.confirm(true)
	case n.Text == "writes" || n.Text == "prompt":
		c.confirm(false, tools)
	default:
		c.disable("Its %q has a value that is not known here, and may restrict it. Restrict it by hand, then enable it.", n.Key)
	}
}

// confirm makes calls need approval, as edit.Entry.AddConfirm does, and says so.
func (c *candidate) confirm(writes bool, globs ...string) {
	if writes || len(globs) > 0 {
		c.entry.AddConfirm(writes, globs...)
		c.note(`That client asks before it calls some of its tools, so "confirm" holds such calls for your approval.`)
	}
}

func (c *candidate) addRestrictionsOf(other *candidate) {
	c.exclude(other.entry.ExcludeTools...)
	if c.entry.Confirm == nil {
		c.entry.Confirm = other.entry.Confirm
	}
	globs, _ := other.entry.Confirm.([]string)
	c.confirm(other.entry.Confirm == true, globs...)
	if other.entry.IncludeTools != nil {
		c.includeOnly(other.entry.IncludeTools)
	}
	if other.entry.Enabled != nil {
		c.disable("It is off or restricted in %s: %s", other.label(), strings.Join(other.notes, " "))
	}
}
