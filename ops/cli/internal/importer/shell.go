package importer

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/ops/cli/internal/edit"
)

// Snippets start servers through cmd, sh or wsl, mostly to get round a client that cannot run npx.cmd or has no cwd.
// This file takes such a wrapper off where it would not work here.

// RemoveShell takes off a shell that could not run the entry's command on this system, and returns sentences that
// say what it did. It disables an entry whose shell code it cannot convert.
func RemoveShell(entry *edit.Entry) (notes []string) {
	c := &candidate{entry: *entry}
	c.removeShell(onWindows)
	*entry = c.entry
	return c.notes
}

func (c *candidate) removeShell(forWindows bool) {
	command := c.entry.Command
	// Under WSL, a file of the Linux side may call cmd.exe on purpose.
	lacksProgram := c.account.windowsSide || !isInstalled(command)
	switch name := programName(command); {
	case name == "cmd" && (forWindows || lacksProgram):
		c.removeCmd(forWindows)
	case name == "wsl" && !forWindows && lacksProgram:
		c.removeWSL()
	case slices.Contains([]string{"sh", "bash", "zsh"}, name) && forWindows && lacksProgram:
		if args := c.entry.Args; len(args) == 2 && (args[0] == "-c" || args[0] == "-lc") {
			c.replaceShell(splitWords(args[1], shWord()))
		}
	case name == "env" && forWindows && lacksProgram:
		c.replaceShell(c.entry.Args, true)
	}
}

var (
	// Each of these matches && or one word without shell syntax other than quotes and ${NAME}.
	cmdWord = lazy.Regexp(`&&|(?:"[^"]*"|[^\s"&|<>^])+`)
	shWord  = lazy.Regexp("&&|(?:\\$\\{[^{}]*\\}|'[^'$]*'|\"(?:\\$\\{[^{}]*\\}|[^\"$`\\\\])*\"|[^\\s\"'&|<>;()$`\\\\*?#])+")

	isCmdOperator   = lazy.Matcher(`&&|^(?:[&|]|\|\||\d?[<>]\S*)$`)
	codePageChange  = lazy.Regexp(`(?i)^chcp \d+ *(?:> *nul *)?&&`)
	percentVariable = lazy.Regexp(`%([A-Za-z_][\w()]+)%`)
	assignment      = lazy.Regexp(`(?s)^([A-Za-z_]\w*)=(.*)$`)
	doubleQuoted    = lazy.Regexp(`"([^"]*)"`)
	anyQuoted       = lazy.Regexp(`"([^"]*)"|'([^']*)'`)
)

// splitWords splits shell code into words without their quotes. It fails if the code has anything but words.
func splitWords(code string, word *regexp.Regexp) (words []string, ok bool) {
	quoted := anyQuoted()
	if word == cmdWord() {
		quoted = doubleQuoted()
	}
	for _, match := range word.FindAllString(code, -1) {
		words = append(words, quoted.ReplaceAllString(match, "$1$2"))
	}
	return words, strings.TrimSpace(word.ReplaceAllString(code, "")) == ""
}

func (c *candidate) removeCmd(forWindows bool) {
	args := c.entry.Args
	at := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "/c") || strings.EqualFold(arg, "/k") })
	if at < 0 || at == len(args)-1 {
		return
	}
	words, ok := slices.Clone(args[at+1:]), true
	hasOperators := slices.ContainsFunc(words, isCmdOperator)
	// On Windows we pass one argument to cmd as shell code, and several as quoted words. So an entry works there as it
	// is, unless it has operators among several arguments.
	if forWindows && (len(words) == 1 || !hasOperators) {
		return
	}
	code := joinForCmd(words)
	if len(words) == 1 || hasOperators {
		words, ok = splitWords(codePageChange().ReplaceAllString(code, ""), cmdWord())
	}
	for i, word := range words {
		if !strings.Contains(word, "://") { // an address has %XX
			words[i] = percentVariable().ReplaceAllString(word, "$${$1}")
		}
	}
	if forWindows && (!ok || !c.runDirectly("cmd", words)) {
		c.entry.Args = append(args[:at+1], code)
		c.note("Its arguments were joined into one, so that cmd reads the operators in them.")
	} else if !forWindows {
		c.replaceShell(words, ok)
	}
}

