package pins

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
)

// A role is what a value is to its place in a tool's definition. It decides whether the order of an array means anything.
type role int

const (
	plainData role = iota // whose order counts, at any depth
	toolDefinition
	schema    // a JSON Schema, or an array of them whose order counts
	schemaSet // an array of schemas in any order
	schemaMap // an object whose keys are names, and whose values are schemas
	valueSet  // an array of plain data in any order
	// dependencyMap is an object whose values are schemas, or arrays of names in any order.
	dependencyMap
)

// keywordRoles has the keywords of JSON Schema that hold a set or a schema. Servers often write a set from a hash table,
// in another order at each start.
var keywordRoles = map[string]role{
	"required": valueSet, "enum": valueSet, "type": valueSet,
	"allOf": schemaSet, "anyOf": schemaSet, "oneOf": schemaSet,
	"properties": schemaMap, "patternProperties": schemaMap, "$defs": schemaMap, "definitions": schemaMap, "dependentSchemas": schemaMap,
	"dependencies": dependencyMap, "dependentRequired": dependencyMap,
	"items": schema, "prefixItems": schema, "additionalItems": schema, "unevaluatedItems": schema, "contains": schema,
	"additionalProperties": schema, "unevaluatedProperties": schema, "propertyNames": schema, "contentSchema": schema,
	"not": schema, "if": schema, "then": schema, "else": schema,
}

// labelKeywords hold a list that labels the values of enum by position, which gives their order a meaning.
var labelKeywords = []string{"enumNames", "enumDescriptions", "markdownEnumDescriptions", "x-enumNames", "x-enum-varnames", "x-enum-descriptions"}

// ofMember returns the role of a member of an object.
func (r role) ofMember(object gjson.Result, key string, value gjson.Result) role {
	switch r {
	case toolDefinition:
		if key == "inputSchema" || key == "outputSchema" {
			return schema
		}
	case schema:
		if key != "enum" || !slices.ContainsFunc(labelKeywords, func(labels string) bool { return object.Get(labels).Exists() }) {
			return keywordRoles[key]
		}
	case dependencyMap:
		if value.IsArray() {
			return valueSet
		}
		return schema
	case schemaMap:
		return schema
	}
	return plainData
}

// ofElement returns the role of the elements of an array.
func (r role) ofElement() role {
	if r == schema || r == schemaSet {
		return schema
	}
	return plainData
}

// Fingerprint is equal for two definitions of a tool that a pin would not tell apart.
func Fingerprint(tool []byte) string { return state.Hash(16, string(canonicalTool(tool))) }

func canonicalTool(tool []byte) []byte {
	return []byte(canonical(gjson.ParseBytes(tool), toolDefinition))
}

// canonical returns a value with its keys and its sets sorted, and its strings spelt in one way. It keeps repeated keys,
// which decoding into a map would hide, since parsers differ in which of them they take.
func canonical(value gjson.Result, as role) string {
	var parts []string
	switch {
	case value.Type == gjson.String:
		return jsonenc.Quote(value.Str)
	case value.IsArray():
		for element := range jsonenc.Elements(value) {
			parts = append(parts, canonical(element, as.ofElement()))
		}
		if as == valueSet || as == schemaSet {
			slices.Sort(parts)
		}
		return "[" + strings.Join(parts, ",") + "]"
	case value.IsObject():
		byKey := map[string][]string{}
		for key, member := range jsonenc.Members(value) {
			byKey[key.Str] = append(byKey[key.Str], jsonenc.Quote(key.Str)+":"+canonical(member, as.ofMember(value, key.Str, member)))
		}
		for _, key := range slices.Sorted(maps.Keys(byKey)) {
			parts = append(parts, byKey[key]...)
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return value.Raw
}
