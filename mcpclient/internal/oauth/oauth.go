// Package oauth logs in to HTTP servers, stores the tokens and adds them to requests. The SDK fetches and
// checks metadata and registers clients, and golang.org/x/oauth2 runs the grants. The SDK's own login handlers are not
// used, because they cannot resume a stored registration or accept the issuer that oauth.issuer names.
package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/oauth2"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/state"
)

// A Target is one configured server.
type Target struct {
	Server       string
	Launch       *config.Launch
	State        state.Dir
	LoginCommand string       // printed in auth_required
	OnSecret     func(string) // called with every token, so that it can be redacted; may be nil
}

func (t Target) settings() config.OAuth {
	if t.Launch.OAuth == nil {
		return config.OAuth{}
	}
	return *t.Launch.OAuth
}

// usesClientCredentials reports whether tokens are obtained with a secret alone, with no person to ask.
func (t Target) usesClientCredentials() bool { return t.settings().Grant == "client_credentials" }

var keyName = lazy.Regexp(`(?i)key|token|secret|auth|\bak=`)

// keyWasRefused reports whether a challenge is more likely about an API key in the entry than about a login.
func (t Target) keyWasRefused(r *record) bool {
	if r.Challenge == nil || r.Challenge.MetadataURL != "" || t.Launch.OAuth != nil {
		return false
	}
	_, query, _ := strings.Cut(t.Launch.URL, "?")
	return keyName().MatchString(query) || slices.ContainsFunc(slices.Collect(maps.Keys(t.Launch.Headers)), keyName().MatchString)
}

// Logout forgets the server's tokens and client registration.
func Logout(ctx context.Context, t Target) (wasLoggedIn bool, err error) {
	if _, err := os.Stat(t.path()); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	unlock, err := t.lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	stored, err := t.loadOrReset()
	if err != nil {
		return false, err
	}
	if err := os.Remove(t.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, t.storageError(err)
	}
	return stored.AccessToken != "", nil
}

// A LoginState is what is known about a login without asking a server.
type LoginState struct {
	LoggedIn bool // a token is stored that is valid or can be renewed
	Needed   bool // the person has to log in, for the first time or again
	summary  string
}

func (s LoginState) String() string { return s.summary }

// Status describes the stored login. It uses no network.
func Status(t Target) (LoginState, error) {
	stored, err := t.load()
	if err != nil {
		return LoginState{}, err
	}
	usable := stored.AccessToken != "" && (!stored.expired() || stored.RefreshToken != "")
	missing := without(stored.StepUpScopes, stored.Scopes)
	switch {
	case t.usesClientCredentials():
		return LoginState{LoggedIn: usable, summary: "client credentials, no login needed"}, nil
	case usable && len(missing) > 0:
		return LoginState{LoggedIn: true, Needed: true, summary: "logged in, but without the scopes " + strings.Join(missing, " ")}, nil
	case usable:
		return LoginState{LoggedIn: true, summary: "logged in at " + stored.Issuer}, nil
	case stored.Issuer != "":
		return LoginState{Needed: true, summary: "the login has ended"}, nil
	}
	return LoginState{Needed: stored.Challenge != nil && !t.keyWasRefused(&stored), summary: "not logged in"}, nil
}

// Identity names the current login: empty without one, the same over refreshes, new at each login. It is no secret.
func Identity(t Target) string {
	stored, _ := t.load() // the first request reports a file that does not open
	return stored.LoginID
}

// A settingError is a refusal that a key of the config can lift. Its text names the key. What it quotes from a server
// is bounded already, so it is shown whole.
type settingError string

func (e settingError) Error() string { return string(e) }

// quotedBody finds where an error starts to quote a JSON or HTML response.
var quotedBody = lazy.Regexp(`\{\s*["']|<[!?a-zA-Z]`)

// explain makes an error fit to show. The libraries quote whole responses, which may hold or echo secrets.
// The secrets of the record and the config are redacted, and so are those in more.
func (t Target) explain(err error, r *record, more ...string) string {
	text := err.Error()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		text = fmt.Sprintf("the token endpoint answered %d %s %s", answer.Response.StatusCode, answer.ErrorCode, answer.ErrorDescription)
	}
	clientSecret := t.clientSecret(r.Client)
	basic := url.QueryEscape(cmp.Or(r.Client.ID, t.settings().ClientID)) + ":" + url.QueryEscape(clientSecret)
	secrets := []string{base64.StdEncoding.EncodeToString([]byte(basic)), clientSecret, r.RefreshToken, r.AccessToken}
	redactor := redact.New()
	redactor.Add(t.Launch.Secrets...)
	for _, secret := range slices.Concat(secrets, more) {
		redactor.Add(redact.Secret{Value: secret})
	}
	text = redactor.Text(text)
	if _, needsSetting := errors.AsType[settingError](err); needsSetting {
		return text
	}
	if body := quotedBody().FindStringIndex(text); body != nil {
		text = text[:body[0]]
	}
	return strings.TrimRight(excerpt(text), " .:(")
}

// excerpt bounds a server's text and keeps it to one printable line.
func excerpt(text string) string {
	words := strings.FieldsFunc(fmt.Sprintf("%.400s", text), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}
