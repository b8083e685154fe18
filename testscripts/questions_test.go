package testscripts

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestQuestions runs each transcript in the folder questions on every revision and transport that can ask. They have
// the conditions [stdio], [http], [sse], [modern] (2026-07-28) and [tasks], and one more command:
//
//	server NAME [FLAG…]   sets $NAME to the members of a config entry that reach a fixture with -asking
func TestQuestions(t *testing.T) {
	build(t)
	for _, way := range []struct{ revision, transport string }{
		{"2025-06-18", "stdio"},
		{"2025-06-18", "http"},
		{"2025-11-25", "stdio"},
		{"2025-11-25", "http"},
		{"2025-11-25", "sse"},
		{"2026-07-28", "stdio"},
		{"2026-07-28", "http"},
	} {
		conditions := map[string]bool{
			"stdio": false, "http": false, "sse": false, way.transport: true,
			"modern": way.revision == "2026-07-28", "tasks": way.revision != "2025-06-18",
		}
		withServer := maps.Clone(commands)
		withServer["server"] = func(ts *testscript.TestScript, _ bool, args []string) {
			name, flags := args[0], slices.Concat([]string{"-asking", "-revision", way.revision}, args[1:])
			if way.transport == "stdio" {
				encoded, _ := json.Marshal(append(flags, "-journal", scriptOf(ts).journal(name)))
				ts.Setenv(name, `"command": "fixture", "cwd": ".", "args": `+string(encoded))
				return
			}
			listen(ts, false, slices.Concat([]string{name, "-transport", way.transport}, flags))
			ts.Setenv(name, fmt.Sprintf(`"transport": %q, "url": %q`, map[string]string{"http": "streamable-http", "sse": "sse"}[way.transport], ts.Getenv(name)))
		}
		t.Run(way.revision+"-"+way.transport, func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: "questions", Cmds: withServer, Setup: setup, Condition: func(name string) (bool, error) {
				if holds, known := conditions[name]; known {
					return holds, nil
				}
				return condition(name)
			}})
		})
	}
}
