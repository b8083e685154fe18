package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"queqiao-mcp/mcpclient/jsonenc"
)

// A node is a JSON value. It keeps the JSON that the server wrote, so that whatever we do not edit passes through
// unchanged: unknown members, their order, and the digits of numbers. The zero node is a missing value.
type node struct {
	first   byte     // of its JSON, which tells its type
	raw     string   // its JSON; empty for an object or array that we have built or edited
	text    string   // of a string
	members []member // of an object, if parse went that deep
	items   []node   // of an array, likewise
}

type member struct {
	key, rawKey string
	value       node
}

func object(members ...member) node { return node{first: '{', members: members} }

func array(items ...node) node { return node{first: '[', items: items} }

func quoted(text string) node { return node{first: '"', raw: jsonenc.Quote(text), text: text} }

// field returns a member whose key needs no escapes.
func field(key string, value node) member { return member{key, `"` + key + `"`, value} }

func (n node) exists() bool   { return n.first != 0 }
func (n node) isObject() bool { return n.first == '{' }
func (n node) isArray() bool  { return n.first == '[' }
func (n node) isString() bool { return n.first == '"' }
func (n node) isNull() bool   { return n.first == 'n' }
func (n node) isBool() bool   { return n.first == 't' || n.first == 'f' }

func (n node) index(key string) int {
	return slices.IndexFunc(n.members, func(m member) bool { return m.key == key })
}

// get follows a path of keys.
func (n node) get(path ...string) node {
	for _, key := range path {
		at := n.index(key)
		if at < 0 {
			return node{}
		}
		n = n.members[at].value
	}
	return n
}

// with returns a copy that has value at a path of keys. A new member comes last.
func (n node) with(value node, path ...string) node {
	if len(path) == 0 {
		return value
	}
	members, value := slices.Clone(n.members), n.get(path[0]).with(value, path[1:]...)
	if at := n.index(path[0]); at >= 0 {
		members[at].value = value
		return object(members...)
	}
	return object(append(members, field(path[0], value))...)
}

// without returns a copy of an object that lacks the given keys.
func (n node) without(keys ...string) node {
	return object(slices.DeleteFunc(slices.Clone(n.members), func(m member) bool { return slices.Contains(keys, m.key) })...)
}

func (m member) json() string { return m.rawKey + ":" + m.value.json() }

func (n node) json() string { return strings.Join(n.appendPieces(nil), "") }

// appendPieces adds the pieces of a node's JSON to a list, so that a long text is copied only once.
func (n node) appendPieces(pieces []string) []string {
	if n.raw != "" {
		return append(pieces, n.raw)
	}
	pieces, comma := append(pieces, string(n.first)), ""
	for _, m := range n.members {
		pieces, comma = m.value.appendPieces(append(pieces, comma, m.rawKey, ":")), ","
	}
	for _, item := range n.items {
		pieces, comma = item.appendPieces(append(pieces, comma)), ","
	}
	if n.isArray() {
		return append(pieces, "]")
	}
	return append(pieces, "}")
}

// parse reads the value that source starts with, in one pass. It opens the objects and arrays that MCP defines, down to
// depth, and leaves a server's own data as it is. The node is missing if encoding/json refuses the value, or if that
// has so many small parts, as in [0,0,0,…], that their nodes would take forty times its size.
func parse(source string, depth int) node {
	p := parser{source: source, decoder: json.NewDecoder(strings.NewReader(source)), nodesLeft: 1<<18 + len(source)/8}
	if n := p.value(depth); p.err == nil {
		return n
	}
	return node{}
}

type parser struct {
	source    string
	decoder   *json.Decoder
	nodesLeft int
	err       error // the first, which ends the parse
}

func (p *parser) value(depth int) (n node) {
	start := p.next()
	if p.nodesLeft--; p.nodesLeft < 0 || start == len(p.source) {
		p.err = errors.New("the JSON has too many parts, or is cut short")
	}
	if p.err != nil {
		return n
	}
	switch n.first = p.source[start]; {
	case n.isString():
		p.err = p.decoder.Decode(&n.text)
	case depth > 0 && n.isObject():
		p.eachPart(func() { n.members = append(n.members, p.member(depth)) })
		n.members = lastOfEachKey(n.members)
	case depth > 0 && n.isArray():
		p.eachPart(func() { n.items = append(n.items, p.value(depth-1)) })
	default:
		p.err = p.decoder.Decode(new(json.RawMessage))
	}
	n.raw = p.since(start)
	return n
}

func (p *parser) member(depth int) (m member) {
	start := p.next()
	var key json.Token
	key, p.err = p.decoder.Token()
	m.key, _ = key.(string)
	m.rawKey = p.since(start)
	m.value = p.value(depthOfMember(m.key, p.source[p.next():], depth))
	return m
}

// eachPart reads a pair of brackets, and calls read for each part between them.
func (p *parser) eachPart(read func()) {
	_, p.err = p.decoder.Token()
	for p.err == nil && p.decoder.More() {
		read()
	}
	if p.err == nil {
		_, p.err = p.decoder.Token()
	}
}

// next returns the offset of the next key or value.
func (p *parser) next() int {
	return len(p.source) - len(strings.TrimLeft(p.source[p.decoder.InputOffset():], " \t\r\n,:"))
}

// since returns what has been read from an offset on.
func (p *parser) since(start int) string {
	return p.source[start:max(start, int(p.decoder.InputOffset()))]
}

// lastOfEachKey gives a repeated key its last value, as JavaScript does.
func lastOfEachKey(members []member) []member {
	unique, places := members[:0], map[string]int{}
	for _, m := range members {
		if at, isRepeated := places[m.key]; isRepeated {
			unique[at] = m
		} else {
			places[m.key], unique = len(unique), append(unique, m)
		}
	}
	return unique
}

// QuoteLargeIntegers returns JSON with a string of digits for each integer that a JavaScript number cannot hold
// safely. If there is none, it returns the same slice.
func QuoteLargeIntegers(json []byte) []byte { return asBytes(quoteLargeIntegers(asString(json))) }

func quoteLargeIntegers(json string) string {
	return jsonenc.ReplaceTokens(json, func(token string) string {
		if jsonenc.IsLargeInteger(token) {
			return `"` + token + `"`
		}
		return token
	})
}

// indent lays out valid JSON for reading, and decodes needless escapes. It gives up where deep nesting would multiply
// the size out of all proportion.
func indent(raw string) string {
	var indented bytes.Buffer
	if jsonenc.IndentedSize(raw, 0) > min(64*len(raw), capacity/2) ||
		json.Indent(&indented, asBytes(jsonenc.ReplaceTokens(raw, jsonenc.Readable)), "", "  ") != nil {
		return raw
	}
	return asString(indented.Bytes())
}

// validUTF8 returns text with U+FFFD for each byte that is not UTF-8.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.Map(func(r rune) rune { return r }, text)
}

// asString and asBytes spare copies of results that may have many megabytes. Nothing may change the bytes afterwards.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func asBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
