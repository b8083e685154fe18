package ops

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/suggest"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/caller"
)

const (
	defaultPageLength = 10
	maxPageLength     = 50
)

// A Request is the capability's input. Each operation says which of the fields it takes.
type Request struct {
	// WorkspaceID is what the input claims. It grants nothing: the Caller says who asks.
	WorkspaceID string          `json:"workspaceId,omitempty"`
	Operation   string          `json:"operation"`
	Server      string          `json:"server,omitempty"`
	Tool        string          `json:"tool,omitempty"`
	Query       string          `json:"query,omitempty"`
	Detail      string          `json:"detail,omitempty"`
	Handle      string          `json:"handle,omitempty"`
	URI         string          `json:"uri,omitempty"`
	Prompt      string          `json:"prompt,omitempty"`
	Action      string          `json:"action,omitempty"`
	Code        string          `json:"code,omitempty"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Arguments   json.RawMessage `json:"arguments,omitempty"`
	Limit       *int            `json:"limit,omitempty"`
	Offset      int             `json:"offset,omitempty"`
	MaxBytes    *int            `json:"maxBytes,omitempty"`
	Rest        bool            `json:"rest,omitempty"`
	Background  bool            `json:"background,omitempty"`

	// Only a command can set these, since they are no fields of the input.

	// Force makes undo restore what it would skip for a doubt.
	Force bool `json:"force,omitempty"`
	// Relist makes describe ask the server for its tools, where the catalogue would otherwise do.
	Relist bool `json:"relist,omitempty"`
	// ForCall says that describe is the first step of a call, so that its failure is recorded as the call's. A server
	// that runs but cannot list its tools then gives an empty answer, since it may still be called.
	ForCall bool `json:"forCall,omitempty"`
}

var fieldsByName = sync.OnceValue(func() map[string]*field {
	byName := map[string]*field{}
	for _, f := range append(operationFields(), workspaceIDField, operationField) {
		byName[f.name] = f
	}
	return byName
})

// ParseRequest reads the input as models write it: null is absent, and a number or boolean may be in quotes. It
// ignores an unknown key, unless that looks like a field which the operation takes and the input lacks. A field that
// the operation does not take is ignored too.
func ParseRequest(input []byte) (Request, error) {
	var r Request
	var given []*field
	var unknownKeys []string
	mistakes := map[*field]error{}
	for key, value := range gjson.ParseBytes(input).ForEach {
		if value.Type == gjson.Null || value.Raw == `""` {
			continue
		}
		f := fieldsByName()[key.Str]
		if f == nil {
			unknownKeys = append(unknownKeys, key.Str)
			continue
		}
		given = append(given, f)
		if err := f.set(&r, value); err != nil {
			mistakes[f] = err
		}
	}
	op, unknownOperation := findOperation(r.Operation)
	for _, f := range given {
		if mistakes[f] != nil && (unknownOperation != nil || f == workspaceIDField || slices.Contains(op.fields, f)) {
			return r, mistakes[f]
		}
	}
	if unknownOperation != nil {
		return r, unknownOperation
	}
	for _, key := range unknownKeys {
		for _, f := range op.fields {
			if !slices.Contains(given, f) && suggest.IsNearMiss(key, f.name, slices.Concat(f.synonyms, op.synonyms[f])) {
				return r, advice.Invalid("there is no field %.40q. Did you mean %q? Nothing was done.", key, f.name)
			}
		}
	}
	return r, nil
}

// check explains what is wrong with the values of the shared fields. anyLength lifts the bound on a page.
func (r *Request) check(op *operation, who caller.Caller, anyLength bool) error {
	switch {
	case r.Offset < 0:
		return advice.Invalid("offset must be 0 or more, not %d.", r.Offset)
	case r.MaxBytes != nil && *r.MaxBytes < 1 && slices.Contains(op.fields, maxBytesField):
		return advice.Invalid("maxBytes must be 1 or more, not %d. Leave it out for the usual bound.", *r.MaxBytes)
	case op.paged && r.Limit != nil && (*r.Limit < 1 || *r.Limit > maxPageLength && !anyLength):
		return advice.Invalid("limit must be from 1 to %d, not %d. Use offset for further pages.", maxPageLength, *r.Limit)
	case who.IsModel() && slices.Contains(op.fields, argumentsField):
		return checkNumbers(r.Arguments, who.Kind)
	}
	return nil
}

// checkNumbers refuses a number that JavaScript may have rounded on its way here. Queqiao parses every input with
// JavaScript. A client of serve may not, so there a number passes if JavaScript would have written other digits.
func checkNumbers(arguments json.RawMessage, kind caller.Kind) error {
	for _, token := range jsonenc.Tokens(string(arguments)) {
		if token[0] != '-' && (token[0] < '0' || token[0] > '9') {
			continue
		}
		number, _ := strconv.ParseFloat(token, 64) // one out of range is infinite
		if math.Abs(number) >= 1<<53 && (kind == caller.Workspace || token == strconv.FormatFloat(number, 'f', -1, 64) || strings.Contains(token, "e+")) {
			return advice.Invalid(`the number %.40s in "arguments" may have been rounded on its way here, so nothing was done. `+
				`To keep every digit, send "arguments" as JSON text, such as "{\"id\": 2026110000000000301}", or the number as a string if the tool takes one.`, token)
		}
	}
	return nil
}

func (r *Request) pageLength() int {
	if r.Limit == nil {
		return defaultPageLength
	}
	return *r.Limit
}

// page returns the part of items that the request asks for, and the offset of the rest, or zero.
func page[T any](r *Request, items []T) (part []T, nextOffset int) {
	start := min(r.Offset, len(items))
	end := start + min(r.pageLength(), len(items)-start) // the owner's limit may be too large to add
	if end < len(items) {
		nextOffset = end
	}
	return items[start:end], nextOffset
}

// objectOf returns arguments as a JSON object, whether they are one, one as text, or nothing.
func objectOf(raw json.RawMessage) (json.RawMessage, error) {
	if len(raw) > 0 && raw[0] == '"' {
		raw = json.RawMessage(strings.TrimSpace(gjson.ParseBytes(raw).Str))
		if err := json.Unmarshal(raw, new(json.RawMessage)); err != nil && len(raw) > 0 {
			return nil, advice.Invalid(`arguments is text that is not JSON (%v). Send an object, such as {"name": "value"}.`, err)
		}
	}
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return json.RawMessage("{}"), nil
	case raw[0] != '{':
		return nil, advice.Invalid(`arguments must be an object, such as {"name": "value"}, not %.40s.`, raw)
	}
	return raw, nil
}

// missing names a field that the operation needs, and where its value comes from.
func (r *Request) missing(f *field) error {
	return advice.Invalid("%s needs the field %q. %s", r.Operation, f.name, f.source)
}
