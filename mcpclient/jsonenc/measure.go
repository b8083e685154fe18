package jsonenc

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// IndentedSize returns at least the size that JavaScript's JSON.stringify(value, null, 2) gives valid JSON, or one
// member of an object, that stands depth levels deep in an answer.
func IndentedSize(json string, depth int) (size int) {
	var last byte
	for _, token := range Tokens(json) {
		c := token[0]
		opened, closing := last == '{' || last == '[', c == '}' || c == ']'
		if closing {
			depth--
		}
		if last == ',' || opened != closing {
			size += LineStart(depth)
		}
		switch last = c; c {
		case '"':
			size += stringSize(token)
		case ':':
			size += len(": ")
		case '{', '[':
			depth++
			size++
		default:
			size += literalSize(token)
		}
	}
	return size
}

// LineStart is the size of a newline and the indentation after it.
func LineStart(depth int) int { return 1 + 2*depth }

// stringSize returns the size of a JSON string once JavaScript has read it and written it again. That undoes needless
// escapes, such as Python's for Chinese, and turns each byte that is not UTF-8 into three.
func stringSize(json string) int {
	if json = Readable(json); utf8.ValidString(json) {
		return len(json)
	}
	size := 0
	for _, r := range json {
		size += utf8.RuneLen(r)
	}
	return size
}

// literalSize allows for JavaScript, which writes 1e20 with all its digits.
func literalSize(literal string) int {
	if literal[0] > '9' || len(literal) < 16 && !strings.ContainsAny(literal, "eE") {
		return len(literal)
	}
	number, _ := strconv.ParseFloat(literal, 64)
	format := byte('e')
	if size := math.Abs(number); size < 1e21 && size >= 1e-6 {
		format = 'f'
	}
	return len(strconv.FormatFloat(number, format, -1, 64))
}
