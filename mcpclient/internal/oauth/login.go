package oauth

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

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
