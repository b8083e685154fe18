package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/origin"
)

const loginTimeout = 10 * time.Minute

// A Prompt is how Login talks to the person.
type Prompt struct {
	Show   func(url string)     // where to log in; always an http or https URL, and perhaps a second one later
	Pasted <-chan string        // redirect URLs, from a browser that cannot reach this machine; may be nil
	Warn   func(message string) // why a pasted line was ignored, or there is a second URL; may be nil
}

func (p Prompt) warn(message string) {
	if p.Warn != nil {
		p.Warn(message)
	}
}

// A Probe connects to the server as usual, with wrap around its HTTP transport.
type Probe = func(ctx context.Context, wrap func(base http.RoundTripper) http.RoundTripper) error

// Login gets and stores a new token. An earlier login stays in force until then.
func Login(ctx context.Context, t Target, p Prompt, probe Probe) error {
	r, err := t.loadOrReset()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	if err := t.probeChallenge(ctx, &r, probe); err != nil {
		return err
	}
	if t.usesClientCredentials() {
		r.addChallenge(&challenge{})
		err = t.renew(ctx, &r)
	} else {
		err = t.loginInBrowser(ctx, &r, p)
	}
	if err != nil {
		return t.loginFailure(ctx, err)
	}
	_, err = t.update(context.WithoutCancel(ctx), t.loadOrReset, func(stored *record) error {
		*stored = r
		return nil
	})
	return err
}

// loginFailure explains a login that the person gave up on, and returns any other error as it is.
func (t Target) loginFailure(ctx context.Context, err error) error {
	// An issuer reports a redirect that is not registered only in the browser, so we never hear of it.
	advice := ""
	if t.settings().ClientID != "" && !t.usesClientCredentials() {
		advice = " If the browser complained of the redirect address, set oauth.redirectUri to the one that is registered for the client."
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return fault.New(fault.Cancelled, "the login to %q was not finished.%s To start again, run: %s", t.Server, advice, t.LoginCommand)
	case ctx.Err() != nil:
		return fault.New(fault.Timeout, "the login to %q was not finished in time.%s To start again, run: %s", t.Server, advice, t.LoginCommand)
	}
	return err
}

// probeChallenge connects without a token, and adds the server's challenge to the record if it makes one.
func (t Target) probeChallenge(ctx context.Context, r *record, probe Probe) error {
	var first atomic.Pointer[challenge]
	err := probe(ctx, func(base http.RoundTripper) http.RoundTripper {
		return &challengeCatcher{base, t.Launch.URL, &first}
	})
	if c := first.Load(); c != nil {
		r.addChallenge(c)
		return nil
	}
	return err
}

// A challengeCatcher is an HTTP transport that keeps the server's first challenge, and fails each request that gets one.
type challengeCatcher struct {
	base      http.RoundTripper
	serverURL string
	first     *atomic.Pointer[challenge]
}

func (c *challengeCatcher) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.base.RoundTrip(request)
	if err != nil || !origin.Same(c.serverURL, request.URL) {
		return response, err
	}
	refusal := challengeIn(response)
	if refusal == nil {
		return response, nil
	}
	_ = response.Body.Close()
	c.first.CompareAndSwap(nil, refusal)
	return nil, fault.New(fault.AuthRequired, "the server asks for a login.")
}

// cannotLogIn explains a failed login. secrets are redacted besides those of the record.
func (t Target) cannotLogIn(err error, r *record, secrets ...string) error {
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return err
	}
	advice := ". Check its url and oauth settings"
	if _, needsSetting := errors.AsType[settingError](err); needsSetting {
		advice = ""
	}
	return fault.New(fault.AuthRequired, "cannot log in to %q: %s%s, then run: %s", t.Server, t.explain(err, r, secrets...), advice, t.LoginCommand)
}

