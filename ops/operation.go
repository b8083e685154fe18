package ops

import (
	"context"
	"slices"
	"strings"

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

// operations is in the order in which a model reads of them. `go test ./ops -run Manifest -update` writes the npm package's
// description and input schema from it.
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
