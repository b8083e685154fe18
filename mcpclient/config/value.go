package config

import (
	"slices"
	"strings"
	"unicode"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/secrets"
)

// A value is text that may refer to variables, stored secrets or a file. Its fields are exported so that a recipe's digest covers them.
type value struct {
	Prefix string `json:",omitempty"`
	Parts  []part
	// InFile says that Parts spell the path of the file that holds the text.
	InFile bool `json:",omitempty"`
	// Verbatim says that the text was given as {"value": …}: it is no secret, and no path to expand.
	Verbatim bool `json:",omitempty"`
	// OmitIfUnset leaves a variable or header out while the one variable in Parts is unset or empty.
	OmitIfUnset bool `json:",omitempty"`

	place place
}

// A part is literal Text, or a Variable. An Optional variable has Text as its default.
type part struct {
	Text     string `json:",omitempty"`
	Variable string `json:",omitempty"`
	Optional bool   `json:",omitempty"`
	// IsWorkspaceFolder says that Variable is ${workspaceFolder}, which does not come from the environment.
	IsWorkspaceFolder bool `json:",omitempty"`
	// IsStored says that Variable names a secret in the store.
	IsStored bool `json:",omitempty"`
}

// placeholder stands for a reference in the result of literalText.
const placeholder = "\uFFFC"

// literalText returns the value with a placeholder for each reference. It serves the checks that need not wait until
// the value is resolved.
func (v *value) literalText() string {
	if v.InFile {
		return v.Prefix + placeholder
	}
	var text strings.Builder
	for _, part := range v.Parts {
		if part.Variable != "" {
			part.Text = placeholder
		}
		text.WriteString(part.Text)
	}
	return v.Prefix + text.String()
}

func (v *value) hasReference() bool { return strings.Contains(v.literalText(), placeholder) }

func (v *value) hasWorkspaceFolder() bool {
	return slices.ContainsFunc(v.Parts, func(p part) bool { return p.IsWorkspaceFolder })
}

const valueForms = `"text", {"env": "NAME"}, {"secret": "NAME"}, {"file": "PATH"} or {"value": "text"}`

// value reads any form of value. A number or boolean counts as the text that spells it.
func (r *reader) value(n *jsonc.Node) *value {
	if n.Kind == jsonc.Object {
		return r.reference(n)
	}
	if n.Kind == jsonc.List || n.Kind == jsonc.Null {
		r.is(n, jsonc.String, valueForms)
	}
	return r.template(n)
}

// reference reads {"env": …}, {"secret": …}, {"file": …} or {"value": …}.
func (r *reader) reference(n *jsonc.Node) *value {
	v, sources := &value{place: place{r.config.Path, n, n.Value}}, 0
	for _, member := range r.members(n, valueForms) {
		switch member.Key {
		case "prefix":
			v.Prefix = r.text(member)
			continue
		case "optional":
			v.OmitIfUnset = r.boolean(member)
			if n.Get("env") == nil || n.Parent.Key != "env" && n.Parent.Key != "headers" {
				r.failKey(member, `this key goes with {"env": "NAME"}, under "env" or "headers". Elsewhere, write "${NAME:-default}".`)
			}
			continue
		case "env":
			v.Parts = []part{{Variable: r.variableName(member)}}
		case "secret":
			v.Parts = []part{r.storedSecret(member, r.text(member))}
		case "file":
			v.Parts, v.InFile = r.path(member).Parts, true
			if v.hasWorkspaceFolder() {
				r.fail(member, "a secret is not read from a Workspace, which could point that file at any other. Write a fixed path.")
			}
		case "value":
			if member.Kind != jsonc.Number && member.Kind != jsonc.Bool {
				r.text(member)
			}
			v.Parts, v.Verbatim = []part{{Text: r.literal(member)}}, true
		default:
			r.failKey(member, `there is no such key. Write %s, with "prefix" for text that goes in front.`, valueForms)
		}
		sources++
	}
	if sources != 1 {
		r.fail(n, `this needs exactly one of "env", "secret", "file" and "value". Write it like %s.`, valueForms)
	}
	return v
}

// variableName allows parentheses, for Windows's ProgramFiles(x86).
var variableName = lazy.Regexp(`^[A-Za-z_][\w()]*$`)

func (r *reader) variableName(n *jsonc.Node) string {
	if !variableName().MatchString(r.text(n)) {
		r.fail(n, `this is not the name of a variable. Write the bare name, as in {"env": "MY_TOKEN"}: no $ or %%, and not its value.`)
	}
	return n.Text
}

