package saved

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/lazy"
)

// This file reads from a script's code which keys of its input it names, and whether it allows for their absence.
// Whether a run reaches such a place is left to the engine.

// A use is what the code does with one key of its input.
type use struct {
	key       string
	isGuarded bool   // by a default or a test
	fallback  string // the default, as it is written
	// isDirect says that the value is computed with, and not only handed on to a variable, an object or a function of the script.
	isDirect bool
}

const maxKeys = 100

var (
	token = lazy.Regexp(`^(?:\s+|//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w.]*|[\pL\pN_$]+|[=!]==?|=>|[<>]=|\?\?=?|\|\|=?|&&|\?\.|\.\.\.|(?s:.))`)
	// These two start after their first character.
	templateText = lazy.Regexp("^(?s:\\\\.|[^`\\\\])*?(?:`|\\$\\{|$)")
	regexpText   = lazy.Regexp(`^(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n\[])+/`)

	isWord    = lazy.Matcher(`^[\pL_$]`)
	isLiteral = lazy.Matcher(`^(["'\d]|(undefined|null|true|false)$)`)
)

// tokens are those of JavaScript code, without comments. A piece of a template's text is one backquote.
type tokens []string

func tokenize(code string) (all tokens) {
	var braces []bool // for each that is open, whether it began in a template
	for code != "" {
		text := token().FindString(code)
		code = code[len(text):]
		endsPlaceholder := text == "}" && len(braces) > 0 && braces[len(braces)-1]
		switch text {
		case "{":
			braces = append(braces, false)
		case "}":
			braces = braces[:max(len(braces)-1, 0)]
		}
		switch {
		case strings.TrimSpace(text) == "" || strings.HasPrefix(text, "//") || strings.HasPrefix(text, "/*"):
			continue
		case text == "`" || endsPlaceholder:
			skipped := templateText().FindString(code)
			if text, code = "`", code[len(skipped):]; strings.HasSuffix(skipped, "${") {
				braces = append(braces, true)
			}
		case text == "/" && all.is(len(all)-1, "( , = : [ ! && || ? { ; => return"):
			code = code[len(regexpText().FindString(code)):]
		}
		all = append(all, text)
	}
	return all
}

func (t tokens) at(i int) string {
	if i < 0 || i >= len(t) {
		return ""
	}
	return t[i]
}

// is reports whether a token is one of the choices, which are separated by spaces.
func (t tokens) is(i int, choices string) bool {
	return t.at(i) != "" && strings.Contains(" "+choices+" ", " "+t[i]+" ")
}

// follows reports whether the tokens from i on are these.
func (t tokens) follows(i int, wanted ...string) bool {
	return i >= 0 && i+len(wanted) <= len(t) && slices.Equal(t[i:i+len(wanted)], wanted)
}

func (t tokens) name(i int) string { return strings.Trim(t.at(i), `"'`) }

// usesOf returns the use of each key that the example has or the code names.
func usesOf(code string, example gjson.Result) (uses []use) {
	t := tokenize(code)
	var keys []string
	variables := map[string][]string{} // that take the value of a key
	add := func(key, variable string) {
		if !slices.Contains(keys, key) && len(keys) < maxKeys {
			keys = append(keys, key)
		}
		variables[key] = append(variables[key], variable)
	}
	for key := range example.ForEach {
		add(key.Str, "")
	}
	functions := map[string]int{} // where the parameters of each begin
	for i := range t {
		switch {
		case t[i] != "(":
		case t.is(i-2, "function"):
			functions[t[i-1]] = i
		case t.is(i-1, "="):
			functions[t.at(i-2)] = i
		case t.is(i-2, "=") && t.is(i-1, "async function"):
			functions[t.at(i-3)] = i
		}
	}
	var braces []int
	for i := range t {
		switch {
		case t[i] == "input" && t.is(i-1, "const let var"): // it is the script's own variable
			return t.judge(keys, variables)
		case t[i] == "input" && !t.is(i-1, ". ?.") && (t.is(i+1, ". ?.") && isWord(t.at(i+2)) && !t.is(i+3, "(") || t.is(i+1, "[") && t.name(i+2) != t.at(i+2)):
			add(t.name(i+2), t.takerOf(i, functions))
		case t[i] == "{":
			braces = append(braces, i)
		case t[i] == "}" && len(braces) > 0:
			open := braces[len(braces)-1]
			braces = braces[:len(braces)-1]
			isParameter := t.is(open-1, "(") && (open <= 2 && !isWord(t.at(open-2)) || t.is(open-2, "main") && t.is(open-3, "function") || open <= 4 && t.is(open-2, "async function"))
			if isParameter || t.follows(i+1, "=", "input") && !t.is(i+3, ". ?. [") {
				t.eachInPattern(open, add)
			}
		}
	}
	return t.judge(keys, variables)
}

// reach bounds how many tokens of a list of arguments or parameters are looked at.
const reach = 50

