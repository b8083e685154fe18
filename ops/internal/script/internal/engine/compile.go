package engine

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	lib "modernc.org/libquickjs"

	"queqiao-mcp/ops/internal/script/internal/wire"
)

// A script is compiled as an async function, whatever form its code has. The engine's own parser decides between the
// forms, and nothing runs until one is chosen. Every line keeps its number.
//
// The function is an arrow, so that "arguments" can be a global. js/loop.cjs gives it two parameters: $run takes the
// script's value, and calls it with the input if it is a function. $last takes a value that the code only implies.

// A syntaxError says that a script does not parse.
type syntaxError struct {
	message, stack string
	line, column   int
}

func (s *syntaxError) Error() string { return s.message }

func asBody(code string) string { return within("(async ($run, $last) => {", code, "})") }

func asValue(code string) string { return within("(async ($run, $last) => $run((", code, ")))") }

// within gives the suffix a line of its own, in case the code ends in a comment.
func within(prefix, code, suffix string) string {
	return fmt.Sprintf("%-*s%s\n%s", wire.PrefixLength, prefix, code, suffix)
}

// sourceOf returns the source of a script's function. Code that is a single expression, such as a function, becomes that
// function's value. Any other code is its body.
func (e *engine) sourceOf(code string) (string, error) {
	code, entry := e.withoutExports(code)
	if expression, ok := e.expressionIn(code); ok {
		return asValue(expression), nil
	}
	declaredAs := anyValue
	if entry == "" {
		entry, declaredAs = "main", isFunction
	}
	if e.declaresUnused(code, entry, declaredAs) {
		return asBody(code + "\n;return $run(" + entry + ")"), nil
	}
	if source := asBody(e.returningLast(code)); e.parses(source) {
		return source, nil
	}
	return "", e.whyNot(code)
}

// whyNot parses code as a body and as an expression. It returns the error that lies further in, since that is the form
// which the author meant.
func (e *engine) whyNot(code string) error {
	failure := e.syntaxErrorOf(asBody(code))
	if failure == nil {
		return errors.New("the code cannot be compiled")
	}
	if expressions := asExpressions(code); len(expressions) > 0 {
		other := e.syntaxErrorOf(asValue(expressions[0]))
		if other != nil && cmp.Or(other.line-failure.line, other.column-failure.column) > 0 {
			return other
		}
	}
	return failure
}

func (e *engine) parses(source string) bool { return e.syntaxErrorOf(source) == nil }

// syntaxErrorOf runs none of the source, and returns nil if it parses.
func (e *engine) syntaxErrorOf(source string) (failure *syntaxError) {
	compiled := e.eval(source, wire.FileName, lib.MJS_EVAL_FLAG_COMPILE_ONLY)
	if compiled.Ftag != lib.EJS_TAG_EXCEPTION {
		e.free(compiled)
		return nil
	}
	exception := lib.XJS_GetException(e.tls, e.context)
	defer e.free(exception)
	defer e.dropException() // memory may be full
	defer catch()
	failure = &syntaxError{}
	failure.message = e.textOf(exception)
	failure.stack = e.propertyOf(exception, "stack")
	failure.line, _ = strconv.Atoi(e.propertyOf(exception, "lineNumber"))
	failure.column, _ = strconv.Atoi(e.propertyOf(exception, "columnNumber"))
	return failure
}

// spaceOrComment is a pattern for what may stand between two tokens.
const spaceOrComment = `\s|//.*(?:\n|$)|/\*(?:[^*]|\*+[^*/])*\*+/`

// expressionIn returns code as an expression, if it is one.
func (e *engine) expressionIn(code string) (string, bool) {
	for _, expression := range asExpressions(code) {
		if e.parses(asValue(expression)) {
			return expression, true
		}
	}
	return "", false
}

