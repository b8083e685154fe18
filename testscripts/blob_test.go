package testscripts

import (
	"encoding/base64"
	"fmt"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

// blob FILE RESULT writes a tool's result that holds a file's bytes, for the fixture's tool raw.
func init() {
	commands["blob"] = func(ts *testscript.TestScript, _ bool, args []string) {
		encoded := base64.StdEncoding.EncodeToString([]byte(ts.ReadFile(args[0])))
		result := fmt.Appendf(nil, `{"content":[{"type":"resource","resource":{"uri":"file:///blob","blob":%q}}]}`, encoded)
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), result, 0o600))
	}
}
