package ops

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
)

const (
	defaultLimit = 10
	maxLimit     = 50
	// No name, URI or query is longer, and errors repeat them.
	maxFieldBytes = 16 << 10
)

// A Request is the capability's input. docs/operations.md says which operation takes which field.
type Request struct {
	WorkspaceID string // empty for a person, who sees every server
	Operation   string
	Server      string
	Tool        string
	Query       string
	Detail      string
	Handle      string
	URI         string
	Prompt      string
	Arguments   json.RawMessage
	Limit       *int
	Offset      int
	Background  bool
}

// ParseRequest reads the input as models write it: null is absent, and a number or boolean may be in quotes.
func ParseRequest(input []byte) (Request, error) {
	var r Request
	var err error
	gjson.ParseBytes(input).ForEach(func(name, value gjson.Result) bool {
		if value.Type != gjson.Null && value.Raw != `""` {
			err = r.set(name.Str, value)
		}
		return err == nil
	})
	return r, err
}

func (r *Request) set(name string, value gjson.Result) (err error) {
	switch name {
	case "workspaceId":
		r.WorkspaceID, err = text(name, value)
	case "operation":
		r.Operation, err = text(name, value)
	case "server":
		r.Server, err = text(name, value)
	case "tool":
		r.Tool, err = text(name, value)
	case "query":
		r.Query, err = text(name, value)
	case "detail":
		r.Detail, err = text(name, value)
	case "handle":
		r.Handle, err = text(name, value)
	case "uri":
		r.URI, err = text(name, value)
	case "prompt":
		r.Prompt, err = text(name, value)
	case "arguments":
		r.Arguments = json.RawMessage(value.Raw)
	case "limit":
		r.Limit = new(int)
		*r.Limit, err = whole(name, value)
	case "offset":
		r.Offset, err = whole(name, value)
	case "background":
		if r.Background, err = strconv.ParseBool(value.String()); err != nil {
			err = invalid("background must be true or false, not %.40s.", value.Raw)
		}
	}
	return err
}

func text(name string, value gjson.Result) (string, error) {
	if value.Type == gjson.JSON {
		return "", invalid("%s must be text, not %.40s.", name, value.Raw)
	}
	if len(value.Raw) > maxFieldBytes {
		return "", fault.New(fault.TooLarge, "%s has more than %d bytes. Shorten it.", name, maxFieldBytes)
	}
	return value.String(), nil
}

func whole(name string, value gjson.Result) (int, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(value.String()), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
		return 0, invalid("%s must be a whole number, not %.40s.", name, value.Raw)
	}
	return int(number), nil
}

// check explains what is wrong with the fields that several operations share.
func (r *Request) check(caller Caller) error {
	switch paged := r.Operation == "search" || r.Operation == "resources"; {
	case paged && r.Limit != nil && (*r.Limit < 1 || *r.Limit > maxLimit && !caller.Person):
		return invalid("limit must be from 1 to %d, not %d. Use offset for further pages.", maxLimit, *r.Limit)
	case r.Offset < 0:
		return invalid("offset must be 0 or more, not %d.", r.Offset)
	case r.Detail != "" && r.Detail != "brief" && r.Detail != "full":
		return invalid(`detail must be "brief" or "full", not %.40q.`, r.Detail)
	}
	return nil
}

func (r *Request) limit() int {
	if r.Limit == nil {
		return defaultLimit
	}
	return *r.Limit
}

// arguments returns a JSON object, whether the request holds one, one as text, or nothing.
func (r *Request) arguments() (json.RawMessage, error) {
	raw := r.Arguments
	if len(raw) > 0 && raw[0] == '"' {
		raw = json.RawMessage(strings.TrimSpace(gjson.ParseBytes(raw).Str))
		if err := json.Unmarshal(raw, new(json.RawMessage)); err != nil && len(raw) > 0 {
			return nil, invalid(`arguments is text that is not JSON (%v). Send an object, such as {"name": "value"}.`, err)
		}
	}
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return json.RawMessage("{}"), nil
	case raw[0] != '{':
		return nil, invalid(`arguments must be an object, such as {"name": "value"}, not %.40s.`, raw)
	}
	return raw, nil
}

// missing names a field that the operation needs, and where its value comes from.
func (r *Request) missing(field string) error {
	source := map[string]string{
		"server": `The operation "servers" lists them.`,
		"tool":   `The operation "search" finds tools.`,
		"handle": "Use the one from an earlier answer.",
		"uri":    `The operation "resources" lists them.`,
	}[field]
	return invalid("%s needs the field %q. %s", r.Operation, field, source)
}

var operations = []string{"servers", "search", "describe", "call", "refresh", "read", "wait", "cancel", "resources", "prompts"}

func unknownOperation(name string) error {
	if name == "" {
		return invalid(`the field "operation" is missing. Use one of: %s.`, strings.Join(operations, ", "))
	}
	return invalid("there is no operation %.40q.%s Use one of: %s.", name, didYouMean(name, operations), strings.Join(operations, ", "))
}
