package importer

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/ops/cli/internal/edit"
)

// A reference is text that a client fills in, such as ${workspaceFolder}. It is converted in three steps:
// normalizeVariables rewrites each client's syntax as ${…}, fillFolders writes out the folders that we know, and the
// scrubber's convertReferences deals with what is left, since that may need a new variable.

var (
	bracedText   = lazy.Regexp(`\$?\$\{[^{}]*\}|\$?\$\{`)
	ourReference = lazy.Regexp(`^\$\{(?:env:)?([A-Za-z_][\w()]*)(:-.*)?\}$`)

	opencodeVariable = lazy.Regexp(`\$*\{env:\w+\}`)
	shellVariable    = lazy.Regexp(`[\w$]?\$[A-Za-z_]\w*`)
	// loneVariable matches a value that is one variable, perhaps after a scheme such as Bearer or before a path.
	loneVariable  = lazy.Regexp(`^(\w+ )?(?:\$([A-Z_][A-Z0-9_]+)|%([A-Za-z_][\w()]{2,})%|\$\{(?:env:)?([A-Z_][A-Z0-9_]+)\})([/\\].*)?$`)
	fileReference = lazy.Regexp(`\$?\{file:([^{}]+)\}`)
	nestedDefault = lazy.Regexp(`\$\{(\w+):-[^{}]*(?:\$\{[^{}]*\}[^{}]*)+\}`)
)

// escapeReferences returns the text that our file needs for a literal string.
func escapeReferences(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// rewriteTexts applies rewrite to every string of the entry that may hold a reference or a path.
func (c *candidate) rewriteTexts(rewrite func(string) string) {
	e := &c.entry
	e.Command, e.Cwd, e.URL = rewrite(e.Command), rewrite(e.Cwd), rewrite(e.URL)
	for _, list := range [][]string{e.Args, e.Roots} {
		for i, text := range list {
			list[i] = rewrite(text)
		}
	}
	c.rewriteValues(func(text string) any { return rewrite(text) })
}

// rewriteValues applies rewrite to the strings in env, headers and oauth.
func (c *candidate) rewriteValues(rewrite func(string) any) {
	for _, values := range []map[string]any{c.entry.Env, c.entry.Headers, c.entry.OAuth} {
		for _, name := range slices.Sorted(maps.Keys(values)) { // so that the notes keep one order
			if text, ok := values[name].(string); ok {
				values[name] = rewrite(text)
			}
		}
	}
}

func (c *candidate) normalizeVariables() {
	switch c.client.syntax {
	case noVariables:
		c.rewriteTexts(escapeReferences)
	case likeGemini:
		c.rewriteTexts(func(text string) string { return shellVariable().ReplaceAllStringFunc(text, braceShellVariable) })
	case dollarBraces:
		c.rewriteTexts(func(text string) string { return opencodeVariable().ReplaceAllStringFunc(text, addDollar) })
	}
	c.rewriteValues(c.normalizeValue)
	c.rewriteTexts(func(text string) string {
		if c.client.syntax != noVariables && fileReference().MatchString(text) {
			c.skipReason = `It fills in a file's text where import cannot. Add it by hand, with {"file": "PATH"} for that value.`
		}
		return text
	})
}

// addDollar rewrites opencode's {env:NAME}.
func addDollar(match string) string {
	if name, found := strings.CutPrefix(match, "{env:"); found {
		return "${" + name
	}
	return match
}

// braceShellVariable rewrites a match of shellVariable. Gemini CLI leaves $NAME alone if the variable is not set, so
// one that looks like part of a password or of shell code is a reference only if it is set here.
func braceShellVariable(match string) string {
	at := strings.LastIndex(match, "$")
	before, name := match[:at], match[at+1:]
	if _, isSet := os.LookupEnv(name); before == "$" || !isSet && (before != "" || name != strings.ToUpper(name)) {
		return match
	}
	return before + "${" + name + "}"
}

// normalizeValue recognises a value that is evidently a reference, in whichever syntax, so that it is not taken for a secret.
func (c *candidate) normalizeValue(text string) any {
	if span := fileReference().FindStringSubmatchIndex(text); span != nil && span[1] == len(text) && !strings.Contains(text[:span[0]], "$") {
		path := text[span[2]:span[3]]
		if isRelative(path) {
			path = escapeReferences(filepath.Join(c.folder(), path))
		}
		return edit.Reference{File: fromWindowsPath(path), Prefix: text[:span[0]]}
	}
	written := text
	if c.client.syntax == noVariables {
		written = strings.ReplaceAll(text, "$${", "${")
	}
	match := loneVariable().FindStringSubmatch(written)
	if match == nil || match[4] != "" && written == text {
		return text
	}
	name := match[2] + match[3] + match[4]
	c.note("Its text %.80s was taken for a reference to that variable.", strings.TrimSuffix(written[len(match[1]):], match[5]))
	return match[1] + "${" + name + "}" + match[5]
}

// fillFolders writes out the references that stand for the project's folder, the file's or the user's.
// If the project is not known, its references all become ${workspaceFolder}.
func (c *candidate) fillFolders() {
	c.rewriteTexts(func(text string) string {
		text = bracedText().ReplaceAllStringFunc(text, c.fillFolder)
		for _, match := range nestedDefault().FindAllStringSubmatch(text, -1) {
			c.note("The default of its variable %s refers to another variable, and was left out.", match[1])
			text = strings.Replace(text, match[0], c.fillFolder("${"+match[1]+"}"), 1)
		}
		return text
	})
}

func (c *candidate) fillFolder(written string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSuffix(written[2:], "}"), "env:"), ":")
	if strings.HasPrefix(written, "$$") {
		return written
	}
	switch name {
	case "workspaceFolder", "workspaceRoot", "workspacePath", "cwd", "PWD", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS":
		return cmp.Or(escapeReferences(c.projectFolder()), "${workspaceFolder}")
	case "workspaceFolderBasename":
		if project := c.projectFolder(); project != "" {
			return escapeReferences(filepath.Base(project))
		}
	case "CLAUDE_PLUGIN_ROOT", "extensionPath":
		if c.path != "" { // a plugin's manifest is in .claude-plugin
			return escapeReferences(strings.TrimSuffix(c.folder(), string(filepath.Separator)+".claude-plugin"))
		}
	case "userHome", "USERPROFILE":
		if name == "userHome" || !onWindows {
			return escapeReferences(c.account.folders["HOME"])
		}
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	return written
}

