package engine

import (
	"unicode/utf16"
	"unsafe"

	lib "modernc.org/libquickjs"
)

// A matcher runs the program of a RegExp over one text, without the objects that exec makes for each match.
type matcher struct {
	native
	program uintptr
	text    chars
	groups  uintptr // where a match leaves the addresses of each group's start and end
	size    int     // of the memory at groups
}

// newMatcher takes memory from the engine's stack, so matchers are closed in reverse order.
func (n native) newMatcher(regExp value, text chars) *matcher {
	compiled := view[lib.TJSRegExp](pointerOf(regExp)+unsafe.Offsetof(lib.TJSObject{}.Fu), 1)[0]
	program := charsAt(compiled.Fbytecode).address
	size := 8 * int(lib.Xlre_get_alloc_count(n.tls, program))
	return &matcher{native: n, program: program, text: text, groups: n.tls.Alloc(size), size: size}
}

func (m *matcher) close() { m.tls.Free(m.size) }

// exec returns 1 for a match at or after from, 0 for none, and less if memory or time has run out.
func (m *matcher) exec(from int) int32 {
	return lib.Xlre_exec(m.tls, m.groups, m.program, m.text.address, int32(from), int32(m.text.length), int32(m.text.wide), m.context)
}

// group returns a part of the last match. Both places are negative if it took no part.
func (m *matcher) group(index int) (start, end int) {
	addresses := view[uintptr](m.groups, 2*index+2)[2*index:]
	if addresses[0] == 0 || addresses[1] == 0 {
		return -1, -1
	}
	return int(addresses[0]-m.text.address) >> m.text.wide, int(addresses[1]-m.text.address) >> m.text.wide
}

// skipper returns a function that finds the next character which m matches. It asks m once about each character.
func skipper[Char uint8 | uint16](m *matcher) func(from int) int {
	const unknown, matches, differs = 0, 1, 2
	text, known := view[Char](m.text.address, m.text.length), new([1 << 16]uint8)
	return func(from int) int {
		for i, char := range text[from:] {
			if known[char] == differs {
				continue
			}
			if known[char] == unknown && !utf16.IsSurrogate(rune(char)) && m.exec(from+i) == 0 {
				known[char] = differs
				continue
			}
			known[char] = matches
			return from + i
		}
		return len(text)
	}
}

// split searches for each separator. The engine's own split calls exec at every character.
func (n native) split(_ value, a []value) value {
	flat, text := n.flatten(a[1])
	defer n.free(flat)
	separator := n.newMatcher(a[0], text)
	defer separator.close()
	skip := func(from int) int { return from }
	if a[2].Ftag == lib.EJS_TAG_OBJECT {
		first := n.newMatcher(a[2], text)
		defer first.close()
		if text.wide == 1 {
			skip = skipper[uint16](first)
		} else {
			skip = skipper[uint8](first)
		}
	}
	var isComplete bool
	pieces := n.newArray(func(add func(value)) {
		isComplete = separator.eachPiece(skip, func(start, end int) {
			if start < 0 {
				add(jsUndefined)
			} else {
				add(n.call(a[3], flat, n.newInt(start), n.newInt(end)))
			}
		})
	})
	if !isComplete {
		n.free(pieces)
		return jsNull
	}
	return pieces
}

// eachPiece follows RegExp.prototype[Symbol.split] for a text that is not empty. It fails if exec does.
func (m *matcher) eachPiece(skip func(from int) int, yield func(start, end int)) bool {
	length, groupCount := m.text.length, int(lib.Xlre_get_capture_count(m.tls, m.program))
	pieceStart := 0
	for from := 0; from < length; {
		found := m.exec(skip(from))
		if found < 0 {
			return false
		}
		start, end := m.group(0)
		if found == 0 || start == length {
			break
		}
		if end == pieceStart { // an empty match does not end an empty piece
			from++
			continue
		}
		yield(pieceStart, start)
		for index := 1; index < groupCount; index++ {
			yield(m.group(index))
		}
		pieceStart, from = end, end
	}
	yield(pieceStart, length)
	return true
}
