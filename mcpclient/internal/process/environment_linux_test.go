package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestVariablesCrossFromWSLToWindows(t *testing.T) {
	exe := filepath.Join(t.TempDir(), "server.EXE")
	must(t, os.Symlink(self(), exe))
	for _, c := range []struct{ distro, command, own, want string }{
		{"", exe, "", "WSLENV=DATA:READ_ONLY"},
		{"Debian", self(), "", "WSLENV=DATA:READ_ONLY"},
		{"Debian", exe, "DATA/p", "WSLENV=DATA/p:READ_ONLY"},
		{"", self(), "", ""},
	} {
		t.Setenv("WSL_DISTRO_NAME", c.distro)
		spec := actor("report")
		spec.Command, spec.Env = c.command, map[string]string{"READ_ONLY": "1", "DATA": "/data", "PATH": "/bin"}
		if c.own != "" {
			spec.Env["WSLENV"] = c.own
		}
		got := slices.DeleteFunc(reportOf(t, spec).Env, func(entry string) bool { return !strings.HasPrefix(entry, "WSLENV=") })
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
