package signature

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/suggest"
)

// Missing returns the required top-level fields that arguments lacks. A field with a default is never missing:
// many servers list such a field as required, and fill it in all the same.
func Missing(definition, arguments []byte) []string {
	s := inputSchema(definition)
	given := gjson.ParseBytes(arguments).Map()
	var missing []string
	for _, f := range s.fields(s.root) {
		if _, present := given[f.name]; f.required && !present && !s.hasDefault(f) {
			missing = append(missing, f.name)
		}
	}
	return missing
}

func (s *schema) hasDefault(f field) bool {
	s.visitsLeft = maxVisits
	return slices.ContainsFunc(s.parts(f.node), func(part gjson.Result) bool { return part.Get("default").Exists() })
}

// Typed turns the value of a command line's key=value into JSON of the type that the schema gives key.
// Where that leaves a choice, the value is JSON if it parses as an allowed type, and else a string.
func Typed(definition []byte, key, value string) (json.RawMessage, error) {
	s := inputSchema(definition)
	var node gjson.Result
	for _, f := range s.fields(s.root) {
		if f.name == key {
			node = f.node
		}
	}
	s.visitsLeft = maxVisits
	var allowed []string
	for _, option := range s.alternatives(node) {
		allowed = append(allowed, jsonTypes(option)...)
	}
	if raw := json.RawMessage(strings.TrimSpace(value)); json.Valid(raw) && accepts(allowed, gjson.ParseBytes(raw)) {
		return raw, nil
	}
	if slices.Contains(allowed, "string") || slices.Contains(allowed, "any") {
		return json.Marshal(value)
	}
	return nil, fault.New(fault.InvalidRequest, "%s takes %s, and %s is not that. Write %s.",
		label(key), union(allowed), quote(value), examples[allowed[0]])
}

// accepts reports whether value, read as JSON, has an allowed type. Quotes around a declared string are part of it.
func accepts(allowed []string, value gjson.Result) bool {
	kind := jsonTypeOf(value)
	return slices.Contains(allowed, "any") ||
		kind != "string" && slices.Contains(allowed, kind) ||
		kind == "integer" && slices.Contains(allowed, "number")
}

// jsonTypeOf tells integers from other numbers, as JSON Schema does.
func jsonTypeOf(value gjson.Result) string {
	if value.Type == gjson.Number && (!strings.ContainsAny(value.Raw, ".eE") || value.Num == math.Trunc(value.Num)) {
		return "integer"
	}
	return jsonenc.TypeOf(value)
}

// examples has a value of each type that a text can fail to be.
var examples = map[string]string{
	"integer": "a whole number such as 42",
	"number":  "a number such as 1.5",
	"boolean": "true or false",
	"array":   `JSON such as ["a","b"], quoted for your shell`,
	"object":  `JSON such as {"a":1}, quoted for your shell`,
	"null":    "null",
}

const (
	maxStrayDepth = 8
	// maxStrayKeys ends the search, since comparing each key with each property is costly.
	maxStrayKeys = 200
)

// A StrayKey is a key of a call's arguments that the tool's schema lacks. Most servers drop it without a word.
type StrayKey struct {
	Key string
	// Meant is the property, omitted by the call, of which Key is a near miss, or "".
	Meant string
	// Known are the properties that the schema has in that place.
	Known []string
}

// FindStrayKey returns a near miss, at any depth, or else the first other stray key, or nil.
func FindStrayKey(definition, arguments []byte) *StrayKey {
	if len(definition) == 0 || len(arguments) <= len("{}") {
		return nil
	}
	f := strayFinder{schema: inputSchema(definition)}
	f.walk(f.schema.root, gjson.ParseBytes(arguments), maxStrayDepth)
	return f.found
}

// Unquoted returns the arguments as a lenient server reads them: where the tool takes an object or a list and the call
// gives that as JSON text, the value stands in the text's place. Python's servers do this.
func Unquoted(definition, arguments []byte) []byte {
	if len(definition) == 0 || !bytes.Contains(arguments, []byte(`"{`)) && !bytes.Contains(arguments, []byte(`"[`)) {
		return arguments
	}
	s := inputSchema(definition)
	properties := s.layoutOf(s.root).properties
	var members []string
	for key, value := range gjson.ParseBytes(arguments).ForEach {
		if property := properties[key.Str]; property.IsObject() && s.layoutOf(property).isContainer && json.Valid([]byte(value.Str)) {
			value.Raw = value.Str
		}
		members = append(members, key.Raw+":"+value.Raw)
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

type strayFinder struct {
	schema *schema
	found  *StrayKey
	strays int
}

// A layout is what a subschema says of the objects and arrays that match it.
type layout struct {
	names       []string
	properties  map[string]gjson.Result
	isOpen      bool // any key is allowed
	items       gjson.Result
	isContainer bool // its type may be object or array
}

func (f *strayFinder) walk(node, value gjson.Result, depth int) {
	if value.Type != gjson.JSON || !node.IsObject() || depth == 0 {
		return
	}
	l := f.schema.layoutOf(node)
	if value.IsArray() && !l.items.Exists() || value.IsObject() && len(l.names) == 0 {
		return
	}
	for key, member := range value.ForEach {
		property, isKnown := l.properties[key.Str]
		switch {
		case f.strays >= maxStrayKeys, f.found != nil && f.found.Meant != "":
			return
		case value.IsArray():
			f.walk(l.items, member, depth-1)
		case isKnown:
			f.walk(property, member, depth-1)
		case !l.isOpen:
			f.note(key.Str, value, l.names)
		}
	}
}

func (f *strayFinder) note(key string, object gjson.Result, known []string) {
	f.strays++
	stray := &StrayKey{Key: key, Known: known}
	for _, name := range known {
		if stray.Meant == "" && suggest.IsNearMiss(key, name, nil) && !object.Get(gjson.Escape(name)).Exists() {
			stray.Meant = name
		}
	}
	if f.found == nil || stray.Meant != "" {
		f.found = stray
	}
}

func (s *schema) layoutOf(node gjson.Result) *layout {
	if known := s.layouts[node.Raw]; known != nil {
		return known
	}
	l := &layout{properties: map[string]gjson.Result{}}
	s.layouts[node.Raw] = l
	s.visitsLeft = maxVisits
	arrays := 0
	for queue := []gjson.Result{node}; len(queue) > 0; queue = queue[1:] {
		for _, part := range s.parts(queue[0]) {
			for name, value := range part.ForEach {
				switch name.Str {
				case "type":
					l.isContainer = l.isContainer || strings.Contains(value.Raw, `"object"`) || strings.Contains(value.Raw, `"array"`)
				case "properties":
					l.addProperties(value)
				case "additionalProperties", "unevaluatedProperties", "patternProperties":
					l.isOpen = l.isOpen || value.Type != gjson.False
				case "items":
					l.items, arrays = value, arrays+1
				case "anyOf", "oneOf":
					queue = append(queue, elements(value)...)
				case "then", "else", "dependentSchemas": // which may add properties
					l.isOpen = true
				}
			}
		}
	}
	if arrays > 1 {
		l.items = gjson.Result{}
	}
	l.isOpen = l.isOpen || s.visitsLeft < 0 || s.scanned > maxScannedBytes
	return l
}

// addProperties forgets the schema of a property that two alternatives define, since either may apply.
func (l *layout) addProperties(properties gjson.Result) {
	for name, property := range properties.ForEach {
		if _, isKnown := l.properties[name.Str]; isKnown {
			property = gjson.Result{}
		} else {
			l.names = append(l.names, name.Str)
		}
		l.properties[name.Str] = property
	}
}
