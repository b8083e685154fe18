package engine_test

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"queqiao-mcp/ops/internal/script"
)

// These tests evaluate the snippets in testdata, one to a line, in a script and in the Node on PATH.
// A snippet that begins with "24:" needs Node 24, and an older one leaves it out.

// The scripts run in real children, which are copies of the test binary.
func TestMain(m *testing.M) {
	script.Init()
	os.Exit(m.Run())
}

//go:embed testdata/evaluate.js
var evaluate string

func TestOrdinaryJavaScriptGivesWhatNodeGives(t *testing.T) {
	files, err := filepath.Glob("testdata/same/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no snippets", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { expectSame(t, file) })
	}
}

// Lord Howe moves its clocks by half an hour, and in the other half of the year.
func TestLocalTimeIsNodes(t *testing.T) {
	for _, zone := range []string{"America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Taipei"} {
		t.Run(zone, func(t *testing.T) {
			t.Setenv("TZ", zone)
			expectSame(t, "testdata/zones.txt")
		})
	}
}

func TestOtherFormsOfTZ(t *testing.T) {
	for zone, want := range map[string]string{"CST-8": "8 8 AM", ":Asia/Tokyo": "9 9 AM", "Mars/Base": "which is no time zone"} {
		t.Setenv("TZ", zone)
		result, err := script.Run(t.Context(), noCalls{}, `new Date(0).getHours() + " " + new Date(0).toLocaleString("en", {hour: "numeric"})`, []byte("{}"))
		if err != nil || !strings.Contains(string(result.Raw), want) {
			t.Errorf("%s gave %s, %v", zone, result.Raw, err)
		}
	}
}

func expectSame(t *testing.T, file string) {
	t.Helper()
	for _, got := range compare(t, file) {
		if got.ours != got.nodes || got.log != "" {
			t.Error(got)
		}
	}
}

func TestWhatFallsBackSaysSo(t *testing.T) {
	for _, got := range compare(t, "testdata/told.txt") {
		if got.log == "" && !got.threw() {
			t.Error(got)
		}
	}
}

func TestTheKnownDifferencesStillExist(t *testing.T) {
	for _, got := range compare(t, "testdata/different.txt") {
		if got.ours == got.nodes || got.threw() {
			t.Error(got)
		}
	}
}

type outcome struct{ snippet, ours, nodes, log string }

func (o outcome) threw() bool { return strings.HasPrefix(o.ours, "threw ") }

func (o outcome) String() string {
	return fmt.Sprintf("%s\nours %.1500s\nNode %.1500s\n%s", o.snippet, o.ours, o.nodes, o.log)
}

// noCalls is the host of scripts that make no request.
type noCalls struct{ script.Host }

func compare(t *testing.T, file string) (outcomes []outcome) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var snippets []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") {
			snippets = append(snippets, line)
		}
	}
	input, _ := json.Marshal(map[string][]string{"snippets": snippets}) // only text
	nodes := inNode(t, input)
	result, err := script.Run(t.Context(), noCalls{}, evaluate, input)
	if err != nil || result.IsError {
		t.Fatalf("%v %.2000s", err, result.Raw)
	}
	ours := gjson.Parse(gjson.GetBytes(result.Raw, "content.0.text").Str).Array()
	logs := strings.Split(gjson.GetBytes(result.Raw, "content.1.text").Str, "§")[1:]
	for i, snippet := range snippets {
		got := outcome{snippet: snippet, ours: ours[i].Str, nodes: nodes[i].Str, log: strings.TrimSpace(logs[i])}
		switch {
		case strings.HasPrefix(got.nodes, "threw "):
			t.Errorf("Node cannot run %v", got)
		case got.nodes != "left out":
			outcomes = append(outcomes, got)
		}
	}
	return outcomes
}

// inNode gives Node the locale that a script has.
func inNode(t *testing.T, input []byte) []gjson.Result {
	t.Helper()
	node := exec.CommandContext(t.Context(), "node", "-e", `const {code, input} = JSON.parse(require("fs").readFileSync(0, "utf8"));
		globalThis.input = input;
		new (async () => {}).constructor("console", code)({log() {}}).then(values => console.log(JSON.stringify(values)))`)
	request, _ := json.Marshal(map[string]any{"code": evaluate, "input": json.RawMessage(input)}) // it is valid
	node.Stdin, node.Stderr = bytes.NewReader(request), t.Output()
	node.Env = append(os.Environ(), "LC_ALL=en_US.UTF-8")
	output, err := node.Output()
	if err != nil {
		t.Fatal("node:", err)
	}
	return gjson.ParseBytes(output).Array()
}
