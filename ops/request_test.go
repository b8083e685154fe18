package ops

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
)

func TestTheLargestLimitGivesTheRestOfAList(t *testing.T) {
	if part, next := page(&Request{Offset: 1, Limit: new(math.MaxInt)}, []int{1, 2, 3}); len(part) != 2 || next != 0 {
		t.Errorf("%v, and then offset %d", part, next)
	}
}

// Whatever a model sends is understood or explained, and only a JSON object goes on as arguments.
func FuzzParseRequest(f *testing.F) {
	for _, seed := range []string{
		`{"operation":"call","arguments":{"a":[1]},"background":"true"}`,
		`{"operation":"call","arguments":" {\"a\":\n1} ","limit":"7","offset":1e3}`,
		`{"operation":"call","arguments":"[]","limit":1e400,"server":{}}`,
		`{"operation":"search","limit":51}`,
		`{"operation":"search","limit":"NaN","detail":null,"offset":-1}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if !json.Valid(input) {
			return // both ways in have parsed it already
		}
		var arguments json.RawMessage
		request, err := ParseRequest(input)
		if err == nil {
			op, _ := findOperation(request.Operation)
			err = request.check(op, mainModel, false)
		}
		if err == nil {
			arguments, err = objectOf(request.Arguments)
		}
		switch {
		case err != nil && !fault.Is(err, fault.InvalidRequest) && !fault.Is(err, fault.TooLarge):
			t.Errorf("an error without a fitting code: %v", err)
		case err == nil && (!json.Valid(arguments) || arguments[0] != '{'):
			t.Errorf("arguments are %q", arguments)
		case err == nil && request.Operation == "search" && (request.pageLength() < 1 || request.pageLength() > maxPageLength || request.Offset < 0):
			t.Errorf("limit %d and offset %d passed", request.pageLength(), request.Offset)
		}
	})
}

func TestANumberIsRefusedIfJavaScriptMayHaveRoundedIt(t *testing.T) {
	for number, refusedFor := range map[string][]caller.Kind{
		`9007199254740991`:      nil,
		`"2026110000000000300"`: nil,
		`-2026110000000000300`:  {caller.Workspace, caller.Serve},
		`1.2e+21`:               {caller.Workspace, caller.Serve},
		`2026110000000000301`:   {caller.Workspace}, // JavaScript never writes these digits
	} {
		for _, kind := range []caller.Kind{caller.Workspace, caller.Serve} {
			if err := checkNumbers([]byte(`{"ids": [`+number+`]}`), kind); (err != nil) != slices.Contains(refusedFor, kind) {
				t.Errorf("%s from %s gave %v", number, kind, err)
			}
		}
	}
}
