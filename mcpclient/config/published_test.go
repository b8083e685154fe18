package config

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tailscale/hujson"
)

const projectRoot = "../.."

func readProjectFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(projectRoot, name))
	must(t, err)
	return string(data)
}

func loadSchema(t *testing.T) (schema *jsonschema.Schema, validate func(text string) error) {
	must(t, json.Unmarshal([]byte(readProjectFile(t, "npm/queqiao-mcp/config.schema.json")), &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	must(t, err)
	return schema, func(text string) error {
		standard, err := hujson.Standardize([]byte(text))
		must(t, err)
		var instance any
		must(t, json.Unmarshal(standard, &instance))
		return resolved.Validate(instance)
	}
}

func TestSchemaAndManualHaveEveryKey(t *testing.T) {
	schema, _ := loadSchema(t)
	manual := readProjectFile(t, "docs/configuration.md")
	for object, keys := range map[*jsonschema.Schema][]string{
		schema:                append(slices.Collect(maps.Keys(settings)), "$schema", "version", "servers", "mcpServers"),
		schema.Defs["client"]: slices.Collect(maps.Keys(clientKeys)),
		schema.Defs["server"]: slices.Collect(maps.Keys(serverKeys)),
		schema.Defs["oauth"]:  oauthKeys,
	} {
		if diff := cmp.Diff(slices.Sorted(slices.Values(keys)), slices.Sorted(maps.Keys(object.Properties))); diff != "" {
			t.Errorf("the keys of the code and of the schema differ:\n%s", diff)
		}
		for _, key := range keys {
			if !strings.Contains(manual, "`"+key+"`") {
				t.Errorf("the manual lacks %s", key)
			}
		}
	}
}

func TestSchemaAgreesWithTheCode(t *testing.T) {
	schema, validate := loadSchema(t)
	var cases []string
	probe := func(format string, properties map[string]*jsonschema.Schema) {
		for key, property := range properties {
			values := append([]any{[]any{[]any{}}}, property.Enum...)
			if property.Minimum != nil {
				values = append(values, *property.Minimum-1, *property.Minimum, *property.Minimum+0.5)
			}
			if property.Maximum != nil {
				values = append(values, *property.Maximum, *property.Maximum+1)
			}
			for _, value := range values {
				encoded, _ := json.Marshal(value)
				cases = append(cases, fmt.Sprintf(format, key, encoded))
			}
		}
	}
	probe(`"command": "x", %q: %s`, schema.Defs["server"].Properties)
	probe(`"url": "http://h", "oauth": {"clientId": "a", "clientSecret": "${S}", %q: %s}`, schema.Defs["oauth"].Properties)
	for _, spelling := range schema.Defs["transport"].Enum[1:] {
		cases = append(cases, fmt.Sprintf(`"url": "http://h", "type": %q`, spelling))
	}
	for _, value := range []string{`"a"`, `1`, `true`, `null`, `{}`, `{"env": "A", "prefix": "b"}`, `{"env": "$A"}`, `{"file": "a"}`,
		`{"secret": "高德.key", "prefix": "b"}`, `{"secret": ""}`, `{"secret": "${A}"}`, `{"secret": "a", "env": "A"}`,
		`{"value": 1}`, `{"value": "a", "env": "A"}`, `{"prefix": "a"}`} {
		cases = append(cases, `"command": "x", "env": {"A": `+value+`}`, `"command": "x", "args": [`+value+`]`)
	}
	cases = append(cases, ``, `"command": "x", "url": "http://h"`, `"command": "x", "_comment": 1`)
	for i, members := range cases {
		cases[i] = `"servers": {"s": {` + members + `}}`
	}
	const server = `"servers": {"s": {"command": "x"}}, `
	probe(server+`"client": {%q: %s}`, schema.Defs["client"].Properties)
	for key := range settings {
		probe(server+`%q: %s`, map[string]*jsonschema.Schema{key: {Enum: []any{"", "chatgpt", "details", true, 1, map[string]any{}}}})
	}
	for _, members := range cases {
		text := `{` + members + `}`
		config, mistake := Parse("config.json", text)
		if mistake == nil {
			mistake = config.Server("s").Err
		}
		if bySchema := validate(text); (bySchema == nil) != (mistake == nil && len(config.Warnings) == 0) {
			t.Errorf("%s\nschema: %v\ncode: %v", members, bySchema, mistake)
		}
	}
}

func TestSchemaHasTheDefaults(t *testing.T) {
	schema, _ := loadSchema(t)
	var members strings.Builder
	members.WriteString(`"command": "x"`)
	for key, property := range schema.Defs["server"].Properties {
		if property.Default != nil {
			fmt.Fprintf(&members, ", %q: %s", key, property.Default)
		}
	}
	if diff := cmp.Diff(serverIn(t, ".", `"command": "x"`), serverIn(t, ".", members.String()), cmp.AllowUnexported(Server{}), ignoreRecipe,
		cmpopts.IgnoreFields(Server{}, "SetsTimeout")); diff != "" {
		t.Error(diff)
	}
}

var (
	ignoreRecipe = cmp.Comparer(func(a, b recipe) bool { return a.digest() == b.digest() })
	jsonBlock    = regexp.MustCompile("(?s)```jsonc?\r?\n(.*?)```")
	serversBlock = regexp.MustCompile(`"(servers|mcpServers)"\s*:\s*\{`)
)

func TestExamplesInTheDocs(t *testing.T) {
	_, validate := loadSchema(t)
	examples := map[string]string{"docs/example.config.json": readProjectFile(t, "docs/example.config.json")}
	top, _ := fs.Glob(os.DirFS(projectRoot), "*.md")
	manual, _ := fs.Glob(os.DirFS(projectRoot), "docs/*.md")
	for _, page := range append(top, manual...) {
		for i, block := range jsonBlock.FindAllStringSubmatch(readProjectFile(t, page), -1) {
			if serversBlock.MatchString(block[1]) {
				examples[fmt.Sprintf("%s, block %d", page, i+1)] = block[1]
			}
		}
	}
	if len(examples) < 4 {
		t.Errorf("found only %d examples", len(examples))
	}
	for name, text := range examples {
		config := mustParse(t, name, text)
		for _, server := range config.Servers {
			if server.Err != nil {
				t.Error(server.Err)
			}
		}
		if err := validate(text); err != nil || len(config.Warnings) > 0 {
			t.Errorf("%s: schema: %v; warnings: %q", name, err, config.Warnings)
		}
	}
}