// loginInBrowser runs the authorization code grant, and leaves the new login in r.
func (t Target) loginInBrowser(ctx context.Context, r *record, p Prompt) error {
	challenged := r.Challenge != nil
	r.addChallenge(&challenge{})
	d, err := t.discover(ctx, r.Challenge.MetadataURL)
	// A server that lets anyone connect, but publishes metadata, guards some of its tools.
	if _, needsSetting := errors.AsType[settingError](err); !challenged && !d.hasResourceMetadata && !d.hasIssuerMetadata && !needsSetting {
		return fault.ErrNoLoginNeeded
	}
	if err == nil {
		err = t.checkPKCE(d)
	}
	if err != nil {
		return t.cannotLogIn(err, r)
	}
	if err := t.bindToIssuer(r, d); err != nil {
		return err
	}

	scopes := t.scopesToAsk(r, d)
	code, err := t.runCodeFlow(ctx, r, d, &scopes, p)
	// An issuer may list offline_access and yet not allow it to this client. The owner has no key to leave it out.
	if denial, ok := errors.AsType[*denialError](err); ok && denial.code == "invalid_scope" && scopes.offline {
		p.warn("The authorization server refused the scopes. Log in once more, this time without offline_access.")
		scopes = scopes.withoutOffline()
		code, err = t.runCodeFlow(ctx, r, d, &scopes, p)
	}
	if err != nil {
		t.stopReusingRegistration(ctx, r.Client.ID)
		return t.cannotLogIn(err, r, code)
	}
	return nil
}

// runCodeFlow sends the person to the authorization server once, and exchanges the code that comes back. It narrows
// scopes to those that it asked for. The code is returned so that it can be redacted from the error.
func (t Target) runCodeFlow(ctx context.Context, r *record, d *discovery, scopes *scopeRequest, p Prompt) (code string, err error) {
	if !isWebAddress(d.server.AuthorizationEndpoint) {
		return "", errors.New("its authorization endpoint is not an http or https address")
	}
	redirect, err := listenForRedirect(t.settings(), r.Client.RedirectURL)
	if err != nil {
		return "", err
	}
	defer redirect.close()
	if *scopes, err = t.chooseClient(ctx, r, d, redirect.url, *scopes); err != nil {
		return "", err
	}

	flow := oauth2.Config{
		ClientID:     r.Client.ID,
		ClientSecret: t.clientSecret(r.Client),
		Endpoint:     oauth2.Endpoint{AuthURL: d.server.AuthorizationEndpoint, TokenURL: d.server.TokenEndpoint, AuthStyle: r.Client.authStyle()},
		RedirectURL:  redirect.url,
		Scopes:       scopes.all(),
	}
	state, verifier, resource := rand.Text(), oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", d.resource.Resource)
	query, err := redirect.wait(ctx, p, flow.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource), state, d.checkRedirect)
	if err != nil {
		return "", err
	}
	code = query.Get("code")
	token, err := flow.Exchange(withCredentialsClient(ctx), code, oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return code, err
	}
	granted, _ := token.Extra("scope").(string)
	r.Issuer, r.Resource, r.TokenURL = d.issuer, d.resource.Resource, d.server.TokenEndpoint
	r.LoginID, r.Scopes, r.GrantedScopes = rand.Text(), flow.Scopes, strings.Fields(granted)
	r.setToken(token)
	return code, nil
}

// isWebAddress guards the system's opener, which would run a file or another scheme's handler, and the terminal.
func isWebAddress(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" &&
		!strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' })
}

// checkRedirect returns nil for a redirect whose code may be exchanged. Nothing that another issuer says is shown.
func (d *discovery) checkRedirect(query url.Values) error {
	if err := d.checkResponseIssuer(query); err != nil {
		return err
	}
	if query.Has("error") {
		return &denialError{query.Get("error"), query.Get("error_description")}
	}
	return nil
}

// A denialError is an error that the authorization server sent in place of a code.
type denialError struct{ code, description string }

func (e *denialError) Error() string {
	answer := "the authorization server answered " + excerpt(e.code+" "+e.description)
	if e.code == "invalid_scope" {
		return "oauth.scopes must list scopes that the client may ask for, because " + answer
	}
	return answer
}

// stopReusingRegistration makes the next login register anew. An issuer that has deleted our client says so only in
// the browser, so any failed login may mean that. The client itself is kept for the stored refresh token.
func (t Target) stopReusingRegistration(ctx context.Context, id string) {
	_, _ = t.update(context.WithoutCancel(ctx), t.load, func(stored *record) error {
		if stored.Client.ID == id {
			stored.Client.RedirectURL = ""
		}
		return nil
	})
}
