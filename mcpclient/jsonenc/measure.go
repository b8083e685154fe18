package jsonenc

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A Measurement is what one pass over JSON learns, without parsing or copying it.
type Measurement struct {
	// Indented is at least the size of JavaScript's JSON.stringify(value, null, 2).
	Indented int
	HasNull  bool
}

// Measure reads valid JSON, or one member of an object, that stands depth levels deep in an answer. stringSize
// gives the size of a JSON string: StringBound or ExactStringSize.
func Measure(json string, depth int, stringSize func(string) int) (m Measurement) {
	var last byte
	for i := 0; i < len(json); {
		c, length := json[i], 1
		if c <= ' ' {
			i++
			continue
		}
		opened, closing := last == '{' || last == '[', c == '}' || c == ']'
		if closing {
			depth--
		}
		if last == ',' || opened != closing {
			m.Indented += LineStart(depth)
		}
		switch c {
		case '"':
			length = stringLength(json[i:])
			m.Indented += stringSize(json[i : i+length])
		case ':':
			m.Indented += len(": ")
		case '{', '[':
			depth++
			m.Indented++
		case '}', ']', ',':
			m.Indented++
		default:
			if length = strings.IndexAny(json[i:], ",]} \t\r\n"); length < 0 {
				length = len(json) - i
			}
			m.Indented += literalSize(json[i : i+length])
			m.HasNull = m.HasNull || c == 'n'
		}
		last, i = c, i+length
	}
	return m
}

// IndentedSize returns at least the size of valid JSON once a host has indented it, depth levels deep in an answer.
func IndentedSize(json string, depth int) int { return Measure(json, depth, StringBound).Indented }

// LineStart is the size of a newline and the indentation after it.
func LineStart(depth int) int { return 1 + 2*depth }

// stringLength returns the length of the JSON string that json starts with.
func stringLength(json string) int {
	for end := 1; ; end++ {
		next := strings.IndexByte(json[end:], '"')
		if next < 0 {
			return len(json)
		}
		end += next
		backslashes := 0
		for json[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end + 1
		}
	}
}

// StringBound returns at least the size of a JSON string once JavaScript has read it and written it again. That
// only shortens escapes, but turns each byte that is not UTF-8 into three.
func StringBound(json string) int {
	if utf8.ValidString(json) {
		return len(json)
	}
	size := 0
	for _, r := range json {
		size += utf8.RuneLen(r)
	}
	return size
}

// ExactStringSize is StringBound less the escapes that JavaScript does not write, such as Python's for Chinese.
func ExactStringSize(json string) int {
	if !strings.Contains(json, `\u`) && !strings.Contains(json, `\/`) {
		return StringBound(json)
	}
	return StringBound(Readable(gjson.Parse(json)))
}

// literalSize returns at least the size of a number, true, false or null. JavaScript writes 1e20 with all its digits.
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
