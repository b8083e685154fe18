package jsonc

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/scanner"
	"unicode"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/lazy"
)

const maxNesting = 200

// syntaxError says where the text stops being JSON, and how to mend it.
func syntaxError(text string, offset int, advice string) error {
	return fmt.Errorf("%v: %s", (&cursor{text: text}).advance(offset), advice)
}

// checkText refuses what hujson would misread (another encoding) or not survive (it recurses without a limit).
func checkText(text string) error {
	for offset, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\uFFFD") {
			return syntaxError(text, offset, "this is not UTF-8 text. Save the file as UTF-8.")
		}
	}
	var tokens scanner.Scanner
	tokens.Init(strings.NewReader(text))
	tokens.Mode = scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	tokens.Error = func(*scanner.Scanner, string) {} // hujson reports these
	for depth := 0; depth <= maxNesting; {
		switch tokens.Scan() {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case scanner.EOF:
			return nil
		}
	}
	return syntaxError(text, tokens.Offset, "brackets are nested too deeply. Remove the extra ones.")
}

// explain rewords an error of hujson, which quotes the text and has its position only in the message.
func explain(text string, err error) error {
	var line, column, offset int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	for range line - 1 {
		offset += strings.IndexByte(text[offset:], '\n') + 1
	}
	offset = min(offset+max(column-1, 0), len(text))

	cause := errors.Unwrap(err).Error()
	switch {
	case yamlStart().MatchString(text):
		return syntaxError(text, 0, "this is YAML, which is not read. Write the same keys as JSON.")
	case strings.HasPrefix(cause, `invalid literal: "`):
		length, advice := explainString(text[offset:])
		return syntaxError(text, offset+length, advice)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return syntaxError(text, len(text), "the file ends too early. Close every string, comment, [ and {, or save it again.")
	}
	return syntaxError(text, offset, explainCharacter(text[offset:], cause))
}

var (
	// yamlStart matches a first key without quotes, unless a bracket follows it as in JavaScript.
	yamlStart        = lazy.Regexp(`^(\s*(#.*|%YAML.*|---\s*)\n)*\s*(- +)?[^\s"{\[:/]+:([ \t]*\r?\n|[ \t]+[^\s{\[])`)
	validStringStart = lazy.Regexp(`^"([^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[[:xdigit:]]{4})*`)
	endsInBackslash  = lazy.Regexp(`\\"[\s,\]}]*$`)
)

// BackslashAdvice is the cure for a Windows path that was typed as it is.
const BackslashAdvice = `a single backslash starts an escape in JSON. In a Windows path, double each one (C:\\Users\\me) or use slashes (C:/Users/me).`

// explainString finds the fault in the string that rest starts with.
func explainString(rest string) (offset int, advice string) {
	valid := validStringStart().FindString(rest)
	switch {
	case strings.HasPrefix(rest[len(valid):], `\`), endsInBackslash().MatchString(valid):
		return len(valid), BackslashAdvice
	case strings.ContainsAny(valid, "“”"):
		return strings.IndexAny(valid, "“”"), quoteAdvice
	case strings.HasPrefix(rest[len(valid):], "\t"):
		return len(valid), `a string holds a tab. Remove it, or write \t.`
	}
	return len(valid), `a string is not closed on its line. Add the closing ", or write a line break as \n.`
}

const quoteAdvice = `JSON takes only straight double quotes. Replace this one, and any like it, with ".`

func explainCharacter(rest, cause string) string {
	r, _ := utf8.DecodeRuneInString(rest)
	switch {
	case strings.HasPrefix(rest, "```"):
		return "this is a Markdown fence, copied with the snippet. Delete its line."
	case strings.ContainsRune("“”„‘’«»＂'`", r):
		return quoteAdvice
	case strings.ContainsRune("，：｛｝［］【】", r):
		return fmt.Sprintf("%c is full-width punctuation. Type its ASCII form.", r)
	case !unicode.IsPrint(r):
		return fmt.Sprintf("there is an invisible character (%U) here. Delete it, or type a plain space.", r)
	case r == '#':
		return "# does not start a comment in JSON. Write // instead."
	case strings.HasPrefix(cause, "invalid literal"), strings.HasSuffix(cause, "object name") && r != '"' && unicode.IsLetter(r):
		return `this is not a JSON value. Put keys and text in double quotes; write numbers as plain digits, and true or false in lower case.`
	case strings.HasSuffix(cause, "top-level value") && r == ':':
		return "the outer braces are missing. Put { at the start of the file and } at its end."
	case strings.HasSuffix(cause, "top-level value"):
		return `there is more text after the closing bracket. Remove it, or move it inside the outer { }.`
	case strings.HasSuffix(cause, "after object name"):
		return "a colon is missing after the key. Add it."
	case strings.Contains(cause, "after object value"):
		return `a comma or } is missing before this. Add it; a quote inside a string is written \".`
	case strings.Contains(cause, "after array value"):
		return `a comma or ] is missing before this. Add it; a quote inside a string is written \".`
	}
	return "a key or value is missing here. Add it, or remove the stray character."
}
