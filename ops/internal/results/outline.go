package results

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/caller"
)

// An outline is a result's JSON without the text that is kept beside it. A script's engine and the store each take a
// result as its text and an outline, so that the text is there once and nothing else is lost.

// outline returns the result without the members that are named, and with the JSON that bodyOf gives, if any, in place
// of an entry's text.
func (r *result) outline(bodyOf func(index int, e entry) string, without ...string) string {
	var entries []string
	for e := range r.all() {
		json := e.json.Raw
		if body := bodyOf(len(entries), e); body != "" {
			json = frameOf(e.json, e.body).around(body)
		}
		entries = append(entries, json)
	}
	var members []string
	for key, value := range jsonenc.Members(r.root) {
		switch {
		case slices.Contains(without, key.Str):
		case value.Index == r.entries.Index:
			members = append(members, key.Raw+":["+strings.Join(entries, ",")+"]")
		default:
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return object(members)
}

// An Outline is a result for JavaScript that has the result's Text.
type Outline struct {
	JSON string `json:"-"`
	// Cuts are the entries whose text was left out: each one's index, and its start and end in Text, in UTF-16 units.
	Cuts [][3]int `json:"cuts,omitempty"`
	// Wrapper says how to make the structured content, if that was left out.
	Wrapper *Wrapper `json:"wrapper,omitempty"`
}

// A Wrapper is structured content that only repeats a member of the result.
type Wrapper struct {
	Repeats string  `json:"repeats"`       // "text" or "content"
	Key     *string `json:"key,omitempty"` // of the one member that holds it, unless it stands alone
}

// Outline leaves out only what is long, since putting a piece back costs more than a second copy of a short one.
func (v Value) Outline() Outline {
	const long = 4 << 10
	if v.result == nil {
		return Outline{JSON: "{}"}
	}
	if len(v.result.root.Raw) < long && v.result.root.IsObject() {
		return Outline{JSON: v.result.root.Raw}
	}
	var o Outline
	isCut := map[int]bool{}
	start := 0
	for _, p := range v.pieces {
		end := start
		for _, character := range p.text {
			end += utf16.RuneLen(character)
		}
		if len(p.text) >= long {
			o.Cuts, isCut[p.index] = append(o.Cuts, [3]int{p.index, start, end}), true
		}
		start = end + len("\n")
	}
	var without []string
	if o.Wrapper = v.wrapper(); o.Wrapper != nil {
		without = append(without, "structuredContent")
	}
	o.JSON = v.result.outline(func(index int, _ entry) string {
		if isCut[index] {
			return `""`
		}
		return ""
	}, without...)
	return o
}

func (v Value) wrapper() *Wrapper {
	if !v.wrapsText {
		return nil
	}
	w, inner := &Wrapper{Repeats: "content"}, v.result.structured
	for key, value := range jsonenc.Members(inner) {
		w.Key, inner = new(key.Str), value
	}
	if inner.Type == gjson.String {
		if inner.Str != v.Text { // the result has an embedded resource too
			return nil
		}
		w.Repeats = "text"
	}
	return w
}

// storedOutline has each text block's length in place of its text. The document has the structured content. isError is
// left out, since reading a failure is none.
func (r *result) storedOutline() string {
	return r.outline(func(_ int, e entry) string {
		if e.kind != textEntry {
			return ""
		}
		return quote(strconv.Itoa(len(unquote(e.body))))
	}, "structuredContent", "isError")
}

// Load returns the whole of a stored result, with the text and data that it had when it arrived.
func (s *Store) Load(owner caller.Identity, handle string) (value Value, err error) {
	err = s.withDocument(owner, handle, func(d document) (err error) {
		var body strings.Builder
		body.Grow(d.BodyBytes)
		if _, err := io.CopyN(&body, io.NewSectionReader(d.body, 0, int64(d.BodyBytes)), int64(d.BodyBytes)); err != nil {
			return err
		}
		if d.Outline.size() == 0 {
			value = d.valueWithoutOutline(body.String())
			return nil
		}
		value, err = restore(d.Outline.of(body.String()), d.Text.of(body.String()), d.Structured.of(body.String()))
		return err
	})
	return value, err
}

// restore undoes storedOutline.
func restore(outline, text, structured string) (_ Value, err error) {
	if !isJSON(outline) {
		return Value{}, errDamaged
	}
	r := openJSON(outline, toolCall)
	for _, kind := range []resultKind{resourceRead, prompt} {
		if !r.entries.Exists() && structured == "" {
			r = openJSON(outline, kind)
		}
	}
	whole := r.outline(func(_ int, e entry) string {
		if e.kind != textEntry {
			return ""
		}
		length, lengthErr := strconv.Atoi(e.body.Str)
		if lengthErr != nil || length < 0 || length > len(text) {
			err = errDamaged
			return ""
		}
		block := text[:length]
		text = strings.TrimPrefix(text[length:], "\n")
		return quote(block)
	})
	if structured != "" {
		whole = object(append(membersExcept(gjson.Parse(whole)), `"structuredContent":`+structured))
	}
	return openJSON(whole, r.resultKind).value(), err
}

// valueWithoutOutline reads a document that is only text, or that a release before 0.3 stored.
func (h header) valueWithoutOutline(body string) Value {
	value := Value{Text: h.Text.of(body), Data: h.Structured.of(body)}
	if value.Data == "" {
		value.findData(value.Text, nil)
	}
	if h.Embedded.size() > 0 {
		value.Text += "\n" + h.Embedded.of(body)
	}
	return value
}
