package ops

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/advice"
)

// An operation is one thing that the capability does. Each is defined in a file of its own.
type operation struct {
	name string
	// usage is the operation's part of the capability's description, which has 1,024 characters for all of them.
	usage string
	// fields are those that the operation takes. Any other field is ignored.
	fields []*field
	// synonyms add to those of a field, for this operation alone.
	synonyms map[*field][]string
	// paged is set if limit is the length of a page of a list.
	paged  bool
	handle func(context.Context, *Service, *request) ([]byte, error)
}

// operations is the table from which dispatch, the input schema and the description all come, in the model's order.
var operations = []*operation{
	searchOperation,
	callOperation,
	runOperation,
	saveOperation,
	describeOperation,
	serversOperation,
	readOperation,
	waitOperation,
	cancelOperation,
	answerOperation,
	historyOperation,
	undoOperation,
	resourcesOperation,
	promptsOperation,
	refreshOperation,
}

func operationNames() []string {
	names := make([]string, len(operations))
	for i, op := range operations {
		names[i] = op.name
	}
	return names
}

func findOperation(name string) (*operation, error) {
	if i := slices.IndexFunc(operations, func(op *operation) bool { return op.name == name }); i >= 0 {
		return operations[i], nil
	}
	names := operationNames()
	if name == "" {
		return nil, advice.Invalid(`the field "operation" is missing. Use one of: %s.`, strings.Join(names, ", "))
	}
	return nil, advice.Invalid("there is no operation %.40q.%s Use one of: %s.", name, advice.DidYouMean(name, names), strings.Join(names, ", "))
}

// The capability's description and schema are all that a model is ever told about us. The manifest in the npm package
// holds a copy, which `go test ./ops -run Manifest -update` rewrites.

const descriptionStart = `Use this machine's MCP servers (browser, files, databases, APIs). Operations go inside the extension tool's arguments: {"operation":"search","query":"read file, take screenshot"}.`

// Description returns the capability's description.
func Description() string {
	lines := []string{descriptionStart}
	for _, op := range operations {
		lines = append(lines, op.usage)
	}
	return strings.Join(lines, "\n")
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
