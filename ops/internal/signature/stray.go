package signature

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/suggest"
)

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
	f := strayFinder{schema: inputSchema(definition), layouts: map[string]*layout{}}
	f.walk(f.schema.root, gjson.ParseBytes(arguments), maxStrayDepth)
	return f.found
}

// Unquoted returns the arguments as a lenient server reads them: where the tool takes an object or a list and the call
// gives that as JSON text, the value stands in the text's place. Python's servers do this.
func Unquoted(definition, arguments []byte) []byte {
	if len(definition) == 0 || !bytes.Contains(arguments, []byte(`"{`)) && !bytes.Contains(arguments, []byte(`"[`)) {
		return arguments
	}
	f := strayFinder{schema: inputSchema(definition), layouts: map[string]*layout{}}
	properties := f.layoutOf(f.schema.root).properties
	var members []string
	for key, value := range gjson.ParseBytes(arguments).ForEach {
		if property := properties[key.Str]; property.IsObject() && f.layoutOf(property).isContainer && json.Valid([]byte(value.Str)) {
			value.Raw = value.Str
		}
		members = append(members, key.Raw+":"+value.Raw)
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

type strayFinder struct {
	schema  *schema
	layouts map[string]*layout // by the text of a subschema, so that a long list reads its items' schema once
	found   *StrayKey
	strays  int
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
	l := f.layoutOf(node)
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

func (f *strayFinder) layoutOf(node gjson.Result) *layout {
	if known := f.layouts[node.Raw]; known != nil {
		return known
	}
	s, l := f.schema, &layout{properties: map[string]gjson.Result{}}
	f.layouts[node.Raw] = l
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
