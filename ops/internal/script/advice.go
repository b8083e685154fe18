package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/suggest"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

const (
	noModules    = "A script has no modules, files or network of its own. Use a server's tool: await search(query) finds one, and await call(server, tool, args) calls it. await writeFile(name, data) makes a new file."
	globals      = "A script has call(server, tool, args), search, describe, read, show, writeFile, sleep, input and console."
	noTypeScript = "The code must be plain JavaScript. There is no TypeScript: leave out types, interfaces and \"as\"."
	notPython    = "The code must be JavaScript, not Python."
)

// insteadOf says what to use in place of a global name that other JavaScript has.
func insteadOf(name string) string {
	switch name {
	case "require", "module", "exports", "fs", "path", "os", "__dirname", "__filename", "Deno", "Bun":
		return noModules
	case "fetch", "XMLHttpRequest", "WebSocket", "axios":
		return "A script has no network. Use the tool of a server that fetches or browses: await search(\"fetch a web page\") finds one."
	case "process":
		return "A script has no process or environment. Its arguments are in input. It ends with return, and prints with console.log."
	case "Buffer":
		return "There is no Buffer. From base64: new TextDecoder().decode(Uint8Array.fromBase64(text)). To base64: new TextEncoder().encode(text).toBase64()."
	case "document", "window", "DOMParser", "location", "navigator", "localStorage":
		return "A script does not run in a page. Pass page code, as a string, to a browser server's tool that evaluates it."
	case "args", "params":
		return "The request's arguments are in input."
	}
	return ""
}

// undefinedAdvice explains a name that is not defined. at is the position where it is used, or one before it on its line.
func undefinedAdvice(name string, at position, code string) string {
	line, word := at.before+at.after, regexp.QuoteMeta(name)
	const notInName = `[^\p{L}\p{N}_$.]`
	declared := regexp.MustCompile(`\b(?:const|let|var|function|class)\s+([\p{L}\p{N}_$]+)`).FindAllStringSubmatch(code, 1000)
	switch {
	case insteadOf(name) != "":
		return insteadOf(name)
	case matches(`[\w$]<(?:[^<>()]*[ ,<|])?`+word+`(?:[\[,| <][^()]*)?>+\(`, line):
		return noTypeScript
	case slices.Contains([]string{"True", "False", "None", "len", "range", "str", "int", "json"}, name):
		return notPython
	case name == "print":
		return "Print with console.log, or return the value."
	case slices.ContainsFunc(declared, func(match []string) bool { return match[1] == name }):
		return name + " is declared within a block or a function, and is not seen outside it. Declare it before that, with let."
	}
	for _, match := range declared {
		if len(name) > 3 && suggest.IsNearMiss(name, match[1], nil) {
			return "Did you mean " + match[1] + "?"
		}
	}
	if tool := submatch(`\bawait\s+`+word+`\.(\w+)\(`, line); tool != "" && !slices.Contains([]string{"mcp", "client", "page"}, name) {
		return fmt.Sprintf("If that is a server, write await call(%q, %q, args).", name, tool)
	}
	if matches(`(?:^|`+notInName+`)`+word+`(?:\.\w+)?\(`, line) {
		return globals
	}
	return "Nothing is kept from an earlier run. " + globals
}

// advice explains the engine's messages that say too little. at is where the error was thrown.
func (f *failure) advice(at position, code string) string {
	message := f.Failure.Error
	if f.Cause == wire.Syntax {
		return syntaxAdvice(message, at)
	}
	if name := submatch(`^ReferenceError: '(.*)' is not defined$`, message); name != "" {
		return undefinedAdvice(name, at, code)
	}
	switch {
	case f.isFailedImport():
		return noModules
	case message == "TypeError: not a function":
		if callee := submatch(`([\p{L}\p{N}_$.?]+)\s*$`, at.before); callee != "" && strings.HasPrefix(at.after, "(") {
			return "What is not a function is " + clip.Text(callee, 100) + ". Check the name, and the type of what it is called on: a call gives {text, data}, and only after await."
		}
		return "A function was expected on that line, perhaps as a callback."
	case strings.HasPrefix(message, "TypeError: ") && matches(`(?i)convert.* bigint|bigint (?:operands|argument)`, message):
		return "An integer of 2^53 or more is a BigInt, in data and input too, so that it keeps its digits. " +
			"Calculate with BigInts on both sides, as in id + 1n or BigInt(a) - BigInt(b). Use String(id) for text, and Number(n) only where rounding does no harm."
	case strings.HasSuffix(message, "is not iterable"):
		return "An array was expected. A Promise needs await, a call's result has its value in data, and an object needs Object.entries."
	case strings.HasSuffix(message, "Error: stack overflow"):
		return "That is the limit on nested calls, about 5,000, or 700 to 1,700 for async functions and callbacks. Look for endless recursion, or use a loop."
	case message == "InternalError: string too long":
		return "That passes the limit on memory. Look for endless growth."
	case strings.HasPrefix(message, "SyntaxError") && strings.Contains(f.Stack, "at parse (native)"):
		return "JSON.parse was given text that is not JSON. A call's data is parsed already, and is undefined if its text is not JSON."
	}
	return ""
}

// isFailedImport reports the failure of import(), for which the engine gives no line.
func (f *failure) isFailedImport() bool {
	return strings.HasPrefix(f.Failure.Error, "ReferenceError: could not load module")
}

func syntaxAdvice(message string, at position) string {
	line := at.before + at.after
	switch {
	case matches(`^\s*import\b|^\s*export\b.*\bfrom\b`, line):
		return noModules
	case matches(`\bawait\s*$`, at.before):
		return "await works only in an async function. Use for (const item of items), or await Promise.all(items.map(async item => …))."
	case strings.Contains(message, "unexpected end of string"), strings.Contains(message, "line terminator in regexp"):
		return `A string or a regular expression is not closed on its line. In JSON, the code's \n must be written \\n.`
	case strings.Contains(message, "redefinition"):
		return "That name is declared twice in one block. Rename one, or declare it once with let."
	case matches(`^\s*(?:def \w+\(|from \w+ import |elif |# |(?:for \w+ in|if [^(]).*:\s*$)|\bf["']`, line):
		return notPython
	case at.after == "":
		return "The code ends too soon: a bracket or a quote is not closed."
	case strings.HasPrefix(at.after, "/") && !strings.Contains(message, "unexpected token"), strings.Contains(message, "regular expression"):
		return `The regular expression is not valid. Put \ before a ( ) [ { * + ? or / that stands for itself. Flags go after it, as in /a/i, and a named group is (?<name>…).`
	case strings.HasSuffix(message, "unexpected character"):
		return fmt.Sprintf("The character %q is not JavaScript. Outside strings, quotes and punctuation must be ASCII.", []rune(at.after)[0])
	case matches(`^\s*(?:export )?(?:interface|type|enum|declare) \w|\w<[\w\s,|\[\]<>]+>\(`, line), matches(`^(?:\??:|(?:as|satisfies|implements) |![.;,)\[]|<)`, at.after),
		matches(`\(.*\w\??: *\w.*\).*=>|\): *\w.*=>`, line):
		return noTypeScript
	}
	return "Look for a missing or stray bracket, comma or quote, there or just before. The code is plain JavaScript, the body of an async function."
}

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// submatch returns the first group of a pattern's match. Patterns are compiled here, to cost nothing at start-up.
func submatch(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
