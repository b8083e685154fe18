package oauth

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// offlineAccess is the scope with which an OpenID provider issues a refresh token.
const offlineAccess = "offline_access"

// A scopeRequest is what a login or a client credentials grant wants to ask for.
type scopeRequest struct {
	required  []string // named by the owner, a challenge or an earlier login
	suggested []string // all that the server's metadata lists, if neither the owner nor a challenge names any
	offline   bool     // whether we add offlineAccess of our own accord
}

// scopesToAsk keeps the scopes of earlier logins and step-ups. Configured scopes replace those that the server names.
func (t Target) scopesToAsk(r *record, d *discovery) scopeRequest {
	var s scopeRequest
	switch configured := t.settings().Scopes; {
	case len(configured) > 0:
		s.required = union(configured, r.StepUpScopes)
	case len(r.Challenge.Scopes) > 0:
		s.required = union(r.Scopes, r.Challenge.Scopes, r.StepUpScopes)
	default:
		s.required, s.suggested = union(r.Scopes, r.StepUpScopes), d.resource.ScopesSupported
	}
	s.offline = !t.usesClientCredentials() && slices.Contains(d.server.ScopesSupported, offlineAccess) && !slices.Contains(s.all(), offlineAccess)
	return s
}

func (s scopeRequest) all() []string {
	if s.offline {
		return union(s.required, s.suggested, []string{offlineAccess})
	}
	return union(s.required, s.suggested)
}

func (s scopeRequest) withoutOffline() scopeRequest {
	s.offline = false
	return s
}

// limitTo drops the optional scopes that are not registered for the client, since asking for one can fail the whole
// login. If that would leave none of the server's, they stay: a token without any would be of no use.
func (s scopeRequest) limitTo(registered []string) scopeRequest {
	if len(registered) == 0 {
		return s
	}
	if allowed := without(s.suggested, without(s.suggested, registered)); len(allowed) > 0 {
		s.suggested = allowed
	}
	s.offline = s.offline && slices.Contains(registered, offlineAccess)
	return s
}

// union returns the members of the sets, sorted and each once.
func union(sets ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(sets...))))
}

func without(set, others []string) []string {
	return slices.DeleteFunc(slices.Clone(set), func(s string) bool { return slices.Contains(others, s) })
}

// A challenge is what a server's refusal says about the token that it wants.
type challenge struct {
	MetadataURL string   `json:"metadataUrl,omitempty"`
	Scopes      []string `json:"scopes,omitempty"`
	stepUp      bool     // the token was good, but lacks Scopes
}

// challengeIn returns the response's challenge, or nil if another token would not change the response.
func challengeIn(response *http.Response) *challenge {
	if response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
		return nil
	}
	// A 401 whose header does not parse still leaves the well-known addresses to try.
	offered, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	var c challenge
	if i := slices.IndexFunc(offered, func(o oauthex.Challenge) bool { return o.Scheme == "bearer" }); i >= 0 {
		params := offered[i].Params
		c = challenge{params["resource_metadata"], union(strings.Fields(params["scope"])), params["error"] == "insufficient_scope"}
	}
	if response.StatusCode == http.StatusForbidden && !c.stepUp {
		return nil
	}
	return &c
}

// addChallenge keeps a challenge for the next login, because a server may challenge only calls, and a login makes none.
func (r *record) addChallenge(c *challenge) {
	var known challenge
	if r.Challenge != nil {
		known = *r.Challenge
	}
	known.MetadataURL = cmp.Or(c.MetadataURL, known.MetadataURL)
	if c.stepUp {
		r.StepUpScopes = union(r.StepUpScopes, c.Scopes)
	} else if len(c.Scopes) > 0 {
		known.Scopes = c.Scopes
	}
	r.Challenge = &known
}