func (r *reader) storedSecret(n *jsonc.Node, name string) part {
	if !secrets.IsName(name) {
		r.fail(n, `this is not the name of a stored secret, which is %s. Write {"secret": "NAME"} or ${secret:NAME}.`, secrets.NameRule)
	}
	return part{Variable: name, IsStored: true}
}

// unescapedPath finds a Windows path whose single backslashes happen to be valid JSON, as in "C:\new\tools".
var unescapedPath = lazy.Regexp(`(?:(?:^"|[=;])(?:[A-Za-z]:|\.\.?|~|\\\\\w+)|\$\{[\w:]+\})(?:\\\\[^\\]*)*\\[bfnrt]\w`)

// literal returns a node's text, and refuses text that cannot be what its author meant.
func (r *reader) literal(n *jsonc.Node) string {
	switch {
	case n.Kind == jsonc.String && strings.Contains(n.Raw, `\`) && unescapedPath().MatchString(n.Raw):
		r.fail(n, "%s", jsonc.BackslashAdvice)
	case strings.ContainsRune(n.Text, 0):
		r.fail(n, `a NUL character (\u0000) cannot be passed to a server. Remove it.`)
	}
	return n.Text
}

// path reads a template that names a file or folder. A control character in it comes from a backslash that was not
// doubled, so it is refused.
func (r *reader) path(n *jsonc.Node) *value {
	if strings.ContainsFunc(r.text(n), unicode.IsControl) {
		r.fail(n, "%s", jsonc.BackslashAdvice)
	}
	v := r.template(n)
	if slices.ContainsFunc(v.Parts, func(p part) bool { return p.IsStored }) {
		r.fail(n, "a stored secret cannot be part of a path, which messages show. Write the path itself, or use a variable.")
	}
	return v
}

// template reads text with ${NAME}, ${env:NAME}, ${secret:NAME} and ${NAME:-default} in it, and $${ for a literal ${.
func (r *reader) template(n *jsonc.Node) *value {
	v := &value{place: place{r.config.Path, n, n.Value}}
	for rest := r.literal(n); rest != ""; {
		before, after, found := strings.Cut(rest, "${")
		if found && strings.HasSuffix(before, "$") {
			v.Parts, rest = append(v.Parts, part{Text: before + "{"}), after
			continue
		}
		if before != "" {
			v.Parts = append(v.Parts, part{Text: before})
		}
		if !found {
			break
		}
		inside, after, closed := strings.Cut(after, "}")
		v.Parts, rest = append(v.Parts, r.variable(n, inside, closed)), after
	}
	return v
}

// editorVariables are VS Code's. Of these we know only a plain ${workspaceFolder}.
var editorVariables = []string{"workspaceFolder", "workspaceFolderBasename", "workspaceRoot", "userHome", "pathSeparator"}

// variable reads what stands between ${ and }. closed says whether there was a }.
func (r *reader) variable(n *jsonc.Node, inside string, closed bool) part {
	name, fallback, optional := strings.Cut(strings.TrimPrefix(inside, "env:"), ":-")
	switch kind, _, _ := strings.Cut(inside, ":"); {
	case closed && inside == "workspaceFolder":
		if !r.allowsWorkspaceFolder {
			r.fail(n, `${workspaceFolder} works only in "roots", "cwd", "args", "env" and "outputFolder". Write the path itself here.`)
		}
		r.usesWorkspaceFolder = true
		return part{Variable: inside, IsWorkspaceFolder: true}
	case closed && kind == "secret" && kind != name: // ${secret} and ${secret:-default} are a variable
		return r.storedSecret(n, strings.TrimPrefix(inside, "secret:"))
	case kind == "input" && kind != name:
		r.fail(n, "${input:…} is a prompt of VS Code, and nobody can be asked here. Put the value in a variable, and write ${NAME}.")
	case slices.Contains(editorVariables, kind):
		r.fail(n, "${%s} is known only inside an editor. Write the path itself, with ~ for your home folder.", kind)
	case !closed || !variableName().MatchString(name) || strings.Contains(fallback, "${"):
		r.fail(n, "a ${ here does not start a reference. Write ${NAME} or ${NAME:-default}, or $${ for a literal ${.")
	}
	return part{Variable: name, Text: fallback, Optional: optional}
}
