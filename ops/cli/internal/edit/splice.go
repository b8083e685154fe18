package edit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
)

// A splice replaces a range of the text. Splices touch no other byte, whereas hujson's Patch leaves new values
// unindented and its Format restyles the whole file.
type splice struct {
	from, to int
	text     string
}

func replace(n *jsonc.Node, text string) splice { return splice{n.Value.Offset, n.End(), text} }

// replaceIndented replaces a member's value, over several lines if the member starts a line.
func (d *Document) replaceIndented(member, value *jsonc.Node) splice {
	if indent, onOwnLine := d.indentAt(member.Start.Offset); onOwnLine {
		return replace(member, multiLine(value, indent, d.indentUnit()))
	}
	return replace(member, oneLine(value))
}

// apply makes the splices, which must be in the order of the text, and parses the result. It refuses to break a
// file that was sound.
func (d *Document) apply(splices ...splice) error {
	newline, done := "\n", 0
	if strings.Contains(d.text, "\r\n") {
		newline = "\r\n"
	}
	var text strings.Builder
	for _, s := range splices {
		text.WriteString(d.text[done:s.from] + strings.ReplaceAll(s.text, "\n", newline))
		done = s.to
	}
	changed, err := newDocument(d.config.Path, text.String()+d.text[done:])
	if err != nil {
		return err
	}
	if changed.mistake != nil && d.mistake == nil {
		return changed.mistake
	}
	*d = *changed
	return nil
}

// createRoot starts a file that is empty, or has only comments.
func (d *Document) createRoot() splice {
	start := fmt.Sprintf("{\n  \"version\": %d\n}\n", config.Version)
	if d.text != "" && !strings.HasSuffix(d.text, "\n") {
		start = "\n" + start
	}
	return splice{len(d.text), len(d.text), start}
}

// insert appends a member to an object, laid out like the members before it.
func (d *Document) insert(object *jsonc.Node, key string, value *jsonc.Node) (splices []splice) {
	name := keyPrefix(key)
	outer, _ := d.indentAt(object.Start.Offset)
	indent, trailingComma := outer+d.indentUnit(), ""
	if len(object.Children) > 0 {
		last := object.Children[len(object.Children)-1]
		var onOwnLine bool
		switch indent, onOwnLine = d.indentAt(last.Start.Offset); {
		case !onOwnLine:
			return []splice{{last.End(), last.End(), ", " + name + oneLine(value)}}
		case last.Comma == 0:
			splices = append(splices, splice{last.End(), last.End(), ","})
		default:
			trailingComma = ","
		}
	}
	// The member goes after any last comment, which belongs to what came before.
	closing := object.End() - 1
	at := len(strings.TrimRight(d.text[:closing], " \t\r\n"))
	text := "\n" + indent + name + multiLine(value, indent, d.indentUnit()) + trailingComma
	if lineEnd := strings.IndexAny(d.text[at:closing], "\r\n"); lineEnd >= 0 && strings.Contains(d.text[at:closing], "\n") {
		return append(splices, splice{at + lineEnd, at + lineEnd, text})
	}
	return append(splices, splice{at, closing, text + "\n" + outer})
}

// cutAll removes the members that find returns, until there are none. The cuts of two neighbours could overlap at
// their comma, so each round removes only every other member.
func (d *Document) cutAll(find func() []*jsonc.Node) error {
	for members := find(); len(members) > 0; members = find() {
		var splices []splice
		for i := 0; i < len(members); i += 2 {
			splices = append(splices, d.cut(members[i])...)
		}
		if err := d.apply(splices...); err != nil {
			return err
		}
	}
	return nil
}

// cut removes a member with its comma, and its lines if nothing else is on them.
func (d *Document) cut(member *jsonc.Node) (splices []splice) {
	from, to, kept := member.Start.Offset, member.End(), ""
	if siblings := member.Parent.Children; member.Comma != 0 {
		kept, to = d.text[to:member.Comma], member.Comma+1
	} else if len(siblings) > 1 {
		comma := siblings[len(siblings)-2].Comma
		splices = append(splices, splice{comma, comma + 1, ""})
	}
	if strings.TrimSpace(kept) != "" { // a comment stands before the comma
		return []splice{{from, member.End(), ""}, {to - 1, to, ""}}
	}
	to = len(d.text) - len(strings.TrimLeft(d.text[to:], " \t"))
	indent, onOwnLine := d.indentAt(from)
	if rest, _, found := strings.Cut(d.text[to:], "\n"); onOwnLine && found && strings.TrimSpace(rest) == "" {
		from, to = from-len(indent), to+len(rest)+1
	}
	return append(splices, splice{from, to, ""})
}

// indentAt returns the indentation of the line that holds offset, and whether only that comes before offset.
func (d *Document) indentAt(offset int) (indent string, startsLine bool) {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	rest := strings.TrimLeft(line, " \t")
	return line[:len(line)-len(rest)], rest == ""
}

// indentUnit returns the white space by which the file indents one level.
func (d *Document) indentUnit() (unit string) {
	if len(d.root.Children) > 0 {
		unit, _ = d.indentAt(d.root.Children[0].Start.Offset)
	}
	return cmp.Or(unit, "  ")
}

func keyPrefix(key string) string { return string(hujson.String(key)) + ": " }

// multiLine formats an object with a line for each member, down to the members of env and headers.
func multiLine(n *jsonc.Node, indent, unit string) string {
	if len(n.Members()) == 0 || n.Parent != nil && n.Parent.Parent != nil {
		return oneLine(n)
	}
	var lines []string
	for _, member := range n.Children {
		lines = append(lines, indent+unit+keyPrefix(member.Key)+multiLine(member, indent+unit, unit))
	}
	return "{\n" + strings.Join(lines, ",\n") + "\n" + indent + "}"
}

func oneLine(n *jsonc.Node) string {
	var items []string
	for _, child := range n.Children {
		item := oneLine(child)
		if n.Kind == jsonc.Object {
			item = keyPrefix(child.Key) + item
		}
		items = append(items, item)
	}
	switch {
	case items == nil:
		return n.Raw
	case n.Kind == jsonc.List:
		return "[" + strings.Join(items, ", ") + "]"
	}
	return "{ " + strings.Join(items, ", ") + " }"
}