// asExpressions returns candidates for code as one expression, for the parser to try: the code without its last
// semicolon, and then also without what looks like comments at its end. There is none for a function's declaration with
// more code after it, since "function f() {} (x)" would parse as a call of f.
func asExpressions(code string) []string {
	expressions := []string{strings.TrimRightFunc(code, func(r rune) bool { return r == ';' || unicode.IsSpace(r) })}
	if lastLine := expressions[0][strings.LastIndexByte(expressions[0], '\n')+1:]; strings.Contains(lastLine, "//") || strings.HasSuffix(lastLine, "*/") {
		expressions = append(expressions, pattern(`(?:;|([})]))(?:;|`+spaceOrComment+`)*$`).ReplaceAllString(code, "$1"))
	}
	declares := strings.Contains(code, "function") && begins(code, `(?:async\s+)?function\b`)
	return slices.DeleteFunc(expressions, func(expression string) bool { return declares && !strings.HasSuffix(expression, "}") })
}

// withoutExports makes plain code of a module, and keeps each line and column. Its entry is the default export, or else its
// only exported function.
func (e *engine) withoutExports(code string) (_, entry string) {
	const most = 50
	if !strings.Contains(code, "export") {
		return code, ""
	}
	var functions []string
	exports := pattern(`\b(export\s*\{[^{}]*\}|export\s+default\b|export\b)\s*(?:(?:async\s+)?function\s+([\w$]+)|const\s+([\w$]+)` + isFunction + `)?`)
	for _, at := range exports.FindAllStringSubmatchIndex(code, most) {
		if !e.isStatementAt(code, at[0]) { // it is in a string or a comment, say
			continue
		}
		group := func(n int) string { return code[max(at[2*n], 0):max(at[2*n+1], 0)] }
		keyword, name, plain := group(1), group(2)+group(3), ""
		variable := pattern(`^(\s+([A-Za-z_$][\w$]*))[ \t]*(?:[;\n]|/[/*]|$)`).FindStringSubmatch(code[at[3]:])
		switch isDefault := strings.HasSuffix(keyword, "default"); {
		case strings.HasSuffix(keyword, "}"):
		case isDefault && name != "":
			entry = name
		case isDefault && variable != nil:
			entry, keyword = variable[2], keyword+variable[1]
		case isDefault:
			plain, entry = "var $default =", "$default"
		case name != "":
			functions = append(functions, name)
		}
		code = code[:at[2]] + plain + pattern(`[!-~]`).ReplaceAllString(keyword[len(plain):], " ") + code[at[2]+len(keyword):]
	}
	if entry == "" && len(functions) == 1 {
		entry = functions[0]
	}
	return code, entry
}

// isStatementAt reports whether a statement of the top level may begin at an offset.
func (e *engine) isStatementAt(code string, offset int) bool {
	return e.parses(asBody(code[:offset])) && !e.parses(asBody(code[:offset]+"@"))
}

// Patterns for what follows a variable's name in its declaration.
const (
	anyValue   = `\s*=`
	isFunction = anyValue + `\s*(?:async\b|function\b|(?:\([^()]*\)|\w+)\s*=>)`
)

// declaresUnused reports whether code declares a name at its top level, as a function or as a variable that matches
// declaredAs, and cannot use it. The parser decides: a reserved word is put wherever else that name or eval stands,
// which is an error except in a string, a comment or a property's name.
func (e *engine) declaresUnused(code, name, declaredAs string) bool {
	if !strings.Contains(code, name) {
		return false
	}
	word := regexp.QuoteMeta(name)
	declaration := pattern(`\bfunction\s+` + word + `\b|\b(?:const|let|var)\s+` + word + declaredAs)
	renamed := declaration.ReplaceAllStringFunc(code, func(found string) string { return withWords(found, "$declared", name) })
	return renamed != code && e.parses(asBody(withWords(renamed, "enum", name, "eval"))) &&
		e.parses(asBody(code)) && !e.parses(asBody(code+"\n;let "+name))
}

// withWords puts a replacement in the place of each of some whole words.
func withWords(code, replacement string, words ...string) string {
	return pattern(`[\w$]+`).ReplaceAllStringFunc(code, func(word string) string {
		if slices.Contains(words, word) {
			return replacement
		}
		return word
	})
}

