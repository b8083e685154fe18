package importer

import (
	"regexp"
	"slices"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
)

// This file turns a client's explicit request to ask into "confirm". What a client does by default, and a list of tools
// that it need not ask about, add nothing.

// askKey matches the keys, as config.Fold spells them, whose value says which calls need approval.
var askKey = regexp.MustCompile(`^((requires?|needs?)(approval|confirm(ation)?)(for)?|(approval|confirmation)required|alwaysask|confirm(ation)?|disabledautoapprove)(tools)?$`)

func (c *candidate) convertApprovalKey(n *jsonc.Node) bool {
	switch {
	case n.Key == "tools":
		for _, tool := range n.Members() {
			c.convertToolSettings(tool)
		}
	case n.Key == "default_tools_approval_mode":
		c.convertApprovalMode(n, "*")
	case n.Key == "confirmBy":
		if n.Text == "chat" {
			c.entry.ConfirmBy = n.Text
		}
	case askKey.MatchString(config.Fold(n.Key)):
		c.convertAskKey(n)
	default:
		return slices.Contains([]string{"autoApprove", "alwaysAllow", "trust"}, n.Key)
	}
	return true
}

func (c *candidate) convertAskKey(n *jsonc.Node) {
	names, isList := texts(n)
	switch {
	case n.Key == "confirm" && (isList || n.Raw == "true"): // our own
		c.entry.AddConfirm(!isList, names...)
	case isList:
		c.ask(false, c.toolPatterns(n.Key, names)...)
	case n.Text == "true" || n.Text == "always":
		c.ask(false, "*")
	case n.Get("always", "tool_names") != nil: // as OpenAI's API has it
		c.ask(false, c.toolPatterns(n.Key, textsAt(n, "always", "tool_names"))...)
	case n.Text != "false" && n.Text != "never":
		c.disable(`Its %.80q could not be carried over. Set "confirm" by hand, then enable it.`, n.Key)
	}
}

// convertToolSettings reads Codex's settings for one tool.
func (c *candidate) convertToolSettings(tool *jsonc.Node) {
	pattern := quoteGlob(tool.Key, "*")
	switch {
	case tool.Text == "false" || textAt(tool, "enabled") == "false":
		c.exclude(pattern)
	case tool.Kind != jsonc.Object && tool.Text != "true":
		c.disable(`Its "tools" could not be carried over. Restrict it by hand, then enable it.`)
	}
	for _, setting := range tool.Members() {
		switch setting.Key {
		case "enabled":
		case "approval_mode":
			c.convertApprovalMode(setting, pattern)
		default:
			c.dropKey(setting)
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