// joinForCmd returns the code that cmd.exe gets from a client that quotes only arguments with spaces.
func joinForCmd(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if len(words) > 1 && strings.Contains(word, " ") && !strings.Contains(word, `"`) && !strings.Contains(word, "&&") {
			quoted[i] = `"` + word + `"`
		}
	}
	return strings.Join(quoted, " ")
}

// removeWSL takes off wsl.exe, unless it is needed to reach another distribution or user.
func (c *candidate) removeWSL() {
	e := &c.entry
	args, cwd, usesShell, isElsewhere := e.Args, e.Cwd, true, false
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		flag := args[0]
		if flag == "-e" || flag == "--exec" || flag == "--" {
			args, usesShell = args[1:], flag == "--"
			break
		}
		switch flag {
		case "--cd":
			cwd = args[1]
		case "-d", "--distribution":
			isElsewhere = isElsewhere || !strings.EqualFold(args[1], os.Getenv("WSL_DISTRO_NAME"))
		default:
			isElsewhere = true
		}
		args = args[2:]
	}
	switch {
	case len(args) == 0:
		return
	case isElsewhere && paths.UnderWSL():
		e.Command = "wsl.exe"
		return
	case usesShell && (strings.ContainsAny(args[0], " =") || slices.ContainsFunc(args, isCmdOperator)):
		args = []string{"sh", "-c", strings.Join(args, " ")}
	}
	e.Command, e.Args, e.Cwd = args[0], args[1:], cwd
	c.note("It was started through wsl, and now runs directly.")
}

// replaceShell is runDirectly for a shell that this system lacks. isSimple says that words are all of the shell's code.
func (c *candidate) replaceShell(words []string, isSimple bool) {
	if shell := programName(c.entry.Command); !isSimple || !c.runDirectly(shell, words) {
		c.disable(`It needs %s, which this system lacks, for more than starting a program. Put that program in "command", then enable it.`, shell)
	}
}

// runDirectly replaces the entry's shell by what it would do: any number of cd, set and export, and then one program,
// all joined by &&. It reports false, and changes nothing, for any other code.
func (c *candidate) runDirectly(shell string, words []string) bool {
	cwd, env := c.entry.Cwd, map[string]any{}
	for end := slices.Index(words, "&&"); end >= 0; end = slices.Index(words, "&&") {
		if end < 2 {
			return false
		}
		verb, operands := strings.ToLower(words[0]), words[1:end]
		if verb == "cd" && strings.EqualFold(operands[0], "/d") {
			operands = operands[1:]
		}
		operand := strings.Join(operands, " ") // cmd needs no quotes around a space here
		switch set := assignment().FindStringSubmatch(operand); {
		case verb == "cd" && cwd != "" && isRelative(operand):
			cwd = filepath.Join(cwd, operand)
		case verb == "cd":
			cwd = operand
		case set != nil && (verb == "set" || verb == "export" && len(operands) == 1):
			env[set[1]] = set[2]
		default:
			return false
		}
		words = words[end+1:]
	}
	for ; len(words) > 0; words = words[1:] {
		if set := assignment().FindStringSubmatch(words[0]); set != nil {
			env[set[1]] = set[2]
		} else if words[0] != "exec" && words[0] != "call" {
			break
		}
	}
	if len(words) == 0 || strings.IndexAny(words[0], "-(") == 0 {
		return false
	}
	c.note("It was started through %s, and now runs directly.", shell)
	c.entry.Command, c.entry.Args, c.entry.Cwd = words[0], words[1:], cwd
	maps.Copy(c.entry.Env, env)
	return true
}
