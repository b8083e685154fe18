package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func writeTool(t *testing.T, dir string) string {
	t.Helper()
	return writeFile(t, filepath.Join(dir, "tool"+programSuffix), "", 0o700)
}

func TestLookPath(t *testing.T) {
	ours, dir := t.TempDir(), filepath.Join(t.TempDir(), "my 服务")
	inOurs, inDir, inBin := writeTool(t, ours), writeTool(t, dir), writeTool(t, filepath.Join(dir, "bin"))
	writeFile(t, filepath.Join(dir, "data", "tool"), "", 0o600)
	must(t, os.MkdirAll(filepath.Join(dir, "folders", "tool"+programSuffix), 0o700))
	t.Chdir(ours)
	list := func(entries ...string) string { return strings.Join(entries, string(os.PathListSeparator)) }

	for _, c := range []struct{ name, command, ourPath, ownPath, want string }{
		{"inherited PATH", "tool", ours, "", inOurs},
		{"own PATH instead", "tool", ours, dir, inDir},
		{"own relative entry", "tool", ours, "bin", inBin},
		{"past what cannot run", "tool", "", list("data", "folders", "bin"), inBin},
		{"relative path", "./tool", ours, "", inDir},
		{"relative path in a folder", "bin/tool", ours, "", inBin},
		{"absolute path", inOurs, "", "", inOurs},
		{"inherited relative entries", "tool", list("", ".", "bin"), "", ""},
		{"own empty entry", "tool", ours, list("", "nowhere"), ""},
	} {
		t.Setenv("PATH", c.ourPath)
		spec := Spec{Command: c.command, Dir: dir}
		if c.ownPath != "" {
			spec.Env = map[string]string{"PATH": c.ownPath}
		}
		if got, err := LookPath(spec); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestTheStoresStubIsNoPython(t *testing.T) {
	aliases := t.TempDir()
	alias := writeFile(t, filepath.Join(aliases, "python"+programSuffix), "", 0o700)
	installed := writeFile(t, filepath.Join(t.TempDir(), "python"+programSuffix), "", 0o700)
	var target string
	aliasData = func(path string) string { return map[string]string{alias: target}[path] }
	t.Cleanup(func() { aliasData = readAlias })
	spec := Spec{Command: "python", Env: map[string]string{"PATH": aliases + string(os.PathListSeparator) + filepath.Dir(installed)}}

	target = `C:\Program Files\WindowsApps\PythonSoftwareFoundation.Python.3.13\python3.13.exe`
	if got, err := LookPath(spec); got != alias {
		t.Errorf("with a Python from the Store: got %q, %v", got, err)
	}
	target = `C:\Program Files\WindowsApps\Microsoft.DesktopAppInstaller\AppInstallerPythonRedirector.exe`
	if got, err := LookPath(spec); got != installed {
		t.Errorf("with a Python after the stub: got %q, %v", got, err)
	}
	spec.Env["PATH"] = aliases
	wantRefusal(t, spec, `"python" was not found on PATH`, cureForMissing("python", onWindows))
}

func TestRefusalsNameCauseAndCure(t *testing.T) {
	dir := t.TempDir()
	script := writeFile(t, filepath.Join(dir, "server.js"), "", 0o600)
	gone := filepath.Join(dir, "gone")
	wantRefusal(t, Spec{Command: "no-such-program"}, `"no-such-program" was not found on PATH`, "Install it")
	wantRefusal(t, Spec{Command: "npx -y @scope/server"}, "not found", `arguments go in "args"`)
	wantRefusal(t, Spec{Command: "./gone", Dir: dir}, "not found at "+gone, `starts at "cwd"`)
	wantRefusal(t, Spec{Command: script}, script+" is not executable", "interpreter")
	wantRefusal(t, Spec{Command: dir}, dir+" is a folder")
	wantRefusal(t, Spec{Command: self(), Dir: gone}, gone+" does not exist", `"cwd"`)
	wantRefusal(t, Spec{Command: self(), Dir: script}, script+" is a file", `"cwd"`)
	wantRefusal(t, actor("report", "a\x00b"), "NUL")
	wantRefusal(t, Spec{Command: self(), Env: map[string]string{"A": "b\x00C=d"}}, "NUL")
}

func TestServerRunsInItsFolder(t *testing.T) {
	spec := actor("report")
	spec.Dir = filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "my 服务", "proof"), "", 0o600))
	_, err := os.Stat(filepath.Join(reportOf(t, spec).Dir, "proof"))
	must(t, err)
}

func TestEnvironment(t *testing.T) {
	kept := []string{"HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "WAYLAND_DISPLAY", "LC_TIME", "XDG_RUNTIME_DIR"}
	dropped := []string{"GOGC", "GOMAXPROCS", "GOMEMLIMIT", "NODE_OPTIONS", "GITHUB_TOKEN", "QUEQIAO_MCP_CONFIG", "PATH_TOKEN"}
	for _, name := range slices.Concat(kept, dropped, []string{"LANG"}) {
		t.Setenv(name, "ours")
	}
	spec := actor("report")
	spec.Env = map[string]string{"LANG": "own", "my.key": "a=b 中文", "EMPTY": ""}
	env := reportOf(t, spec).Env
	for _, name := range slices.Concat(kept, dropped, []string{"LANG"}) {
		if got := slices.Contains(env, name+"=ours"); got != slices.Contains(kept, name) {
			t.Errorf("%s inherited: %v", name, got)
		}
	}
	for name, value := range spec.Env {
		if !slices.Contains(env, name+"="+value) {
			t.Errorf("the server's own %s is missing", name)
		}
	}
}
