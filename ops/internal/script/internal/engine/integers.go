package engine

import (
	"strconv"
	"strings"
	"unsafe"

	"queqiao-mcp/mcpclient/jsonenc"
)

// fewestDigits is the length of the shortest integer that a number cannot hold safely.
const fewestDigits = 16

// mayHaveLargeInteger looks for a run of digits. It reads only every 16th character until it meets a digit.
func mayHaveLargeInteger[Char uint8 | uint16](text []Char) bool {
	for last := fewestDigits - 1; last < len(text); {
		at := last
		for at > last-fewestDigits && '0' <= text[at] && text[at] <= '9' {
			at--
		}
		if at == last-fewestDigits {
			return true
		}
		last = at + fewestDigits
	}
	return false
}

func (e *engine) markIntegers(_ value, a []value) value {
	flat, text := e.flatten(a[0])
	defer e.free(flat)
	if text.wide == 0 && !mayHaveLargeInteger(text.bytes()) || text.wide == 1 && !mayHaveLargeInteger(view[uint16](text.address, text.length)) {
		return jsNull
	}
	mark, borrowed := e.textOf(a[1]), e.borrowText(flat)
	marked := e.withMarks(unsafe.String(unsafe.SliceData(borrowed), len(borrowed)), mark)
	e.releaseText(borrowed)
	if marked == nil {
		return jsNull
	}
	return e.fromGo(asString, marked)
}

// withMarks writes each large integer of JSON as a string that begins with mark. It returns nil if there is none.
func (e *engine) withMarks(json, mark string) (marked []byte) {
	done := 0
	for at, token := range jsonenc.Tokens(json) {
		if !jsonenc.IsLargeInteger(token) {
			continue
		}
		if strings.TrimPrefix(token, "-")[0] == '0' || strings.HasPrefix(strings.TrimSpace(json[at+len(token):]), ":") {
			return nil // it is not JSON, which quotes would hide
		}
		if token[0] == '-' {
			e.sawNegativeBigInt()
		}
		marked = append(append(marked, json[done:at]...), `"`+mark+token+`"`...)
		done = at + len(token)
	}
	if marked == nil {
		return nil
	}
	return append(marked, json[done:]...)
}

// noteIntegersIn warns of integer literals that JavaScript rounds, or that the engine compares wrongly.
func (e *engine) noteIntegersIn(source string) {
	e.mayCompare = pattern(`<|[^=]>`).MatchString(source)
	if pattern(`-\d+n\b`).MatchString(source) {
		e.sawNegativeBigInt()
	}
	if !mayHaveLargeInteger([]byte(source)) {
		return
	}
	// "@" is an error only outside strings, comments and regular expressions.
	spoilt := pattern(`[\w$.]+`).ReplaceAllStringFunc(source, func(word string) string {
		number, _ := strconv.ParseFloat(word, 64)
		if jsonenc.IsLargeInteger(word) && strconv.FormatFloat(number, 'f', -1, 64) != word {
			return "@"
		}
		return word
	})
	if !e.parses(spoilt) {
		e.note("The code has an integer above 2^53, which JavaScript has rounded. Write n after its digits, or put it in quotes.")
	}
}

// sawNegativeBigInt tells of a fault in QuickJS that we cannot mend from outside: it takes -5n < -0.5 for false.
func (e *engine) sawNegativeBigInt() {
	if e.mayCompare {
		e.note("Here < and > may be wrong between a negative BigInt and a negative number. Give both sides one type, with BigInt(…) or Number(…).")
	}
}
