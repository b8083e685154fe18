package importer

import (
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/ops/internal/lazy"
)

// This file turns a client's explicit request to ask into "confirm". What a client does by default, and a list of tools
// that it need not ask about, add nothing.

// askKey matches the keys, as config.Fold spells them, whose value says which calls need approval.
var askKey = lazy.Regexp(`^((requires?|needs?)(approval|confirm(ation)?)(for)?|(approval|confirmation)required|alwaysask|confirm(ation)?|disabledautoapprove)(tools)?$`)

func (c *candidate) convertAskKey(n *jsonc.Node) bool {
	switch names, isList := texts(n); {
	case !askKey().MatchString(config.Fold(n.Key)):
		return false
	case n.Key == "confirm" && (isList || n.Raw == "true"): // our own
		c.entry.AddConfirm(!isList, names...)
	case n.Key == "confirm" && n.Text == "deletes" && c.entry.Confirm == nil:
		c.entry.Confirm = n.Text
	case isList:
		c.ask(false, c.toolPatterns(n.Key, names)...)
	case n.Text == "true" || n.Text == "always":
		c.ask(false, "*")
	case n.Get("always", "tool_names") != nil: // as OpenAI's API has it
		c.ask(false, c.toolPatterns(n.Key, textsAt(n, "always", "tool_names"))...)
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
		c.ask(true)
	case n.Text == "writes" || n.Text == "prompt":
		c.ask(false, tools)
	default:
		c.disable("Its %q has a value that is not known here, and may restrict it. Restrict it by hand, then enable it.", n.Key)
	}
}

// ask makes calls need approval, as edit.Entry.AddConfirm does, and says so.
func (c *candidate) ask(changes bool, globs ...string) {
	if changes || len(globs) > 0 {
		c.entry.AddConfirm(changes, globs...)
		c.note(`That client asks before it calls some of its tools, so "confirm" holds such calls for your approval.`)
	}
}
