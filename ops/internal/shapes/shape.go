// Package shapes learns what tools return from the data that scripts got: keys and types, and never a value.
//
// A Sampler holds a script's last results while it runs. When it ends, their shapes go to the Store.
package shapes

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
)

// These bound the work on one result, and the size of its shape.
const (
	maxDepth    = 6   // levels of objects and arrays that are looked into
	maxValues   = 600 // looked at in one result
	maxElements = 8   // looked at in one array, or among an object's collapsed keys
	// An object with more keys than this is taken for a table whose keys are data. Fewer suffice if their values are
	// all of one type.
	maxKeys        = 100
	maxUniformKeys = 32
	// maxTextBytes bounds a shape as a model reads it.
	maxTextBytes = 300
)

// plainKey matches the keys that are kept. Any other is likely to be data, and could be prose meant for a model.
var plainKey = lazy.Regexp(`^[A-Za-z_$][A-Za-z0-9_$]{0,31}$`)

// A Shape is what some JSON values had in common. It never changes. nil stands for no value at all, as in an empty array.
type Shape struct {
	Types []string `json:"types"` // JSON's names, in the order in which they were met
	Items *Shape   `json:"items,omitempty"`

	Members []Member `json:"members,omitempty"` // the keys that every object had
	Varies  bool     `json:"varies,omitempty"`  // some objects had more keys
	Others  *Shape   `json:"others,omitempty"`  // the values of the keys that are not kept
}

// A Member is one key of an object.
type Member struct {
	Key   string `json:"key"`
	Shape *Shape `json:"shape"`
}

// Of returns the shape of valid JSON. It keeps no reference to it.
func Of(json string) *Shape {
	r := reader{valuesLeft: maxValues}
	return r.read(gjson.Parse(json), maxDepth)
}

type reader struct{ valuesLeft int }

func (r *reader) read(value gjson.Result, depth int) *Shape {
	shape := &Shape{Types: []string{jsonenc.TypeOf(value)}}
	r.valuesLeft--
	switch {
	case depth == 0 || r.valuesLeft <= 0:
	case value.IsArray():
		var elements []gjson.Result
		for element := range jsonenc.Elements(value) {
			if elements = append(elements, element); len(elements) == maxElements {
				break
			}
		}
		shape.Items = r.readAlike(elements, depth-1)
	case value.IsObject():
		r.readMembers(shape, value, depth-1)
	}
	return shape
}

// readAlike returns what the first few of some values have in common.
func (r *reader) readAlike(values []gjson.Result, depth int) (common *Shape) {
	for _, value := range values[:min(len(values), maxElements)] {
		if common = merge(common, r.read(value, depth)); r.valuesLeft <= 0 {
			break
		}
	}
	return common
}

func (r *reader) readMembers(shape *Shape, object gjson.Result, depth int) {
	var keys []string
	var values, others []gjson.Result
	uniform := true
	for key, value := range jsonenc.Members(object) {
		keys, values = append(keys, key.Str), append(values, value)
		if uniform = uniform && jsonenc.TypeOf(value) == jsonenc.TypeOf(values[0]); len(keys) > maxKeys {
			break
		}
	}
	isTable := len(keys) > maxKeys || uniform && len(keys) > maxUniformKeys
	for i, key := range keys {
		if isTable || !plainKey().MatchString(key) {
			others = append(others, values[i])
		} else if shape.member(key) == nil {
			shape.Members = append(shape.Members, Member{strings.Clone(key), r.read(values[i], depth)})
		}
	}
	shape.Others = r.readAlike(others, depth)
}

func (s *Shape) member(key string) *Shape {
	if i := slices.IndexFunc(s.Members, func(m Member) bool { return m.Key == key }); i >= 0 {
		return s.Members[i].Shape
	}
	return nil
}

// knowsKeys is false for what is no object, for an empty one, and for one that was not looked into.
func (s *Shape) knowsKeys() bool { return len(s.Members) > 0 || s.Varies || s.Others != nil }

// Common returns what several shapes have in common.
func Common(shapes []*Shape) (common *Shape) {
	for _, shape := range shapes {
		common = merge(common, shape)
	}
	return common
}

func merge(a, b *Shape) *Shape {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	merged := &Shape{Types: slices.Clone(a.Types), Items: merge(a.Items, b.Items), Others: merge(a.Others, b.Others), Varies: a.Varies || b.Varies}
	for _, name := range b.Types {
		if !slices.Contains(merged.Types, name) {
			merged.Types = append(merged.Types, name)
		}
	}
	if !a.knowsKeys() || !b.knowsKeys() {
		merged.Members = slices.Concat(a.Members, b.Members)
		return merged
	}
	for _, member := range a.Members {
		if other := b.member(member.Key); other != nil {
			merged.Members = append(merged.Members, Member{member.Key, merge(member.Shape, other)})
		}
	}
	merged.Varies = merged.Varies || len(merged.Members) < max(len(a.Members), len(b.Members))
	return merged
}

// String writes the shape in the notation of signatures, in at most maxTextBytes. To fit, it leaves out the deepest
// members first, and then the last members of each object, whichever keeps more.
func (s *Shape) String() string {
	best := ""
	for depth := maxDepth; depth >= 0; depth-- {
		for _, width := range []int{maxKeys, 24, 16, 12, 8, 6, 4} {
			if text := s.text(depth, width); len(text) <= maxTextBytes {
				if len(text) > len(best) {
					best = text
				}
				break
			}
		}
	}
	return best
}

// text shows so many levels of objects, and so many members of each.
func (s *Shape) text(depth, width int) string {
	if s == nil {
		return "any"
	}
	types := slices.Clone(s.Types)
	for i, name := range types {
		switch {
		case name == "array" && s.Items != nil && len(s.Items.Types) > 1:
			types[i] = "(" + s.Items.text(depth, width) + ")[]"
		case name == "array":
			types[i] = s.Items.text(depth, width) + "[]"
		case name == "object" && depth > 0 && (len(s.Members) > 0 || s.Others != nil):
			types[i] = s.objectText(depth-1, width)
		}
	}
	return strings.Join(types, "|")
}

func (s *Shape) objectText(depth, width int) string {
	var members []string
	for _, member := range s.Members[:min(len(s.Members), width)] {
		// A string, which most members are, has its name alone.
		members = append(members, strings.TrimSuffix(member.Key+": "+member.Shape.text(depth, width), ": string"))
	}
	if s.Others != nil {
		members = append(members, "[key]: "+s.Others.text(depth, width))
	}
	if s.Varies || len(s.Members) > width {
		members = append(members, "…")
	}
	return "{" + strings.Join(members, ", ") + "}"
}
