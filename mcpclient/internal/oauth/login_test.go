package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/testscripts/oauthtest"
)

func TestRunningTransportSeesLoginAndLogout(t *testing.T) {
	f := newFixture(t)
	running := f.transport()
	call := func() error { return post(t.Context(), running, f.Launch.URL, "call") }
	f.wantStatus(false, false, "not logged in")
	wantFault(t, call(), fault.AuthRequired, f.LoginCommand)
	f.wantStatus(false, true, "not logged in")
	f.wantRequests("register", 0)

	f.login()
	must(t, call())
	f.wantStatus(true, false, "logged in at "+f.origin)

	for _, want := range []bool{true, false} {
		wasLoggedIn, err := Logout(t.Context(), f.Target)
		must(t, err)
		equal(t, wasLoggedIn, want)
		wantFault(t, call(), fault.AuthRequired, "needs a login")
	}
}

func TestIdentityChangesWithLoginsOnly(t *testing.T) {
	f := newFixture(t)
	equal(t, Identity(f.Target), "")
	f.login()
	first := Identity(f.Target)
	f.issuer.Expire()
	must(t, f.call())
	equal(t, Identity(f.Target), first)
	f.login()
	if second := Identity(f.Target); first == "" || second == "" || second == first {
		t.Fatalf("two logins are %q and %q", first, second)
	}
}

func TestKindsOfClient(t *testing.T) {
	const document = "https://example.com/client.json"
	for name, c := range map[string]struct {
		settings      config.OAuth
		id            string
		registrations int
	}{
		"dynamic":        {config.OAuth{}, "client-", 1},
		"document":       {config.OAuth{ClientMetadataURL: document}, document, 0},
		"pre-registered": {config.OAuth{ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret, ClientMetadataURL: document}, oauthtest.ClientID, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Launch.OAuth = &c.settings
			f.login()
			f.issuer.Expire()
			must(t, f.call())
			f.wantRequests("register", c.registrations)
			f.wantRequests("refresh_token", 1)
			equal(t, strings.HasPrefix(f.last("authorize", "client_id"), c.id), true)
			equal(t, f.stored().Client.Secret, "")
		})
	}
}

func TestRegistrationIsReusedUntilALoginFails(t *testing.T) {
	f := newFixture(t)
	f.login()
	f.login()
	f.wantRequests("register", 1)

	ctx, cancel := context.WithCancel(t.Context())
	wantFault(t, Login(ctx, f.Target, Prompt{Show: func(string) { cancel() }}, f.probe), fault.Cancelled, f.LoginCommand)
	f.issuer.Expire()
	must(t, f.call()) // the earlier login is still good
	f.login()
	f.wantRequests("register", 2)
}

func TestChangedIssuerGetsNothingOfTheOld(t *testing.T) {
	moveAway := func(f *fixture) *fixture {
		f.login()
		other := newFixture(f.t)
		f.nameIssuer(other.origin)
		return other
	}
	t.Run("dynamic", func(t *testing.T) {
		f := newFixture(t)
		other := moveAway(f)
		f.login()
		other.wantRequests("register", 1)
		equal(t, f.stored().Issuer, other.origin)
	})
	t.Run("pre-registered", func(t *testing.T) {
		f := newFixture(t)
		f.Launch.OAuth = &config.OAuth{ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret}
		moveAway(f)
		wantFault(t, f.refusedLogin(), fault.AuthRequired, "belongs to "+f.origin)
	})
}

func TestResourceMustCoverTheURL(t *testing.T) {
	for resource, covers := range map[string]bool{"/mcp": true, "/mcp/": true, "/mcp?team=a": true, "": true, "/": true, "/mc": false, "/other": false, "0/mcp": false} {
		t.Run(resource, func(t *testing.T) {
			f := newFixture(t)
			f.Launch.URL += "?team=a"
			metadata := answering(200, fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q]}`, f.origin+resource, f.origin))
			f.override(resourceMetadata, metadata)
			f.override("/.well-known/oauth-protected-resource", metadata)
			if !covers {
				wantFault(t, f.refusedLogin(), fault.AuthRequired, "got metadata resource")
				return
			}
			f.login()
			equal(t, f.last("authorization_code", "resource"), f.origin+resource)
		})
	}
}

func TestOnlyWebAddressesAreShown(t *testing.T) {
	for _, endpoint := range []string{"", "file://localhost/calc.exe", "ms-msdt://localhost/x", "javascript:alert(1)", "http://127.0.0.1/a?b=\u009b31m", `http://127.0.0.1/a?b=" c`} {
		f := newFixture(t)
		f.override(issuerMetadata, answering(200, fmt.Sprintf(
			`{"issuer":%q,"authorization_endpoint":%q,"token_endpoint":"%[1]s/token","registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"]}`, f.origin, endpoint)))
		want := "is not an http or https address"
		if strings.HasPrefix(endpoint, "javascript") {
			want = "disallowed scheme" // the SDK refuses it earlier
		}
		wantFault(t, f.refusedLogin(), fault.AuthRequired, want)
	}
}

func TestServerWithoutRegistrationNamesTheCure(t *testing.T) {
	f := newFixture(t)
	f.override("/register", answering(403, "<html>Forbidden</html>"))
	wantFault(t, f.refusedLogin(), fault.AuthRequired, "oauth.clientId")
	f.publish(issuerMetadata, members{"registration_endpoint": nil})
	wantFault(t, f.refusedLogin(), fault.AuthRequired, "does not register clients")
}

func TestOpenServerNeedsNoLogin(t *testing.T) {
	f := newFixture(t)
	f.Launch.URL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/mcp" {
			http.NotFound(w, r)
		}
		echo(w, r)
	}) + "/mcp"
	must(t, f.call())
	equal(t, errors.Is(f.refusedLogin(), fault.ErrNoLoginNeeded), true)
	if entries, err := os.ReadDir(string(f.State)); err != nil || len(entries) > 0 {
		t.Fatalf("the state folder has %v, %v", entries, err)
	}
}

