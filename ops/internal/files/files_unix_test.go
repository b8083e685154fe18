//go:build unix

package files

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
)

func link(t *testing.T, home string, targets map[string]string) {
	t.Helper()
	for name, target := range targets {
		must(t, os.Symlink(target, filepath.Join(home, name)))
	}
}

func TestLinksAndDevices(t *testing.T) {
	home := newHome(t, "a/b/x")
	must(t, syscall.Mkfifo(filepath.Join(home, "pipe"), 0o600))
	link(t, home, map[string]string{
		"deep": "a/b", "file": filepath.Join(home, "deep/x"), "chain": "file", "dangling": "deep/../new", "loop": "loop", "null": "/dev/null",
	})
	checkPaths(t, home, home, map[string]string{
		"deep/x":           "~/a/b/x",
		"deep":             "~/deep -> ~/a/b",
		"chain":            "~/chain -> ~/a/b/x",
		"dangling":         "~/dangling -> ~/a/new",
		"deep/../y":        "~/a/y, ~/y",
		"none/../deep/new": "~/a/b/new",
		"loop/x":           "~/loop/x",
		"/proc/self/cwd/x": "~/x",
		"/" + home + "/x":  "~/x",
		"/proc/1/status":   "",
		"/dev/null":        "",
		"null":             "",
		"pipe":             "",
	})
}

func TestAWindowsServerUnderWSL(t *testing.T) {
	home := newHome(t)
	t.Setenv("WSL_DISTRO_NAME", "Ubuntu")
	checkPaths(t, home, "/mnt/q/Work", map[string]string{
		`Q:\Data\x`:                            "/mnt/q/Data/x",
		`\\?\Q:\Data\x`:                        "/mnt/q/Data/x",
		`file:///q:/x`:                         "/mnt/q/x",
		`..\x`:                                 "/mnt/q/x",
		`\none`:                                "/mnt/q/none, /none",
		`\\wsl$\Ubuntu` + home + `\x`:          "~/x",
		`file://wsl.localhost/Ubuntu` + home:   "~",
		`\\?\UNC\wsl.localhost\Ubuntu\` + home: "~",
	})
	if !Same("/mnt/q/Data", "/mnt/q/DATA") {
		t.Error("case matters on a Windows drive")
	}
}

func TestTheGuardFollowsLinks(t *testing.T) {
	home := newHome(t, "dotfiles/mcp/real.json", "dotfiles/mcp/other", "state/secrets/s", "state/servers/own/x", "etc/x", "work/x")
	guard := NewGuard(filepath.Join(home, "etc/mcp/config.json"), state.Dir(filepath.Join(home, "state")))
	link(t, home, map[string]string{
		"etc/mcp": "../dotfiles/mcp", "dotfiles/mcp/config.json": "real.json", "work/keys": "../state/secrets",
		"state/servers/own/out": "../../secrets/s", "work/new": "../state/new",
	})
	must(t, os.Link(filepath.Join(home, "dotfiles/mcp/real.json"), filepath.Join(home, "work/hard")))
	for path, want := range map[string]bool{
		"etc/mcp/config.json": true, "dotfiles/mcp/real.json": true, "work/hard": true, "work/keys/s": true, "work/new": true,
		"work/keys/../oauth": true, "state/servers/own/out": true, "etc": true, "dotfiles": true,
		"etc/mcp/other": false, "work": false,
	} {
		if err := guard.Check(Named(asPath(path), []string{home}), true, nil); fault.Is(err, fault.Forbidden) != want {
			t.Errorf("a write of %s: %v", path, err)
		}
	}
}
