package testscripts

import (
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

func field(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, len(args) == 1 || len(args) == 2, "[!] field PATH [VALUE]")
	got := gjson.Get(ts.ReadFile("stdout"), args[0])
	if holds := got.Exists() && (len(args) == 1 || got.String() == args[1]); holds != neg {
		return
	}
	if !got.Exists() {
		ts.Fatalf("there is no field %s", args[0])
	}
	ts.Fatalf("%s is %.2000s", args[0], got.Raw)
}

func says(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, len(args) == 1, "[!] says TEXT")
	field(ts, neg, []string{"result.content.0.text", args[0]})
}

func save(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "save VARIABLE PATH")
	field(ts, false, args[1:])
	ts.Setenv(args[0], gjson.Get(ts.ReadFile("stdout"), args[1]).String())
}

func atmost(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, len(args) == 1, "[!] atmost BYTES")
	if size := len(ts.ReadFile("stdout")) + len(ts.ReadFile("stderr")); (size <= number(ts, args[0])) == neg {
		ts.Fatalf("the output has %d bytes", size)
	}
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}
