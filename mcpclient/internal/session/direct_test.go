package session

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"queqiao-mcp/mcpclient/jsonenc"
)

func decodeExactly(t *testing.T, data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || decoder.More() {
		t.Fatalf("%q is not one JSON value: %v", data, err)
	}
	return value
}

func FuzzADirectCallSaysWhatTheSDKWould(f *testing.F) {
	f.Add("echo", []byte(`{"text":"鹊桥 <b>","big":12345678901234567890,"small":1.10}`))
	f.Add("a\"b\\\n\x00\xff\u2028", []byte("{\r\n\t\"lines\": [1,\n2]\n}"))
	f.Add("echo", []byte(`{},"name":"other"`))
	f.Add("echo", []byte("{}}}\n"+`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"other","arguments":{}`))
	f.Add("echo", []byte("{\"text\":\"a\nb\"}"))
	f.Add("echo", []byte(nil))
	f.Fuzz(func(t *testing.T, name string, arguments []byte) {
		const id = directIDBase + 1
		line, err := encodeToolCall(id, 7, name, arguments)
		params, sdkErr := jsonenc.Marshal(&mcp.CallToolParams{Meta: (&call{token: 7}).meta(), Name: name, Arguments: json.RawMessage(arguments)})
		if (err == nil) != (sdkErr == nil) {
			t.Fatalf("we gave %v, and the SDK %v", err, sdkErr)
		}
		want, tooDeep := jsonrpc.EncodeMessage(&jsonrpc.Request{ID: numericID(id), Method: methodCallTool, Params: params})
		if err != nil || tooDeep != nil {
			return
		}
		if bytes.IndexAny(line, "\r\n") != len(line)-1 || !reflect.DeepEqual(decodeExactly(t, line), decodeExactly(t, want)) {
			t.Errorf("we wrote %q, and the SDK %q", line, want)
		}
	})
}