// guardCalls lets anyone connect, and demands scopes for calls.
func (f *fixture) guardCalls(scopes ...string) {
	f.override("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) == "connect" || f.issuer.Allow(w, r, scopes...) {
			_, _ = w.Write(body)
		}
	})
}

func TestLoginWhereOnlyCallsAreChallenged(t *testing.T) {
	f := newFixture(t)
	f.guardCalls("write")
	f.login() // the metadata alone shows that there is a login
	equal(t, f.lastScopes("authorize"), "")

	f = newFixture(t)
	f.guardCalls("write")
	wantFault(t, f.call(), fault.AuthRequired, f.LoginCommand)
	f.login()
	must(t, f.call())
}

func TestStepUpKeepsEarlierScopes(t *testing.T) {
	for name, c := range map[string]struct {
		configured    []string
		first, second string
	}{
		"from the challenge": {nil, "read", "read write"},
		"configured":         {[]string{"profile"}, "profile", "profile write"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.issuer.Scopes, f.Launch.OAuth = []string{"read"}, &config.OAuth{Scopes: c.configured}
			f.login()
			equal(t, f.lastScopes("authorize"), c.first)

			f.guardCalls("write")
			wantFault(t, f.call(), fault.AuthRequired, `"write"`)
			f.wantStatus(true, true, "logged in, but without the scopes write")
			f.login()
			equal(t, f.lastScopes("authorize"), c.second)
			must(t, f.call())
			f.wantRequests("refresh_token", 0)
		})
	}
}

func TestScopeThatNoLoginGetsIsFinal(t *testing.T) {
	f := newFixture(t)
	f.issuer.Scopes = []string{"admin"}
	f.login()
	f.override("/mcp", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="admin"`)
		w.WriteHeader(http.StatusForbidden)
	})
	wantFault(t, f.call(), fault.Downstream, "already asked")
}

// redirectBase returns the address to which an authorization URL leads back, with its state.
func redirectBase(t *testing.T, address string) (callback, state string) {
	u, err := url.Parse(address)
	must(t, err)
	return u.Query().Get("redirect_uri"), u.Query().Get("state")
}

func TestStrayRequestsDoNotEndALogin(t *testing.T) {
	f := newFixture(t)
	must(t, f.loginWith(func(address string) {
		callback, state := redirectBase(t, address)
		for _, stray := range []string{"/../favicon.ico", "", "?code=x&state=wrong", "?error=access_denied", "?state=" + state} {
			response, _ := f.visit(callback + stray)
			equal(t, response.StatusCode/100, 4)
		}
		f.visit(address)
	}))
	must(t, f.call())
}

func TestDenialIsShownAsText(t *testing.T) {
	f := newFixture(t)
	deny := func(issuer, want string) error {
		return f.loginWith(func(address string) {
			callback, state := redirectBase(t, address)
			query := url.Values{"state": {state}, "iss": {issuer}, "error": {"access_denied"}, "error_description": {"no\x1b[2J <script>"}}
			response, page := f.visit(callback + "?" + query.Encode())
			equal(t, response.Header.Get("Content-Type"), "text/plain; charset=utf-8")
			equal(t, response.Header.Get("X-Content-Type-Options"), "nosniff")
			equal(t, page, "The login failed: "+want+".\n")
		})
	}
	wantFault(t, deny(f.origin, "the authorization server answered access_denied no [2J <script>"), fault.AuthRequired, "access_denied no [2J")
	wantFault(t, deny("https://example.com", fmt.Sprintf(`the answer came from another issuer: "https://example.com" does not match expected issuer %q`, f.origin)), fault.AuthRequired, "another issuer")
}

func TestPastedRedirect(t *testing.T) {
	f := newFixture(t)
	pasted, warnings := make(chan string, 4), 0
	must(t, Login(t.Context(), f.Target, Prompt{Pasted: pasted, Warn: func(string) { warnings++ }, Show: func(address string) {
		for _, line := range []string{"", "yes", address, ` "` + f.redirectOf(address) + "#_\"\r"} {
			pasted <- line
		}
	}}, f.probe))
	equal(t, warnings, 2)
	must(t, f.call())
}

func TestEndOfInputLeavesTheCallback(t *testing.T) {
	f := newFixture(t)
	pasted := make(chan string)
	must(t, Login(t.Context(), f.Target, Prompt{Pasted: pasted, Show: func(address string) {
		go func() {
			pasted <- ""
			close(pasted)
			f.visit(address)
		}()
	}}, f.probe))
}

func TestCallbackPort(t *testing.T) {
	f := newFixture(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	f.Launch.OAuth = &config.OAuth{CallbackPort: taken.Addr().(*net.TCPAddr).Port}
	wantFault(t, f.refusedLogin(), fault.AuthRequired, "oauth.callbackPort")
	must(t, taken.Close())
	f.login()
	equal(t, f.last("authorize", "redirect_uri"), "http://"+taken.Addr().String()+"/callback")
}
