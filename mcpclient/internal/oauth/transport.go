package oauth

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/origin"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

const (
	// maxSends allows for a first token, a step-up, and a token that another process replaced meanwhile.
	maxSends = 4
	// renewalGrace is how long a cancelled request still waits for its renewal. The process may be about to exit,
	// and the old refresh token is already spent.
	renewalGrace = 2 * time.Second
)

// Transport adds the stored token to requests for the server's origin. When the server refuses it, Transport renews
// the token and repeats the request, or else returns a *fault.Error: the request has then not run. It never opens a
// browser, and sees a login or logout by another process at the next request.
func Transport(t Target, base http.RoundTripper) http.RoundTripper {
	return &transport{target: t, base: base, path: t.path()}
}

type transport struct {
	target Target
	base   http.RoundTripper
	path   string
	cached state.FileCache[record]
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !origin.Same(t.target.Launch.URL, request.URL) {
		return t.base.RoundTrip(request)
	}
	retry := retrier{target: t.target}
	login, err := t.current()
	if err == nil && login.expired() && t.target.canRenew(&login) {
		login, err = retry.replaceToken(request.Context(), login.AccessToken, &challenge{})
	}
	if err != nil && request.Body != nil {
		_ = request.Body.Close()
	}
	for err == nil {
		var response *http.Response
		response, err = t.base.RoundTrip(withToken(request, login.AccessToken))
		if err != nil {
			break
		}
		refusal := challengeIn(response)
		if refusal == nil {
			return response, nil
		}
		_ = response.Body.Close()
		retry.sends++
		login, err = retry.replaceToken(request.Context(), login.AccessToken, refusal)
		if err == nil {
			request, err = rewind(request)
		}
	}
	return nil, err
}

// current returns the stored record. It costs one stat while the file is absent or unchanged.
func (t *transport) current() (record, error) {
	return t.cached.Get(t.path, func(record) (record, error) {
		if !paths.Exists(t.path) {
			return record{}, nil // a broken state folder must not stop servers that need no login
		}
		return t.target.load()
	})
}

func withToken(request *http.Request, token string) *http.Request {
	if token == "" {
		return request
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

// rewind returns the request with its body ready to be read again.
func rewind(request *http.Request) (_ *http.Request, err error) {
	if request.Body == nil || request.Body == http.NoBody {
		return request, nil
	}
	if request.GetBody == nil {
		return nil, errors.New("the token was renewed, but the refused request cannot be sent again")
	}
	request = request.Clone(request.Context())
	request.Body, err = request.GetBody()
	return request, err
}

// A retrier counts how often one request was sent and whether its token was renewed, so that refusals cannot loop.
type retrier struct {
	target  Target
	sends   int
	renewed bool
}

// replaceToken returns a record with another token than the refused one. A renewal that has begun is finished and
// stored even if ctx ends.
func (retry *retrier) replaceToken(ctx context.Context, refused string, c *challenge) (record, error) {
	var login record
	done := make(chan error, 1)
	go func() {
		var err error
		login, err = retry.target.update(ctx, retry.target.load, func(r *record) error {
			return retry.answerChallenge(context.WithoutCancel(ctx), r, refused, c)
		})
		done <- err
	}()
	select {
	case err := <-done:
		return login, err
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(renewalGrace):
	}
	return record{}, ctx.Err()
}

// answerChallenge leaves a token to try in r, or explains why there is none. It runs under the lock, on the record as
// it is on disk now.
func (retry *retrier) answerChallenge(ctx context.Context, r *record, refused string, c *challenge) error {
	t, maySend := retry.target, retry.sends < maxSends
	if maySend && r.AccessToken != "" && r.AccessToken != refused {
		return nil // another request or process has renewed it already
	}
	r.addChallenge(c)
	scopes := excerpt(strings.Join(c.Scopes, " "))
	switch {
	case c.stepUp && len(c.Scopes) == 0:
		return fault.New(fault.AuthRequired, "%q wants more scopes and does not say which. List them in its oauth.scopes, then run: %s", t.Server, t.LoginCommand)
	case c.stepUp && r.AccessToken != "" && len(without(c.Scopes, r.Scopes)) == 0:
		return fault.New(fault.Downstream, "%q refuses for lack of the scopes %q, which its login already asked for. Have them granted to the account, then run: %s", t.Server, scopes, t.LoginCommand)
	case c.stepUp && !t.usesClientCredentials():
		return fault.New(fault.AuthRequired, "%q needs the scopes %q. To grant them, run in a terminal: %s", t.Server, scopes, t.LoginCommand)
	case maySend && t.canRenew(r) && (c.stepUp || !retry.renewed):
		retry.renewed = true
		return t.renew(ctx, r)
	case t.usesClientCredentials():
		return fault.New(fault.AuthRequired, "%q refuses the token that its client credentials gave. Check its oauth.clientId and oauth.scopes.", t.Server)
	case r.Issuer != "":
		return t.loginEnded()
	case t.keyWasRefused(r):
		return fault.New(fault.AuthRequired, "%q refuses the key in its config entry (HTTP 401). Check that key. If the server wants a login instead, run in a terminal: %s", t.Server, t.LoginCommand)
	}
	return fault.New(fault.AuthRequired, "%q needs a login (or an API key in its headers). Run in a terminal: %s", t.Server, t.LoginCommand)
}
