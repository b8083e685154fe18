// Package jsonc reads JSON with comments and trailing commas into a tree that knows where each value stands.
// Its errors never quote the text, which may hold secrets.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"queqiao-mcp/mcpclient/lazy"
)

// A Kind is a JSON type, named as a message would name it.
type Kind string

// The kinds of value.
const (
	Object Kind = "an object"
	List   Kind = "a list"
	String Kind = "a string"
	Number Kind = "a number"
	Bool   Kind = "true or false"
	Null   Kind = "null"
)

// A Position is a place in the text. Columns count characters, as editors do.
type Position struct{ Offset, Line, Column int }

func (p Position) String() string { return fmt.Sprintf("line %d, column %d", p.Line, p.Column) }

// A Node is a value, with its key if it is the member of an object.
type Node struct {
	Kind     Kind
	Key      string
	Text     string // a string's content, or another literal as written
	Raw      string // the value as written
	Parent   *Node
	Children []*Node

	Start Position // of the key, or else of the value
	Value Position
	Comma int // the offset of the comma that follows, or 0

	index int
}

// End is the offset just past the value.
func (n *Node) End() int { return n.Value.Offset + len(n.Raw) }

// Get follows keys through objects. It returns nil if one is missing, and accepts a nil Node.
func (n *Node) Get(keys ...string) *Node {
	if len(keys) == 0 {
		return n
	}
	for _, member := range n.Members() {
		if member.Key == keys[0] {
			return member.Get(keys[1:]...)
		}
	}
	return nil
}

// Members returns an object's members in order, duplicates included, and nothing for any other Node or nil.
func (n *Node) Members() []*Node {
	if n == nil || n.Kind != Object {
		return nil
	}
	return n.Children
}

var plainKey = lazy.Regexp(`^[\w$-]+$`)

// Path names the node from the root, as in servers.files.args[0].
func (n *Node) Path() string {
	switch {
	case n.Parent == nil:
		return ""
	case n.Parent.Kind == List:
		return fmt.Sprintf("%s[%d]", n.Parent.Path(), n.index)
	case !plainKey().MatchString(n.Key):
		return fmt.Sprintf("%s[%.80q]", n.Parent.Path(), n.Key)
	}
	return strings.TrimPrefix(fmt.Sprintf("%s.%.80s", n.Parent.Path(), n.Key), ".")
}

// loneCarriageReturns turns a lone CR into LF, which keeps every offset. Editors end a line there, but hujson would let
// a comment run on.
var loneCarriageReturns = strings.NewReplacer("\r\n", "\r\n", "\r", "\n")

// Parse returns the root value, or nil if the text holds only space and comments.
func Parse(text string) (*Node, error) {
	text = loneCarriageReturns.Replace(text)
	if err := checkText(text); err != nil {
		return nil, err
	}
	terminated := text + "\n" // hujson wants a line break after a last comment
	if hujson.Extra(terminated).IsValid() {
		return nil, nil
	}
	root, err := hujson.Parse([]byte(terminated))
	if err != nil {
		return nil, explain(text, err)
	}
	return (&cursor{text: text}).node(root), nil
}

// A cursor turns rising offsets into positions, in one pass over the text.
type cursor struct {
	text                string
	offset, line, runes int
}

func (c *cursor) advance(offset int) Position {
	passed := c.text[c.offset:offset]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		c.line += strings.Count(passed, "\n")
		c.runes, passed = 0, passed[last+1:]
	}
	c.offset = offset
	c.runes += utf8.RuneCountInString(passed)
	return Position{Offset: offset, Line: c.line + 1, Column: c.runes + 1}
}

var kinds = map[hujson.Kind]Kind{'{': Object, '[': List, '"': String, '0': Number, 't': Bool, 'f': Bool, 'n': Null}

func (c *cursor) node(value hujson.Value) *Node {
	at := c.advance(value.StartOffset)
	n := &Node{Kind: kinds[value.Value.Kind()], Raw: c.text[value.StartOffset:value.EndOffset], Start: at, Value: at}
	if next := value.EndOffset + len(value.AfterExtra); next < len(c.text) && c.text[next] == ',' {
		n.Comma = next
	}
	switch content := value.Value.(type) {
	case hujson.Literal:
		n.Text = content.String()
	case *hujson.Array:
		for _, element := range content.Elements {
			n.addChild(c.node(element))
		}
	case *hujson.Object:
		for _, member := range content.Members {
			key, child := c.node(member.Name), c.node(member.Value)
			child.Key, child.Start = key.Text, key.Start
			n.addChild(child)
		}
	}
	return n
}

func (n *Node) addChild(child *Node) {
	child.Parent, child.index = n, len(n.Children)
	n.Children = append(n.Children, child)
}

// ReadFile returns the bytes of an ordinary file of at most limit bytes. Its errors do not repeat the path.
func ReadFile(path string, limit int64) ([]byte, error) {
	data, err := readFile(path, limit)
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		err = pathError.Err
	}
	return data, err
}

func readFile(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a folder")
	case !info.Mode().IsRegular(): // opening a pipe could block for ever
		return nil, errors.New("it is not an ordinary file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var data bytes.Buffer
	if n, err := data.ReadFrom(io.LimitReader(file, limit+1)); err != nil || n <= limit {
		return data.Bytes(), err
	}
	return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
}

// Decode turns a file's bytes into text, following its byte order mark.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders never fail
	return string(text)
}
