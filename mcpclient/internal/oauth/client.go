package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"queqiao-mcp/mcpclient/internal/origin"
)

// A client is our identity at the record's issuer.
type client struct {
	ID         string `json:"id"`
	AuthMethod string `json:"authMethod,omitempty"` // RFC 7591's name; empty if the issuer does not say
	// Only a dynamic registration has the rest. A configured secret is never stored.
	RedirectURL  string    `json:"redirectUrl,omitempty"`
	Secret       string    `json:"secret,omitempty"`
	SecretExpiry time.Time `json:"secretExpiry,omitzero"`
}

const (
	authNone  = "none"
	authPost  = "client_secret_post"
	authBasic = "client_secret_basic"
)

func (c client) authStyle() oauth2.AuthStyle {
	switch c.AuthMethod {
	case authNone, authPost:
		return oauth2.AuthStyleInParams
	case authBasic:
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleAutoDetect
}

func (t Target) clientSecret(c client) string { return cmp.Or(c.Secret, t.settings().ClientSecret) }

// credentialsClient sends the requests that carry or return credentials. It follows no redirect to another origin.
// Each request has a new connection: an idle one may be closed just as it is used, and a code cannot be sent twice.
var credentialsClient = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: origin.CheckRedirect,
	Timeout:       requestTimeout,
}

// withCredentialsClient makes the oauth2 package use credentialsClient.
func withCredentialsClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, credentialsClient)
}

// authMethod returns the first of the methods that the issuer supports, or "".
func (d *discovery) authMethod(methods ...string) string {
	for _, method := range methods {
		if slices.Contains(d.server.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return ""
}

// configuredClient treats a client without a secret as public, although Slack and Cognito list only methods with one.
func (t Target) configuredClient(d *discovery) client {
	if t.settings().ClientSecret == "" {
		return client{ID: t.settings().ClientID, AuthMethod: authNone}
	}
	return client{ID: t.settings().ClientID, AuthMethod: d.authMethod(authPost, authBasic)}
}

// chooseClient sets the record's client, and returns the scopes that it may ask for. It follows the specification's
// order: a configured client, a metadata document, a dynamic registration.
func (t Target) chooseClient(ctx context.Context, r *record, d *discovery, redirectURL string, scopes scopeRequest) (scopeRequest, error) {
	switch settings := t.settings(); {
	case settings.ClientID != "":
		r.Client = t.configuredClient(d)
	case settings.ClientMetadataURL != "" && d.server.ClientIDMetadataDocumentSupported:
		r.Client = client{ID: settings.ClientMetadataURL, AuthMethod: authNone}
	case d.server.RegistrationEndpoint == "":
		return scopes, errors.New("its authorization server does not register clients, so oauth.clientId must name one that you registered there")
	case !r.canReuseRegistration(redirectURL, scopes):
		registered, allowed, err := d.register(ctx, redirectURL, scopes)
		if err != nil {
			return scopes, err
		}
		r.Client, scopes = registered, scopes.limitTo(allowed)
	}
	return scopes, nil
}

// canReuseRegistration is false for scopes that the client has not logged in with, since it may not be allowed them.
func (r *record) canReuseRegistration(redirectURL string, scopes scopeRequest) bool {
	secretExpired := !r.Client.SecretExpiry.IsZero() && time.Now().After(r.Client.SecretExpiry)
	return r.Client.RedirectURL == redirectURL && !secretExpired && len(without(scopes.all(), r.Scopes)) == 0
}

// register creates a client, and returns the scopes that are registered for it, if they are known.
//
// Some issuers let a client ask only for the scopes that it registered. Others refuse a registration with
// offline_access, or with any scope. So a refused registration is repeated with less.
func (d *discovery) register(ctx context.Context, redirectURL string, scopes scopeRequest) (client, []string, error) {
	request := &oauthex.ClientRegistrationMetadata{
		ClientName:              "queqiao-mcp",
		ApplicationType:         "native",
		RedirectURIs:            []string{redirectURL},
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
		TokenEndpointAuthMethod: cmp.Or(d.authMethod(authNone, authPost, authBasic), authNone), // the Python SDK refuses a plain Basic request
	}
	var err error
	for _, request.Scope = range slices.Compact([]string{strings.Join(scopes.all(), " "), strings.Join(scopes.withoutOffline().all(), " "), ""}) {
		var response *oauthex.ClientRegistrationResponse
		response, err = oauthex.RegisterClient(ctx, d.server.RegistrationEndpoint, request, credentialsClient)
		if err == nil {
			return registeredClient(request, response), strings.Fields(cmp.Or(response.Scope, request.Scope)), nil
		}
		if _, unreachable := errors.AsType[*url.Error](err); unreachable {
			break
		}
	}
	if refusal, ok := errors.AsType[*oauthex.ClientRegistrationError](err); ok && refusal.ErrorCode == "invalid_redirect_uri" {
		return client{}, nil, fmt.Errorf("it does not let us register the redirect %s, so it may need another in oauth.redirectUri: %w", redirectURL, err)
	}
	return client{}, nil, fmt.Errorf("it does not let us register, so it may need oauth.clientId, or an API key in headers: %w", err)
}

func registeredClient(request *oauthex.ClientRegistrationMetadata, response *oauthex.ClientRegistrationResponse) client {
	c := client{response.ClientID, response.TokenEndpointAuthMethod, request.RedirectURIs[0], response.ClientSecret, response.ClientSecretExpiresAt}
	switch {
	case c.Secret == "":
		c.AuthMethod = authNone
	case c.AuthMethod == "" && request.TokenEndpointAuthMethod != authNone:
		c.AuthMethod = request.TokenEndpointAuthMethod
	}
	return c
}