// projectFolder returns the folder that "this project" means, or "". A snippet is for the folder in which it is pasted.
func (c *candidate) projectFolder() string {
	if c.path != "" {
		return c.project
	}
	here := paths.Absolute(".")
	c.note("The current folder, %s, was taken for its project.", here)
	return here
}

// convertReferences rewrites each ${…} that is left in a text, so that it means here what it meant to the other client.
func (s *scrubber) convertReferences(text string) string {
	s.noteCommand(text)
	return bracedText().ReplaceAllStringFunc(text, func(written string) string {
		kind, id, _ := strings.Cut(strings.TrimSuffix(written[2:], "}"), ":")
		switch {
		case strings.HasPrefix(written, "$$"), kind == "config", kind == "command":
			return written // only an editor can fill in the last two, so the entry will be refused
		case kind == "secret" && secrets.IsName(id):
			return written
		case kind == "input":
			return s.inputVariable(id, "your answer to VS Code's prompt")
		case strings.HasPrefix(kind, "user_config."):
			return s.inputVariable(strings.TrimPrefix(kind, "user_config."), "your value for the plugin's setting")
		case kind == "workspaceFolder":
			return s.projectVariable("WORKSPACE_FOLDER", "the path")
		case kind == "workspaceFolderBasename":
			return s.projectVariable("WORKSPACE_NAME", "the name")
		}
		return s.environmentReference(written)
	})
}

func (s *scrubber) environmentReference(written string) string {
	match := ourReference().FindStringSubmatch(written)
	if match == nil { // shell code, such as ${1}
		return "$" + written
	}
	name, fallback := match[1], strings.TrimPrefix(match[2], ":-")
	if own, isText := s.entry.Env[name].(string); isText && s.key == "args" && !strings.Contains(own, name) {
		return "$" + written // the server fills it in from its own env, as mcp-remote does
	}
	if fallback != "" && (isSecretName(name) || isSecretName(s.key[strings.LastIndex(s.key, ".")+1:])) {
		s.variables.report(name, s.server, s.locate("the default"))
		return "${" + name + "}"
	}
	return written
}

// projectVariable returns a reference to a new variable, for a project that only the other client knows.
func (s *scrubber) projectVariable(variable, what string) string {
	return "${" + s.variables.assign(s.server, variable, unknownContent+what, what+" of the project that it is to work on") + "}"
}

// inputVariable returns a reference to a new variable, for an answer that the other client keeps where we cannot read it.
func (s *scrubber) inputVariable(id, what string) string {
	question, fallback := id, ""
	for _, input := range itemsOf(cmp.Or(s.root.Get("inputs"), s.root.Get("mcp", "inputs"), s.root.Get("mcp.inputs"))) {
		if textAt(input, "id") != id {
			continue
		}
		question = cmp.Or(textAt(input, "description"), id)
		if value := textAt(input, "default"); value != "" && textAt(input, "password") != "true" && !isSecretName(id) {
			fallback = ":-" + bracedText().ReplaceAllStringFunc(value, s.fillFolder)
		}
	}
	if strings.ContainsAny(fallback, "{}") { // a default cannot hold these
		fallback = ""
	}
	content := unknownContent + s.path + "\x00" + id
	name := s.variables.assign(s.server, s.qualify(config.VariableName(id)), content, fmt.Sprintf("%s %.200q", what, question))
	return "${" + name + fallback + "}"
}
