package config

import (
	"regexp"
	"slices"

	"queqiao-mcp/mcpclient/config/jsonc"
)

var cmdProgram = regexp.MustCompile(`(?i)(^|[/\\])cmd(\.exe)?$`)

// warnOfCmdOperators warns of cmd /c cd X && node s.js. Other clients pass the && on unquoted, and we keep it as text.
func (e *entry) warnOfCmdOperators(n *jsonc.Node) {
	command, args := n.Get("command"), n.Get("args")
	if command == nil || args == nil || !cmdProgram.MatchString(command.Text) {
		return
	}
	isOperator := func(arg *jsonc.Node) bool { return slices.Contains([]string{"&&", "&", "||", "|"}, arg.Text) }
	if i := slices.IndexFunc(args.Children, isOperator); i >= 0 {
		e.advise(args.Children[i], `cmd gets this as text, not as an operator. Put the program in "command", a folder in "cwd" and `+
			`variables in "env", or give cmd all its code as one argument after /c.`)
	}
}
