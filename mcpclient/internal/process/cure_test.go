package process

import (
	"strings"
	"testing"
)

func TestCureForMissing(t *testing.T) {
	for _, test := range []struct {
		command    string
		forWindows bool
		want       string
	}{
		{"cmd", false, "written for Windows"},
		{`C:\Windows\System32\wsl.exe`, false, "written for Windows"},
		{"/bin/bash", true, "written for Linux or macOS"},
		{"cd", true, `"cwd"`},
		{"npx.cmd", false, `"command": "npx"`},
		{"/opt/homebrew/bin/uvx", true, `"command": "uvx"`},
		{"npx.cmd", true, "Node.js"},
		{"uvx", false, "part of uv"},
		{"python", false, `"python3"`},
		{"python3", true, `"py"`},
		{"python.exe", true, "python.org"},
		{"py", true, `"python"`},
		{"bash", false, ""},
		{"my-server", false, ""},
	} {
		if got := cureForMissing(test.command, test.forWindows); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
