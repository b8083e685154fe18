package signature

import "testing"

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
