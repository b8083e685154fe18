package oauth

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
)

// The folder is as a release left it, file name included. Never edit it: add one for each new format.
func TestVersion1FileOpens(t *testing.T) {
	target := newTarget("https://example.com/mcp", filepath.Join("testdata", "version1"))
	r, err := target.load()
	must(t, err)
	equal(t, Identity(target), "first-login")
	equal(t, r.AccessToken+" "+r.RefreshToken+" "+r.Expiry.Format("2006-01-02"), "example-access example-refresh 2026-01-02")
	equal(t, r.Issuer+" "+r.TokenURL+" "+r.Resource, "https://auth.example.com https://auth.example.com/token https://example.com/mcp")
	equal(t, r.Client, client{"example-client", authBasic, "http://127.0.0.1:49152/callback", "example-secret", r.Expiry.AddDate(1, 0, 0)})
	equal(t, r.Challenge.MetadataURL, "https://example.com/.well-known/oauth-protected-resource/mcp")
	equal(t, strings.Join(union(r.Scopes, r.Challenge.Scopes, r.StepUpScopes), " "), "offline_access read write")
}

func TestLoginBelongsToOneEntry(t *testing.T) {
	for name, edit := range map[string]func(*fixture){
		"name":   func(f *fixture) { f.Server = "Remote" },
		"path":   func(f *fixture) { f.Launch.URL += "/other" },
		"query":  func(f *fixture) { f.Launch.URL += "?team=other" },
		"client": func(f *fixture) { f.Launch.OAuth = &config.OAuth{ClientID: "other"} },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.login()
			edit(f)
			wantFault(t, f.call(), fault.AuthRequired, "needs a login")
		})
	}
}

func TestTwoEntriesAreTwoAccounts(t *testing.T) {
	f := newFixture(t)
	f.login()
	first := f.Target
	f.Server = "second"
	f.login()
	_, err := Logout(t.Context(), f.Target)
	must(t, err)
	must(t, post(t.Context(), Transport(first, http.DefaultTransport), first.Launch.URL, "call"))
}

func TestDamagedFileIsNamedAndReplaced(t *testing.T) {
	for _, content := range []string{"", `{"version":1,"log`, `{"version":1}`, `{"login":{}}`, `{"version":1,"login":[]}`} {
		f := newFixture(t)
		must(t, state.WriteFile(f.path(), []byte(content)))
		wantFault(t, f.call(), fault.AuthRequired, f.path()+" is damaged")
		f.login()
		must(t, f.call())
	}
}

func TestAFileThatMayBeSoundIsLeftAlone(t *testing.T) {
	cause := "it was encrypted on Windows"
	if runtime.GOOS == "windows" {
		cause = "DPAPI: "
	}
	for content, want := range map[string]string{
		`{"login":["another shape"],"version":2}`: "newer queqiao-mcp (format 2)",
		`{"version":1,"dpapi":"AAAA"}`:            "cannot be decrypted (" + cause,
	} {
		f := newFixture(t)
		must(t, state.WriteFile(f.path(), []byte(content)))
		_, statusErr := Status(f.Target)
		_, logoutErr := Logout(t.Context(), f.Target)
		for _, err := range []error{f.call(), f.refusedLogin(), statusErr, logoutErr} {
			wantFault(t, err, fault.AuthRequired, want)
		}
		kept, err := os.ReadFile(f.path())
		must(t, err)
		equal(t, string(kept), content)
	}
}

func TestBrokenStateFolderStopsOnlyGuardedServers(t *testing.T) {
	f := newFixture(t)
	must(t, os.WriteFile(f.State.Path("oauth"), nil, 0o600))
	wantFault(t, f.call(), fault.ServerUnavailable, "QUEQIAO_MCP_STATE_DIR")
	f.override("/mcp", echo)
	must(t, f.call())
}
