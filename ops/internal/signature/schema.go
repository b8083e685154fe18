package signature

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

// These limits bound the work on a schema, whose references can loop or multiply.
const (
	maxVisits       = 100      // subschemas read for one parameter
	maxScannedBytes = 16 << 20 // bytes read for one schema, after the first pass over it
	maxElements     = 10_000   // elements read of one array
)

// A schema reads a tool's input or output schema with bounded work.
type schema struct {
	root       gjson.Result
	visitsLeft int
	scanned    int                     // counts toward maxScannedBytes
	targets    map[string]gjson.Result // the references that were resolved, by JSON pointer
	layouts    map[string]*layout      // by the text of a subschema, so that a long list reads its items' schema once
	ancestors  []string                // the objects and arrays whose types are being written
}

// A field is a property of an object.
type field struct {
	name     string
	node     gjson.Result
	required bool
}

func newSchema(root gjson.Result) *schema {
	firstPass := 3 * len(root.Raw) // is free, so that a schema is not refused for its size alone
	return &schema{root: root, visitsLeft: maxVisits, scanned: -firstPass, targets: map[string]gjson.Result{}, layouts: map[string]*layout{}}
}

func inputSchema(definition []byte) *schema {
	return newSchema(gjson.GetBytes(definition, "inputSchema"))
}

// visit counts node against the limits, and reports whether it is a schema that may still be read.
func (s *schema) visit(node gjson.Result) bool {
	if !node.IsObject() {
		return false
	}
	s.visitsLeft--
	s.scanned += len(node.Raw)
	return s.visitsLeft >= 0 && s.scanned <= maxScannedBytes
}

// enter starts on the type of an object or array, and leave ends it. It returns false for a node that contains
// itself, and leave must then not be called.
func (s *schema) enter(node gjson.Result) bool {
	if slices.Contains(s.ancestors, node.Raw) {
		return false
	}
	s.ancestors = append(s.ancestors, node.Raw)
	return true
}

func (s *schema) leave() { s.ancestors = s.ancestors[:len(s.ancestors)-1] }

// parts returns node and the schemas that apply together with it, through $ref and allOf.
func (s *schema) parts(node gjson.Result) []gjson.Result {
	var parts []gjson.Result
	for queue := []gjson.Result{node}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if slices.ContainsFunc(parts, func(p gjson.Result) bool { return p.Raw == next.Raw }) || !s.visit(next) {
			continue
		}
		parts = append(parts, next)
		queue = append(append(queue, s.resolve(next.Get("$ref").Str)), elements(next.Get("allOf"))...)
	}
	return parts
}

// resolve follows a reference within the schema. For any other reference it returns nothing.
func (s *schema) resolve(reference string) gjson.Result {
	pointer, local := strings.CutPrefix(reference, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil || pointer != "" && pointer[0] != '/' {
		return gjson.Result{}
	}
	node, known := s.targets[pointer]
	if known {
		return node
	}
	node = s.root
	for _, key := range strings.Split(pointer, "/")[1:] {
		if s.scanned += len(node.Raw); s.scanned > maxScannedBytes {
			return gjson.Result{}
		}
		node = node.Get(gjson.Escape(strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")))
	}
	s.targets[pointer] = node
	return node
}

// alternatives returns the schemas of which a value must match one. One without a type allows anything.
func (s *schema) alternatives(node gjson.Result) []gjson.Result {
	parts := s.parts(node)
	if len(parts) == 0 {
		return []gjson.Result{{}}
	}
	for _, part := range parts {
		kind := jsonTypes(part)
		if slices.Equal(kind, []string{"object"}) && len(parts) > 1 {
			return []gjson.Result{merged(parts)}
		}
		if kind[0] != "any" {
			return []gjson.Result{part}
		}
	}
	var options []gjson.Result
	for _, part := range parts {
		for _, branch := range branches(part) {
			options = append(options, s.alternatives(branch)...)
		}
	}
	if len(options) == 0 {
		return parts[:1]
	}
	return options
}

// merged returns one object schema that has the fields of all parts.
func merged(parts []gjson.Result) gjson.Result {
	raws := make([]string, len(parts))
	for i, part := range parts {
		raws[i] = part.Raw
	}
	return gjson.Parse(`{"type":"object","allOf":[` + strings.Join(raws, ",") + `]}`)
}

// branches returns the schemas under anyOf and oneOf.
func branches(node gjson.Result) []gjson.Result {
	return append(elements(node.Get("anyOf")), elements(node.Get("oneOf"))...)
}

// jsonTypes returns the JSON types that node declares or implies, or else "any".
func jsonTypes(node gjson.Result) []string {
	var found []string
	for _, declared := range node.Get("type").Array() {
		switch kind := strings.ToLower(declared.Str); kind {
		case "string", "number", "integer", "boolean", "array", "object", "null":
			found = appendNew(found, kind)
		}
	}
	if len(found) == 0 {
		for _, value := range append(elements(node.Get("enum")), node.Get("const")) {
			if value.Exists() {
				found = appendNew(found, jsonTypeOf(value))
			}
		}
	}
	switch {
	case len(found) > 0:
		return found
	case node.Get("properties").IsObject():
		return []string{"object"}
	case node.Get("items").Exists():
		return []string{"array"}
	}
	return []string{"any"}
}

// fields returns an object's properties, the required ones first and otherwise in the schema's order. A name has the
// first schema that is given for it, and is required if any part requires it.
func (s *schema) fields(node gjson.Result) []field {
	var all []field
	indexes := map[string]int{}
	add := func(f field) {
		index, known := indexes[f.name]
		if !known {
			indexes[f.name], all = len(all), append(all, f)
			return
		}
		first := &all[index]
		first.required = first.required || f.required
		if !first.node.Exists() {
			first.node = f.node
		}
	}
	for _, part := range s.parts(node) {
		for name, property := range jsonenc.Members(part.Get("properties")) {
			add(field{name: name.Str, node: property})
		}
		for _, name := range elements(part.Get("required")) {
			if name.Type == gjson.String {
				add(field{name: name.Str, required: true})
			}
		}
		for _, f := range s.branchFields(branches(part)) {
			add(f)
		}
	}
	var required, optional []field
	for _, f := range all {
		if f.required {
			required = append(required, f)
		} else {
			optional = append(optional, f)
		}
	}
	return append(required, optional...)
}

// branchFields returns the fields of alternative objects. One is required only if every branch requires it.
func (s *schema) branchFields(branches []gjson.Result) []field {
	var fields []field
	requiredBy := map[string]int{}
	variants := map[string][]string{}
	for _, branch := range branches {
		for _, f := range s.fields(branch) {
			if _, seen := variants[f.name]; !seen {
				fields, variants[f.name] = append(fields, f), nil
			}
			if f.node.Exists() {
				variants[f.name] = appendNew(variants[f.name], f.node.Raw)
			}
			if f.required {
				requiredBy[f.name]++
			}
		}
	}
	for i, f := range fields {
		fields[i].required = requiredBy[f.name] == len(branches)
		if raws := variants[f.name]; len(raws) == 1 {
			fields[i].node = gjson.Parse(raws[0])
		} else if len(raws) > 1 {
			fields[i].node = gjson.Parse(`{"anyOf":[` + strings.Join(raws, ",") + `]}`)
		}
	}
	return fields
}

// elements returns an array's elements, and nothing for any other value.
func elements(node gjson.Result) []gjson.Result {
	var found []gjson.Result
	for element := range jsonenc.Elements(node) {
		if found = append(found, element); len(found) == maxElements {
			break
		}
	}
	return found
}

// appendNew appends an item unless the list has it.
func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
