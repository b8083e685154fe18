package ops

import (
	"encoding/json"
	"strings"

	"queqiao-mcp/mcpclient/jsonenc"
)

// The capability's description and schema are all that a model is ever told about us. The manifest in the npm package
// holds a copy, which `go test ./ops -run Manifest -update` rewrites.

const (
	descriptionStart = `Use this machine's MCP servers (browser, files, databases, APIs). Operations go inside the extension tool's arguments: {"operation":"search","query":"read file, take screenshot"}.`
	descriptionEnd   = "After timeout, cancelled or outcome_unknown a call may have run: check before repeating."
)

// Description returns the capability's description.
func Description() string {
	lines := []string{descriptionStart}
	for _, op := range operations {
		lines = append(lines, op.usage)
	}
	return strings.Join(append(lines, descriptionEnd), "\n")
}

// InputSchema returns the JSON Schema of the capability's input. It allows further keys, because the Worker would
// otherwise drop a misspelt field before we can point it out.
func InputSchema() json.RawMessage {
	names, _ := jsonenc.Marshal(operationNames()) // strings always encode
	properties := []string{
		workspaceIDField.property(),
		(&field{name: operationField.name, schema: `"type":"string","enum":` + string(names), description: operationField.description}).property(),
	}
	for _, f := range operationFields() {
		properties = append(properties, f.property())
	}
	return json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") +
		`},"required":["workspaceId","operation"],"additionalProperties":{}}`)
}

func (f *field) property() string {
	return jsonenc.Quote(f.name) + ":{" + f.schema + `,"description":` + jsonenc.Quote(f.description) + "}"
}
