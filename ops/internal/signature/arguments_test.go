package signature

import (
	"slices"
	"testing"
)

func TestMissing(t *testing.T) {
	definition := define(`{"required":["a.b","c"],"allOf":[{"required":["d"]}],"anyOf":[{"required":["x"]},{"required":["y"]}]}`)
	for arguments, want := range map[string][]string{
		``:                           {"a.b", "c", "d"},
		`{"a":{"b":1},"c":null}`:     {"a.b", "d"},
		`{"a.b":0,"c":"","d":false}`: nil,
	} {
		if got := Missing(definition, []byte(arguments)); !slices.Equal(got, want) {
			t.Errorf("%s lacks %v, want %v", arguments, got, want)
		}
	}
}

func TestAParameterWithADefaultIsNotMissing(t *testing.T) {
	definition := define(`{"required":["path","dryRun","sort","cursor"],"$defs":{"sort":{"default":"name"}},"properties":{
		"path":{"type":"string"},"dryRun":{"default":false},"sort":{"$ref":"#/$defs/sort"},"cursor":{"default":null}}}`)
	if got := Missing(definition, []byte(`{}`)); !slices.Equal(got, []string{"path"}) {
		t.Errorf("{} lacks %v, want only path", got)
	}
}

func TestTyped(t *testing.T) {
	definition := define(`{"$defs":{"s":{"type":"string"}},"properties":{
		"s":{"type":"string"},"a.b":{"$ref":"#/$defs/s"},"i":{"type":"integer"},"n":{"type":"number"},"b":{"type":"boolean"},
		"list":{"type":"array"},"o":{"type":"object"},"free":{},"version":{"enum":["1","2"]},
		"id":{"type":["string","integer"]},"note":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`)
	for _, c := range []struct{ key, value, want string }{
		{"s", "123", `"123"`},
		{"s", `"quoted"`, `"\"quoted\""`},
		{"s", "", `""`},
		{"s", " null ", `" null "`},
		{"a.b", "true", `"true"`},
		{"version", "1", `"1"`},
		{"i", "123456789012345678901234567890", "123456789012345678901234567890"},
		{"n", "1.50", "1.50"},
		{"n", "-3", "-3"},
		{"b", "false", "false"},
		{"list", `[1, "a"]`, `[1, "a"]`},
		{"o", `{"a":1}`, `{"a":1}`},
		{"id", "7", "7"},
		{"id", "007", `"007"`},
		{"note", "7", `"7"`},
		{"note", "null", "null"},
		{"free", "[1]", "[1]"},
		{"unknown", "7", "7"},
		{"unknown", `"7"`, `"7"`},
		{"unknown", "{oops", `"{oops"`},
		{"i", "1.5", "invalid_request: i takes integer, and '1.5' is not that. Write a whole number such as 42."},
		{"n", "NaN", "invalid_request: n takes number, and 'NaN' is not that. Write a number such as 1.5."},
		{"b", "yes\n", `invalid_request: b takes boolean, and 'yes\n' is not that. Write true or false.`},
		{"list", "a,b", `invalid_request: list takes array, and 'a,b' is not that. Write JSON such as ["a","b"], quoted for your shell.`},
		{"o", "[]", `invalid_request: o takes object, and '[]' is not that. Write JSON such as {"a":1}, quoted for your shell.`},
	} {
		typed, err := Typed(definition, c.key, c.value)
		got := string(typed)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s=%s gave %s, want %s", c.key, c.value, got, c.want)
		}
	}
}

func TestFindStrayKey(t *testing.T) {
	const edit = `{"properties": {"path": {}, "dryRun": {}, "env": {"type": "object"}, "edits": {"items": {"$ref": "#/$defs/edit"}}}, "$defs": {"edit": {"properties": {"oldText": {}}}}}`
	for _, c := range []struct{ schema, arguments, want string }{
		{edit, `{"path": "a", "env": {"ANY": 1}, "edits": [{"oldText": ""}]}`, ""},
		{edit, `{"dry_run": true}`, "dry_run>dryRun"},
		{edit, `{"colour": 1, "Path": "a"}`, "Path>path"},
		{edit, `{"dry_run": true, "dryRun": true}`, "dry_run>"},
		{edit, `{"colour": 1}`, "colour>"},
		{edit, `{"edits": [{"oldText": ""}, {"old_text": ""}]}`, "old_text>oldText"},
		{`{"properties": {}}`, `{"a": 1}`, ""},
		{`{"properties": {"dryRun": {}}, "additionalProperties": true}`, `{"dry_run": 1}`, ""},
		{`{"properties": {"dryRun": {}}, "additionalProperties": false}`, `{"dry_run": 1}`, "dry_run>dryRun"},
		{`{"anyOf": [{"properties": {"id": {}}}, {"properties": {"ids": {}}}]}`, `{"ids": 1}`, ""},
		{`{"allOf": [{"$ref": "#"}], "anyOf": [{"$ref": "#"}], "properties": {"a": {"$ref": "#"}}}`, `{"a": {"a": {}}}`, ""},
	} {
		got := ""
		if stray := FindStrayKey([]byte(`{"inputSchema": `+c.schema+`}`), []byte(c.arguments)); stray != nil {
			got = stray.Key + ">" + stray.Meant
		}
		if got != c.want {
			t.Errorf("%s in %s gave %q", c.arguments, c.schema, got)
		}
	}
}
