// Package testscripts tests the real executable from outside. Each .txtar file is a transcript of one
// topic, run by github.com/rogpeppe/go-internal/testscript:
//
//	go test ./testscripts -run TestScripts/faults/crash -v
//
// A script has `queqiao-mcp` and `fixture` (see package fixture) on its PATH, its own config file
// $WORK/config.json, and its own state folder $STATE. A fixture given `-journal NAME.journal` is known to
// the commands as NAME, and the script fails if the product leaves one of its processes behind.
//
// Operations, through one long-lived bridge that starts on first use:
//
//	[!] mcp OPERATION [KEY=VALUE…] [&JOB]  the answer goes to stdout, an error to stderr. A VALUE is JSON, or
//	                                   else text, or @FILE. The defaults are workspaceId=main native=true.
//	[!] await JOB                      the outcome of an operation that was sent with &JOB
//	abort JOB                          cancels it, as a caller that goes away does
//	until PATH VALUE OPERATION …       repeats an operation until its answer has this field
//	repeat N [!] mcp OPERATION …       sends an operation N times in a row
//	pages HANDLE                       reads a stored result from start to end, to stdout
//	bridge start [VARIABLE=VALUE…]     starts it with more variables; `env` does not reach it
//	bridge stop|kill|INT|TERM|HUP      ends its input, kills it or signals it, and waits for its end
//
// Checks on stdout, with paths in the syntax of github.com/tidwall/gjson:
//
//	[!] field PATH [VALUE]             the field exists, or is exactly VALUE
//	[!] says TEXT                      short for `field result.content.0.text TEXT`
//	save VARIABLE PATH                 keeps a field in a variable
//	[!] atmost BYTES                   stdout and stderr together are no longer than this
//
// Servers and files:
//
//	listen NAME [FLAG…]                starts a fixture on loopback (again on the same port), its URL in $NAME
//	configure FILE                     saves FILE as the config, with each {{VARIABLE}} filled in
//	eventually [-count=N] REGEXP FILE  waits until a file, or the files in a folder, match at least N times
//	processes NAME N                   waits until exactly N processes of a fixture are alive
//	crash NAME                         kills them
//	contents FOLDER                    prints every file in a folder
//	damage FOLDER                      cuts every file in a folder in half
//
// What Wine does otherwise than Windows is left out with the condition [!wine].
// Nothing here sleeps for a fixed time: commands wait for events, and give up only after patience.
// A file adds a command of its own with `func init() { commands["name"] = … }`.
package testscripts

import (
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"queqiao-mcp/testscripts/bridgeclient"
)

// patience only tells a hang from a slow machine.
const patience = 60 * time.Second

var commands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"mcp": mcp, "await": await, "abort": abort, "until": until, "repeat": repeat, "pages": pages, "bridge": controlBridge,
	"field": field, "says": says, "save": save, "atmost": atmost,
	"listen": listen, "configure": configure, "eventually": eventually, "processes": processes,
	"crash": crash, "contents": contents, "damage": damage,
}

// binDir holds the executables under test.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "queqiao-mcp-test-"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

func TestScripts(t *testing.T) {
	build(t)
	for _, folder := range []string{"approval", "cli", "faults", "ops"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{Dir: folder, Cmds: commands, Setup: setup, Condition: condition, RequireUniqueNames: true})
		})
	}
}

// build compiles the product, with the race detector if this test has it.
func build(t *testing.T) {
	var flags []string
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	if err := bridgeclient.Build(binDir, flags...); err != nil {
		t.Fatal(err)
	}
	// `go test` reuses a cached pass unless a file that this process looked at has changed.
	for _, source := range []string{"../main.go", "../go.mod", "../ops", "../mcpclient", "../npm/queqiao-mcp/package.json"} {
		if err := filepath.Walk(source, func(string, fs.FileInfo, error) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
}

func setup(env *testscript.Env) error {
	env.Setenv("PATH", binDir+string(filepath.ListSeparator)+env.Getenv("PATH"))
	env.Setenv("STATE", filepath.Join(env.WorkDir, "state"))
	env.Setenv("QUEQIAO_MCP_STATE_DIR", env.Getenv("STATE"))
	env.Setenv("QUEQIAO_MCP_CONFIG", filepath.Join(env.WorkDir, "config.json"))
	if runtime.GOOS == "windows" { // every real session has it
		env.Setenv("LOCALAPPDATA", filepath.Join(env.WorkDir, ".local"))
	}
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	s := &script{dir: env.WorkDir, env: env.Vars, jobs: map[string]*bridgeclient.Request{}}
	env.Values[scriptKey{}] = s
	env.Defer(func() {
		if err := s.cleanUp(); err != nil {
			env.T().(testing.TB).Error(err)
		}
	})
	return nil
}