// callAround returns where the parenthesis opens within which i stands, or -1, and how many commas lie between.
func (t tokens) callAround(i int) (open, commas int) {
	for open = i - 1; open >= 0 && i-open <= reach && !t.is(open, ") { } ;"); open-- {
		switch t[open] {
		case "(":
			return open, commas
		case ",":
			commas++
		}
	}
	return -1, 0
}

// isLostAt reports whether the value at i goes, perhaps converted, to a method that accepts undefined or NaN in
// silence: rows.slice(0, undefined) gives every row.
func (t tokens) isLostAt(i int) bool {
	open, _ := t.callAround(i)
	for i-open < reach && t.is(open-1, "Number parseInt parseFloat min max") {
		open, _ = t.callAround(open - 1)
	}
	return t.is(open-2, ". ?.") && t.is(open-1, "slice splice toSpliced substring substr at take drop split match indexOf lastIndexOf includes startsWith endsWith")
}

// takerOf returns the variable, or the parameter of one of the script's functions, that is given the value at i, or "".
func (t tokens) takerOf(i int, functions map[string]int) string {
	if t.is(i-1, "=") {
		return t.at(i - 2)
	}
	call, commas := t.callAround(i)
	open, isDeclared := functions[t.at(call-1)]
	for at := open + 1; isDeclared && at < min(open+reach, len(t)) && t[at] != ")"; at++ {
		if commas == 0 && isWord(t[at]) {
			return t[at]
		} else if t[at] == "," {
			commas--
		}
	}
	return ""
}

// eachInPattern yields the keys of a destructuring pattern, such as {month, top: limit = 5}, with their variables.
func (t tokens) eachInPattern(open int, yield func(key, variable string)) {
	for i, depth := open+1, 1; depth > 0 && i < len(t); i++ {
		switch {
		case t.is(i, "{ [ ("):
			depth++
		case t.is(i, "} ] )"):
			depth--
		case depth == 1 && t.is(i-1, "{ ,") && t.is(i+1, ":"):
			yield(t.name(i), t.at(i+2))
		case depth == 1 && t.is(i-1, "{ ,") && t[i] != "...":
			yield(t.name(i), "")
		}
	}
}

// judge finds the use of each key from the places that name it, or a variable that took its value.
func (t tokens) judge(keys []string, variables map[string][]string) []use {
	uses := make([]use, len(keys))
	places := map[string][]int{}
	for i := range t {
		places[t.name(i)] = append(places[t.name(i)], i)
	}
	for k, key := range keys {
		u := &uses[k]
		u.key = key
		for _, name := range slices.Compact(slices.Sorted(slices.Values(append(variables[key], key)))) {
			for _, i := range places[name] {
				if name != "" {
					t.judgePlace(i, u)
				}
			}
		}
	}
	return uses
}

const comparisons = "== === != !== < > <= >="

func (t tokens) judgePlace(i int, u *use) {
	before, after := i-1, i+1
	isMember := t.is(before, ". ?.") || t.is(before, "[") && t.is(after, "]") && !isWord(t[i])
	switch {
	case isMember && !t.is(i-2, "input arguments args params options opts"):
		return
	case isMember:
		before, after = i-3, after+strings.Count(t[i-1], "[")
	case !isWord(t[i]): // text
		u.isGuarded = u.isGuarded || t.is(after, "in") || t.is(i-2, "hasOwnProperty") || t.is(i-4, "hasOwn")
		return
	}
	next := after // beyond a conversion, as in Number(input.top) || 5
	for t.is(next, ")") && t.is(before, "(") || t.follows(next, ",", "10", ")") {
		next += 1 + strings.Count(t[next], ",")
	}
	isCompared := t.is(before, comparisons) || t.is(after, comparisons) || t.is(before-1, "includes startsWith endsWith") && t.is(before, "(") && t.is(after, ")")
	isOperand := isCompared || t.is(before, "+ - * / %") || t.is(after, "+ - * / % . [") || t.is(before, "`") && t.is(after, "`")
	// A comparison with a missing value is merely false, so like a lost argument it leaves no trace that a run could find.
	u.isDirect = u.isDirect || isOperand && isMember || isCompared || t.isLostAt(before+1)
	switch {
	case t.is(before, "!") && t.is(after, ")") && (t.is(after+1, "throw") || t.follows(after+1, "{", "throw")): // the script reports the missing key itself, so it is required
	case t.is(after, "== === != !==") && isLiteral(t.at(after+1)), t.is(before, "== === != !==") && isLiteral(t.at(before-1)), t.is(before, "! typeof"):
		u.isGuarded = true
	case isOperand: // a default or a test after it is that of the result
	case t.is(next, "?? ??= || ||=") || t.is(after, "=") && (isMember || t.is(before, "{ , ( :")):
		u.isGuarded, u.fallback = true, cmp.Or(u.fallback, t.at(next+1))
	case t.is(next, "? ?. &&") || t.is(before, "&& ||") || t.is(before, "(") && t.is(before-1, "if while switch isArray isNaN isFinite isInteger Boolean"):
		u.isGuarded = true
	}
}
