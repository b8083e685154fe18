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
	schema      string // the members of its JSON Schema, other than the description
	description string
	// synonyms are names that models write in its place, in lower case and without separators.
	synonyms []string
	// source says where a value comes from, for a request that lacks one.
	source string
	// set stores a value that is neither null nor empty.
	set func(r *Request, name string, value gjson.Result) error
}

// These two fields go with every operation.
var (
	workspaceIDField = &field{
		name: "workspaceId", schema: `"type":"string"`,
		description: "The Queqiao Workspace that you are working in. The host fills it in.",
		set:         setText(func(r *Request) *string { return &r.WorkspaceID }),
	}
	operationField = &field{
		name:        "operation",
		description: "What to do. Send only the fields that this operation takes.",
		set:         setText(func(r *Request) *string { return &r.Operation }),
	}
)

// These fields are shared. One that a single operation takes is defined in that operation's file.
var (
	serverField = &field{
		name: "server", schema: `"type":"string"`,
		description: "A server's name, as search or servers gives it. For search and refresh, leave it out to cover all servers, and for describe to get the guide.",
		synonyms:    []string{"servername", "serverid", "mcpserver"},
		source:      `The operation "servers" lists them.`,
		set:         setText(func(r *Request) *string { return &r.Server }),
	}
	toolField = &field{
		name: "tool", schema: `"type":"string"`,
		description: "For call and describe: the tool's name, as search gives it, without the server's.",
		synonyms:    []string{"toolname", "toolid"},
		source:      `The operation "search" finds tools.`,
		set:         setText(func(r *Request) *string { return &r.Tool }),
	}
	queryField = &field{
		name: "query", schema: `"type":"string"`,
		description: `For search: the task in a few plain words, such as "take a screenshot", or a tool's name. Separate several needs with commas to find them all at once. For read: text to find in the stored result; matches is their count, and each comes with its surroundings and offset.`,
		synonyms:    []string{"q", "queries", "keyword", "keywords", "searchquery"},
		set:         setText(func(r *Request) *string { return &r.Query }),
	}
	argumentsField = &field{
		name: "arguments", schema: `"anyOf":[{"type":"object","additionalProperties":true},{"type":"string"}]`,
		description: `For call and prompts: the tool's or prompt's own arguments as an object, such as {"url": "https://example.com"}. In a signature, ? marks an optional one. For run: the script's input. For answer: the form's values. The same object as JSON text also works, and keeps the digits of an id above 2^53.`,
		synonyms:    []string{"arg", "args", "param", "params", "parameters", "input", "inputs", "toolargs", "toolarguments", "toolinput"},
		set: func(r *Request, _ string, value gjson.Result) error {
			r.Arguments = json.RawMessage(value.Raw)
			return nil
		},
	}
	limitField = &field{
		name: "limit", schema: `"type":"integer"`,
		description: "For search and resources: how many to return, 1 to 50, by default 10. For read with a query: how many matches to show.",
		set:         setOptionalNumber(func(r *Request) **int { return &r.Limit }),
	}
	offsetField = &field{
		name: "offset", schema: `"type":"integer"`,
		description: "For search, servers, resources and history: how many to skip. For read: the byte to start at, usually the last answer's nextOffset. Default 0.",
		set: func(r *Request, name string, value gjson.Result) (err error) {
			r.Offset, err = wholeNumber(name, value)
			return err
		},
	}
	backgroundField = &field{
		name: "background", schema: `"type":"boolean"`,
		description: `For call and run: true answers at once with a handle, and allows up to an hour, silent or not. Then use wait, again as long as status is "running".`,
		synonyms:    []string{"bg", "inbackground", "runinbackground"},
		set:         setBool(func(r *Request) *bool { return &r.Background }),
	}
	handleField = &field{
		name: "handle", schema: `"type":"string"`,
		description: "For read: the handle of a result that was cut short, valid for an hour or more. For wait, which blocks for as long as your client allows, and for cancel: the handle of work; wait without one lists recent work, also from earlier chats. For answer: the handle of the question or the plan. For history and undo: that of work which wrote, from its hint or from history without one.",
		source:      "Use the one from an earlier answer.",
		set:         setText(func(r *Request) *string { return &r.Handle }),
	}
	maxBytesField = &field{
		name: "maxBytes", schema: `"type":"integer"`,
		description: "For call, run, wait and read: a limit on the whole answer below the usual one, such as 2000, when you need only the start of a result that may be large. The notice of a cut takes about 450 of it, and has a handle with which read can search the rest.",
		synonyms:    []string{"maxresultbytes"},
		set:         setOptionalNumber(func(r *Request) **int { return &r.MaxBytes }),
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

func setText(target func(*Request) *string) func(*Request, string, gjson.Result) error {
	return func(r *Request, name string, value gjson.Result) error {
		if value.Type == gjson.JSON {
			return advice.Invalid("%s must be text, not %.40s.", name, value.Raw)
		}
		if len(value.Raw) > maxTextBytes {
			return fault.New(fault.TooLarge, "%s has more than %d bytes. Shorten it.", name, maxTextBytes)
		}
		*target(r) = strings.Clone(value.String()) // a job or a record that kept a part would keep the whole input
		return nil
	}
}

func setBool(target func(*Request) *bool) func(*Request, string, gjson.Result) error {
	return func(r *Request, name string, value gjson.Result) (err error) {
		if *target(r), err = strconv.ParseBool(value.String()); err != nil {
			return advice.Invalid("%s must be true or false, not %.40s.", name, value.Raw)
		}
		return nil
	}
}

func setOptionalNumber(target func(*Request) **int) func(*Request, string, gjson.Result) error {
	return func(r *Request, name string, value gjson.Result) error {
		number, err := wholeNumber(name, value)
		*target(r) = &number
		return err
	}
}

func wholeNumber(name string, value gjson.Result) (int, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(value.String()), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
		return 0, advice.Invalid("%s must be a whole number, not %.40s.", name, value.Raw)
	}
	return int(number), nil
}