// assignment is a pattern for the start of a statement that stores a value, which nobody means to return.
const assignment = `[\w$.]+(?:\[[^\]]*\][\w$.]*)*\s*(?:[-+*/%]|\|\||&&|\?\?)?=[^=>]`

// returningLast adds the return that is missing from code whose last statement is an expression. Without the value, a
// model would run the script again, and repeat its writes.
func (e *engine) returningLast(code string) string {
	budget := 4 << 20 // of bytes to parse
	for at := len(code) - 1; at > 0 && budget > 0; at-- {
		if !strings.ContainsRune(";}\n", rune(code[at-1])) {
			continue
		}
		before, last := code[:at], strings.TrimLeft(code[at:], " \t")
		if last == "" || last[0] == '\n' || last[0] == ';' {
			continue
		}
		budget -= 2*len(last) + 1000
		if strings.HasPrefix(last, "return ") && e.parses(asBody(last)) {
			break
		}
		expression, ok := e.expressionIn(last)
		if !ok {
			continue
		}
		budget -= 3 * len(before)
		if !e.startsStatement(before, last) {
			continue
		}
		if begins(last, `(?:async\s+)?function\s*\*?\s*[\w$]|class\b|set(?:Timeout|Interval|Immediate)\b`) || begins(last, assignment) { // a declaration, a timer's id or an assignment
			break
		}
		added := ";return " + e.takerOf(before, expression) + "(("
		if returning := code[:len(code)-len(last)] + added + expression + "\n))"; e.parses(asBody(returning)) {
			e.added = additionAfter(code[:len(code)-len(last)], added)
			return returning
		}
	}
	return code
}

// An addition is text that was put into a line of the script.
type addition struct{ line, column, length int }

func additionAfter(before, text string) addition {
	before = strings.Repeat(" ", wire.PrefixLength) + before
	return addition{strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1, len(text)}
}

// undoIn gives a backtrace the columns of the code as it was written.
func (a addition) undoIn(stack string) string {
	place := fmt.Sprintf("%s:%d:", wire.FileName, a.line)
	return pattern(place+`\d+`).ReplaceAllStringFunc(stack, func(found string) string {
		column, _ := strconv.Atoi(found[len(place):])
		return place + strconv.Itoa(max(min(column, a.column), column-a.length))
	})
}

// startsStatement reports whether last is a statement of its own after before, and not the rest of one.
func (e *engine) startsStatement(before, last string) bool {
	if !e.parses(asBody(before)) {
		return false
	}
	couldContinue := begins(last, "[-+(\\[`]|/[^/*]")
	return !couldContinue || !e.parses(asBody(before+"\n* 1"))
}

// takerOf names the parameter that takes a last expression: $run for a function that the code cannot have called, none
// for another variable or a call of the code's own function, which count as returned, and $last for anything else.
func (e *engine) takerOf(before, expression string) string {
	if begins(expression, `async\b|function\b|(?:\([^()]*\)|[\w$]+)\s*=>`) {
		return "$run"
	}
	if name := pattern(`^(?:` + spaceOrComment + `)*([\w$]+)\s*$`).FindStringSubmatch(expression); name != nil {
		if e.declaresUnused(before, name[1], anyValue) {
			return "$run"
		}
		return ""
	}
	call := pattern(`^(?:await\s+)?([\w$]+)\s*\(`).FindStringSubmatch(expression)
	if call != nil && pattern(`\b(?:function|const|let|var)\s+`+regexp.QuoteMeta(call[1])+`\s*[(=]`).MatchString(before) {
		return ""
	}
	return "$last"
}

// begins reports whether the first tokens of code match a pattern.
func begins(code, tokens string) bool {
	return pattern(`^(?:` + spaceOrComment + `)*(?:` + tokens + `)`).MatchString(code)
}

var patterns = map[string]*regexp.Regexp{}

// pattern compiles on first use, so that a plain script pays for none.
func pattern(source string) *regexp.Regexp {
	if patterns[source] == nil {
		patterns[source] = regexp.MustCompile(source)
	}
	return patterns[source]
}
