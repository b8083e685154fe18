package ops

import (
	"context"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config"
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
	handle func(context.Context, *activeRequest) ([]byte, error)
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
		return nil, invalid(`the field "operation" is missing. Use one of: %s.`, strings.Join(names, ", "))
	}
	return nil, invalid("there is no operation %.40q.%s Use one of: %s.", name, didYouMean(name, names), strings.Join(names, ", "))
}

// An activeRequest is a request on its way to an answer.
type activeRequest struct {
	Request
	caller  Caller
	service *Service
	// arrival is the scope as it was when the request came. It gives the limits of the answer, and never allows a send.
	arrival scope
	// inBackground is set when the request asks for background and its operation takes that field.
	inBackground bool
	// inScript is set on the copy of a request through which a script searches.
	inScript bool
	// note is what the answer says beside the outcome of work, whatever that is.
	note string
}

func (s *Service) newRequest(request Request, caller Caller) *activeRequest {
	return &activeRequest{Request: request, caller: caller, service: s, arrival: s.scope(caller.Principal)}
}

func (r *activeRequest) config() *config.Config { return r.arrival.view.Config }

// dispatch checks the request's fields, and runs its operation.
func (r *activeRequest) dispatch(ctx context.Context) ([]byte, error) {
	op, err := findOperation(r.Operation)
	if err != nil {
		return nil, err
	}
	if err := r.check(op, r.caller.Limits); err != nil {
		return nil, err
	}
	r.inBackground = r.Background && slices.Contains(op.fields, backgroundField)
	return op.handle(ctx, r)
}
