package testscripts

import (
	"bytes"
	"encoding/json"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

// Commands for the size of answers:
//
//	fill TEMPLATE FILE  saves TEMPLATE as FILE, with each {{VARIABLE}} filled in
//	shown BYTES         the answer on stdout is no longer than this once Queqiao has wrapped and indented it
func init() {
	commands["fill"], commands["shown"] = fill, shown
}

func fill(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "fill TEMPLATE FILE")
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(filledIn(ts, args[0])), 0o600))
}

func shown(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "shown BYTES")
	var indented bytes.Buffer
	const wrapper = `{"workspaceId":"main","extensionId":"dev.queqiao.mcp","capability":"mcp","result":`
	ts.Check(json.Indent(&indented, []byte(wrapper+ts.ReadFile("stdout")+"}"), "", "  "))
	if indented.Len() > number(ts, args[0]) {
		ts.Fatalf("the model gets %d bytes", indented.Len())
	}
}
