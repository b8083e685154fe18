package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"queqiao-mcp/mcpclient/fault"
)

// requestTimeout bounds each request to an authorization server, and each renewal as a whole, which holds the lock.
const requestTimeout = 30 * time.Second

// The error codes of token endpoints, by meaning. Slack and GitHub have their own, and send them with status 200.
var (
	temporaryCodes = []string{"temporarily_unavailable", "server_error", "internal_error", "service_unavailable", "ratelimited"}
	deadTokenCodes = []string{"invalid_grant", "invalid_refresh_token", "bad_refresh_token", "token_revoked"}
)

func (t Target) canRenew(r *record) bool { return t.usesClientCredentials() || r.RefreshToken != "" }

// renew gets a new access token without a person.
func (t Target) renew(ctx context.Context, r *record) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if t.usesClientCredentials() {
		return t.grantClientCredentials(ctx, r)
	}
	return t.refresh(ctx, r)
}

// refresh asks only the issuer of the stored token, whatever the server names today.
func (t Target) refresh(ctx context.Context, r *record) error {
	if err := t.save(*r); err != nil {
		return err // better to find a full disk now than after the old refresh token is spent
	}
	token, err := t.requestRefresh(ctx, r)
	switch refusal := asRefusal(err); {
	case err == nil:
		r.setToken(token)
		return nil
	case refusal == nil:
		return fault.New(fault.ServerUnavailable, "cannot renew the token for %q: %s.", t.Server, t.explain(err, r)).WithAdvice("The login is kept; try again later.")
	case refusal.ErrorCode == "invalid_client" && t.settings().ClientID == "":
		r.tokens, r.Client = tokens{}, client{}
		return t.loginEnded()
	case slices.Contains(deadTokenCodes, refusal.ErrorCode):
		r.tokens = tokens{}
		return t.loginEnded()
	}
	return fault.New(fault.AuthRequired, "cannot renew the token for %q: %s. Check its oauth settings, or run in a terminal: %s", t.Server, t.explain(err, r), t.LoginCommand)
}

// requestRefresh sends the standard request, which has the resource and no scope, and at most one adjusted retry.
//
// Entra, among others, refuses the resource, wants the scopes repeated, or both, and names only one fault at a time.
// So the retry has the scopes of the login, and it keeps the resource only if the refusal is about scopes alone.
func (t Target) requestRefresh(ctx context.Context, r *record) (*oauth2.Token, error) {
	params := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {r.RefreshToken}, "resource": {r.Resource}}
	token, err := t.requestToken(ctx, r.Client, r.TokenURL, params)
	refusal := asRefusal(err)
	if refusal == nil {
		return token, err
	}
	// RFC 6749's stock text for a dead token speaks of the resource owner.
	text := strings.ReplaceAll(strings.ToLower(refusal.ErrorCode+" "+refusal.ErrorDescription), "resource owner", "")
	aboutResource := strings.Contains(text, "resource") || strings.Contains(text, "invalid_target") || strings.Contains(text, "audience")
	aboutScope := strings.Contains(text, "scope")
	unexplained := refusal.ErrorCode == "invalid_request" || refusal.ErrorCode == "" && refusal.Response.StatusCode == http.StatusBadRequest
	if !aboutResource && !aboutScope && !unexplained {
		return nil, err
	}

	if scopes := cmp.Or(strings.Join(r.GrantedScopes, " "), strings.Join(r.Scopes, " ")); scopes != "" {
		params.Set("scope", scopes)
	}
	if aboutResource || !aboutScope || !params.Has("scope") {
		params.Del("resource")
	}
	token, retryErr := t.requestToken(ctx, r.Client, r.TokenURL, params)
	if asRefusal(retryErr) != nil && !aboutResource {
		return nil, err // the retry was a guess, so its refusal must not end the login
	}
	return token, retryErr
}

// requestToken sends any grant to a token endpoint. oauth2.Config cannot send the resource with a refresh, but
// clientcredentials.Config takes any parameters, even another grant_type.
func (t Target) requestToken(ctx context.Context, c client, tokenURL string, params url.Values) (*oauth2.Token, error) {
	request := clientcredentials.Config{ClientID: c.ID, ClientSecret: t.clientSecret(c), TokenURL: tokenURL, AuthStyle: c.authStyle(), EndpointParams: params}
	return request.Token(withCredentialsClient(ctx))
}

// asRefusal returns the token endpoint's answer if that is a definite no, and nil for a failure that may pass.
func asRefusal(err error) *oauth2.RetrieveError {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return nil
	}
	switch status := answer.Response.StatusCode; {
	case status >= 500 || status == http.StatusTooManyRequests || slices.Contains(temporaryCodes, answer.ErrorCode):
		return nil
	case answer.ErrorCode != "" || status == http.StatusBadRequest || status == http.StatusUnauthorized:
		return answer
	}
	return nil
}

func (t Target) loginEnded() error {
	return fault.New(fault.AuthRequired, "the login to %q has ended. Run in a terminal: %s", t.Server, t.LoginCommand)
}

// grantClientCredentials gets a token with the configured client's secret, and explains a failure.
func (t Target) grantClientCredentials(ctx context.Context, r *record) error {
	err := t.requestClientToken(ctx, r)
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	if _, needsSetting := errors.AsType[settingError](err); needsSetting {
		return fault.New(fault.AuthRequired, "cannot get a token for %q: %s.", t.Server, t.explain(err, r))
	}
	if asRefusal(err) != nil {
		return fault.New(fault.AuthRequired, "the client credentials for %q were refused: %s. Check its oauth.clientId, oauth.clientSecret and oauth.scopes.", t.Server, t.explain(err, r))
	}
	return fault.New(fault.ServerUnavailable, "cannot get a token for %q: %s.", t.Server, t.explain(err, r)).
		WithAdvice("Check its url and oauth settings, or try again later.")
}

func (t Target) requestClientToken(ctx context.Context, r *record) error {
	d, err := t.discover(ctx, r.Challenge.MetadataURL)
	if err != nil {
		return err
	}
	if err := t.bindToIssuer(r, d); err != nil {
		return err
	}
	params, scopes := url.Values{"resource": {d.resource.Resource}}, t.scopesToAsk(r, d).all()
	if len(scopes) > 0 {
		params.Set("scope", strings.Join(scopes, " "))
	}
	token, err := t.requestToken(ctx, t.configuredClient(d), d.server.TokenEndpoint, params)
	if err != nil {
		return err
	}
	r.Issuer, r.Resource, r.Scopes = d.issuer, d.resource.Resource, scopes
	r.setToken(token)
	return nil
}
