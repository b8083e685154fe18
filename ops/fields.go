package ops

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
)

// maxTextBytes is more than any name, URI or query needs. Errors repeat those, so they have to be bounded.
const maxTextBytes = 16 << 10

// A field is one key of the capability's input.
type field struct {
	name        string
	description string
	values      []string // that the schema offers, if it is an enum
	// synonyms are names that models write in its place, in lower case and without separators.
	synonyms []string
	// source says where a value comes from, for a request that lacks one.
	source string
	// target returns where a Request keeps the value. Its type is the field's.
	target func(*Request) any
}

// These two fields go with every operation.
var (
	workspaceIDField = &field{
		name:        "workspaceId",
		description: "The Queqiao Workspace that you are working in. The host fills it in.",
		target:      func(r *Request) any { return &r.WorkspaceID },
	}
	operationField = &field{
		name:        "operation",
		description: "What to do. Send only the fields that this operation takes.",
		target:      func(r *Request) any { return &r.Operation },
	}
)

// These fields are shared. One that a single operation takes is defined in that operation's file.
var (
	serverField = &field{
		name:        "server",
		description: "A server's name, as search or servers gives it. For search and refresh, leave it out to cover all servers, and for describe to get the guide.",
		synonyms:    []string{"servername", "serverid", "mcpserver"},
		source:      `The operation "servers" lists them.`,
		target:      func(r *Request) any { return &r.Server },
	}
	toolField = &field{
		name:        "tool",
		description: "For call and describe: the tool's name, as search gives it, without the server's.",
		synonyms:    []string{"toolname", "toolid"},
		source:      `The operation "search" finds tools.`,
		target:      func(r *Request) any { return &r.Tool },
	}
	queryField = &field{
		name:        "query",
		description: `For search: the task in a few plain words, such as "take a screenshot", or a tool's name. Separate several needs with commas to find them all at once. For read: text to find in the stored result; matches is their count, and each comes with its surroundings and offset.`,
		synonyms:    []string{"q", "queries", "keyword", "keywords", "searchquery"},
		target:      func(r *Request) any { return &r.Query },
	}
	argumentsField = &field{
		name:        "arguments",
		description: `For call and prompts: the tool's or prompt's own arguments as an object, such as {"url": "https://example.com"}. In a signature, ? marks an optional one. For run: the script's input. For answer: the form's values. The same object as JSON text also works, and keeps the digits of an id above 2^53.`,
		synonyms:    []string{"arg", "args", "param", "params", "parameters", "input", "inputs", "toolargs", "toolarguments", "toolinput"},
		target:      func(r *Request) any { return &r.Arguments },
	}
	limitField = &field{
		name:        "limit",
		description: "For search and resources: how many to return, 1 to 50, by default 10. For read with a query: how many matches to show.",
		target:      func(r *Request) any { return &r.Limit },
	}
	offsetField = &field{
		name:        "offset",
		description: "For search, servers, resources and history: how many to skip. For read: the byte to start at, usually the last answer's nextOffset. Default 0.",
		target:      func(r *Request) any { return &r.Offset },
	}
	backgroundField = &field{
		name:        "background",
		description: `For call and run: true answers at once with a handle, and allows up to an hour, silent or not. Then use wait, again as long as status is "running".`,
		synonyms:    []string{"bg", "inbackground", "runinbackground"},
		target:      func(r *Request) any { return &r.Background },
	}
	handleField = &field{
		name:        "handle",
		description: "For read: the handle of a result that was cut short, valid for an hour or more. For wait, which blocks for as long as your client allows, and for cancel: the handle of work; wait without one lists recent work, also from earlier chats. For answer: the handle of the question or the plan. For history and undo: that of work which wrote, from its hint or from history without one.",
		source:      "Use the one from an earlier answer.",
		target:      func(r *Request) any { return &r.Handle },
	}
	maxBytesField = &field{
		name:        "maxBytes",
		description: "For call, run, wait and read: a limit on the whole answer below the usual one, such as 2000, when you need only the start of a result that may be large. The notice of a cut takes about 450 of it, and has a handle with which read can search the rest.",
		synonyms:    []string{"maxresultbytes"},
		target:      func(r *Request) any { return &r.MaxBytes },
	}
)

// operationFields returns every field that some operation takes, in the order of first use.
func operationFields() (fields []*field) {
	for _, op := range operations {
		for _, f := range op.fields {
			if !slices.Contains(fields, f) {
				fields = append(fields, f)
			}
		}
	}
	return fields
}

// set stores a value that is neither null nor empty.
func (f *field) set(r *Request, value gjson.Result) (err error) {
	switch target := f.target(r).(type) {
	case *string:
		if value.Type == gjson.JSON {
			return advice.Invalid("%s must be text, not %.40s.", f.name, value.Raw)
		}
		if len(value.Raw) > maxTextBytes && f != codeField { // a script has a limit of its own
			return fault.New(fault.TooLarge, "%s has more than %d bytes. Shorten it.", f.name, maxTextBytes)
		}
		*target = strings.Clone(value.String()) // a job or a record that kept a part would keep the whole input
	case *bool:
		if *target, err = strconv.ParseBool(value.String()); err != nil {
			return advice.Invalid("%s must be true or false, not %.40s.", f.name, value.Raw)
		}
	case *int:
		*target, err = wholeNumber(f.name, value)
	case **int:
		*target = new(int)
		**target, err = wholeNumber(f.name, value)
	case *json.RawMessage:
		*target = json.RawMessage(value.Raw)
	}
	return err
}

func wholeNumber(name string, value gjson.Result) (int, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(value.String()), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
		return 0, advice.Invalid("%s must be a whole number, not %.40s.", name, value.Raw)
	}
	return int(number), nil
}
