package oauth

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/testscripts/oauthtest"
)

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return portOf(listener)
}

func TestRegisteredRedirectIsSentAsWritten(t *testing.T) {
	for _, pattern := range []string{"http://localhost:PORT/callback", "http://127.0.0.1:PORT", "http://LocalHost:PORT/", "http://localhost:PORT/mcp/oauth%20done/{x}"} {
		f := newFixture(t)
		redirect := strings.Replace(pattern, "PORT", freePort(t), 1)
		f.Launch.OAuth = &config.OAuth{ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret, RedirectURI: redirect, CallbackPort: 1}
		f.wantWorkingLogin()
		equal(t, f.last("authorize", "redirect_uri"), redirect)
		equal(t, f.last("authorization_code", "redirect_uri"), redirect)
	}
}

func TestRedirectWithoutAPortGetsOne(t *testing.T) {
	f := newFixture(t)
	f.Launch.OAuth = &config.OAuth{RedirectURI: "http://localhost/done"}
	f.wantWorkingLogin()
	f.login()
	f.wantRequests("register", 1)

	port := freePort(t)
	f.Launch.OAuth.CallbackPort, _ = strconv.Atoi(port)
	f.login()
	equal(t, f.last("authorize", "redirect_uri"), "http://localhost:"+port+"/done")
}

func TestLocalhostIsEveryLoopbackAddress(t *testing.T) {
	hosts := []string{"127.0.0.1"}
	if ipv6, err := net.Listen("tcp", "[::1]:0"); err == nil {
		hosts = append(hosts, "[::1]")
		must(t, ipv6.Close())
	}
	for _, host := range hosts {
		f := newFixture(t)
		f.Launch.OAuth = &config.OAuth{RedirectURI: "http://localhost/callback"}
		must(t, f.loginWith(func(address string) {
			f.visit(strings.Replace(f.redirectOf(address), "localhost", host, 1))
		}))
	}
}

// redirectOf plays a browser that stops before it follows the authorization server's redirect.
func (f *fixture) redirectOf(address string) string {
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.Get(address)
	must(f.t, err)
	must(f.t, response.Body.Close())
	return response.Header.Get("Location")
}

func TestHTTPSRedirectIsPasted(t *testing.T) {
	f := newFixture(t)
	server, _ := url.Parse(f.origin)
	f.Launch.OAuth = &config.OAuth{RedirectURI: "https://localhost:" + server.Port() + "/callback"} // a taken port does not matter
	pasted := make(chan string, 1)
	must(t, Login(t.Context(), f.Target, Prompt{Pasted: pasted, Show: func(address string) { pasted <- f.redirectOf(address) }}, f.probe))
	must(t, f.call())
}

func TestRedirectFailuresNameTheKey(t *testing.T) {
	f := newFixture(t)
	f.refuseRegistrations("127.0.0.1", answering(400, `{"error":"invalid_redirect_uri"}`))
	wantFault(t, f.refusedLogin(), fault.AuthRequired, "oauth.redirectUri")

	f.Launch.OAuth = &config.OAuth{RedirectURI: f.origin + "/callback"}
	wantFault(t, f.refusedLogin(), fault.AuthRequired, "End the program that uses the port, or change oauth.redirectUri")

	f.Launch.OAuth = &config.OAuth{ClientID: oauthtest.ClientID}
	ctx, cancel := context.WithCancel(t.Context())
	wantFault(t, Login(ctx, f.Target, Prompt{Show: func(string) { cancel() }}, f.probe), fault.Cancelled, "oauth.redirectUri")
}

// The official Python SDK lists only methods with a secret, and refuses a token request whose form has no client_id.
func TestRegisteredClientLogsInToThePythonSDK(t *testing.T) {
	f := newFixture(t)
	f.publish(issuerMetadata, members{"token_endpoint_auth_methods_supported": []string{authPost, authBasic}})
	f.override("/register", func(w http.ResponseWriter, r *http.Request) {
		var asked members
		_ = json.NewDecoder(r.Body).Decode(&asked)
		answering(201, fmt.Sprintf(`{"client_id":%q,"client_secret":%q,"token_endpoint_auth_method":%q}`,
			oauthtest.ClientID, oauthtest.ClientSecret, asked["token_endpoint_auth_method"]))(w, r)
	})
	f.override("/token", func(w http.ResponseWriter, r *http.Request) {
		// The issuer behind this takes a secret only in the header.
		r.SetBasicAuth(r.FormValue("client_id"), url.QueryEscape(r.FormValue("client_secret")))
		f.guarded.ServeHTTP(w, r)
	})
	f.wantWorkingLogin()
}

func TestConfiguredClientWithoutASecretIsPublic(t *testing.T) {
	f := newFixture(t)
	f.Launch.OAuth = &config.OAuth{ClientID: "https://example.com/public"} // the issuer knows no secret for such an id
	f.publish(issuerMetadata, members{"token_endpoint_auth_methods_supported": []string{authBasic}})
	f.wantWorkingLogin()
}
