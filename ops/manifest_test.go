package ops

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

var update = flag.Bool("update", false, "rewrite the manifest from the table of operations")

func description() string {
	lines := []string{`Use this machine's MCP servers (browser, files, databases, APIs). Operations go inside the extension tool's arguments: {"operation":"search","query":"read file, take screenshot"}.`}
	for _, op := range operations {
		lines = append(lines, op.usage)
	}
	return strings.Join(lines, "\n")
}

// inputSchema allows further keys, because the Worker would otherwise drop a misspelt field before we can point it out.
func inputSchema() json.RawMessage {
	withNames := *operationField
	withNames.values = operationNames()
	var properties []string
	for _, f := range append([]*field{workspaceIDField, &withNames}, operationFields()...) {
		properties = append(properties, jsonenc.Quote(f.name)+":{"+typeOf(f)+`,"description":`+jsonenc.Quote(f.description)+"}")
	}
	return json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") +
		`},"required":["workspaceId","operation"],"additionalProperties":{}}`)
}

func typeOf(f *field) string {
	switch f.target(&Request{}).(type) {
	case *bool:
		return `"type":"boolean"`
	case *int, **int:
		return `"type":"integer"`
	case *json.RawMessage:
		return `"anyOf":[{"type":"object","additionalProperties":true},{"type":"string"}]`
	}
	if f.values != nil {
		return `"type":"string","enum":["` + strings.Join(f.values, `","`) + `"]`
	}
	return `"type":"string"`
}

func TestManifestMatchesTheOperations(t *testing.T) {
	const path, contribution = "../npm/queqiao-mcp/package.json", "queqiao.manifest.contributions.0."
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	generated, err := sjson.SetRawBytes(saved, contribution+"description", []byte(jsonenc.Quote(description())))
	if err != nil {
		t.Fatal(err)
	}
	if generated, err = sjson.SetRawBytes(generated, contribution+"inputSchema", inputSchema()); err != nil {
		t.Fatal(err)
	}
	var want bytes.Buffer
	if err := json.Indent(&want, generated, "", "  "); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(saved, want.Bytes()) {
		t.Error("the manifest differs from the table of operations. Run: go test ./ops -run Manifest -update")
	}
}

func TestManifestDescribesEveryOperationWithinQueqiaosLimit(t *testing.T) {
	if length := len(utf16.Encode([]rune(description()))); length > 1024 {
		t.Errorf("the description has %d characters", length)
	}
	for _, op := range operations {
		if !strings.HasPrefix(op.usage, op.name+"(") {
			t.Errorf("the usage of %s is %q", op.name, op.usage)
		}
	}
}
