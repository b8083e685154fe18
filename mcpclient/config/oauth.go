package config

import (
	"math"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
)

// OAuth is a server's oauth key, resolved.
type OAuth struct {
	Grant             string // authorization_code or client_credentials
	ClientID          string
	ClientSecret      string
	ClientMetadataURL string
	Scopes            []string
	CallbackPort      int    // 0 for any
	RedirectURI       string // a loopback address that is registered for the client
	Issuer            string // accepted in metadata that was fetched for another issuer
	AssumePKCE        bool   // the issuer supports PKCE, although its metadata does not say so
}

// An oauthRecipe is an oauth key whose references are not resolved yet.
type oauthRecipe struct {
	Settings               OAuth
	ClientID, ClientSecret *value
}

var oauthKeys = []string{"grant", "clientId", "clientSecret", "clientMetadataUrl", "scopes", "callbackPort", "redirectUri", "issuer", "assumePkce"}

func (e *entryReader) oauth(n *jsonc.Node) *oauthRecipe {
	o := &oauthRecipe{Settings: OAuth{Grant: "authorization_code"}}
	for _, member := range e.members(n, `{"clientId": "…"}, or leave it out: a login needs no settings`) {
		switch member.Key {
		case "grant":
			o.Settings.Grant = e.choice(member, "authorization_code", "client_credentials")
		case "clientId":
			o.ClientID = e.value(member)
		case "clientSecret":
			o.ClientSecret = e.namedValue(member, VariableName(e.Name, "client_secret"))
		case "clientMetadataUrl":
			o.Settings.ClientMetadataURL = e.text(member)
			if address, ok := parseURL(member.Text); !ok || address.Scheme != "https" || address.Path == "" {
				e.fail(member, `this is not an https address with a path. Write it like "https://example.com/client.json".`)
			}
		case "scopes":
			o.Settings.Scopes = strings.Fields(strings.Join(list(&e.reader, member, e.text), " "))
		case "callbackPort":
			o.Settings.CallbackPort = e.integer(member, 1, math.MaxUint16)
		case "redirectUri":
			o.Settings.RedirectURI = e.address(member, isLoopbackRedirect, `a loopback address, like "http://localhost:3118/callback"`)
		case "issuer":
			o.Settings.Issuer = e.address(member, func(*url.URL) bool { return true }, `an address, like "https://auth.example.com"`)
		case "assumePkce":
			o.Settings.AssumePKCE = e.boolean(member)
		default:
			e.unknownKey(member, oauthKeys)
		}
	}
	if redirect, ok := parseURL(o.Settings.RedirectURI); ok && redirect.Port() != "" &&
		o.Settings.CallbackPort != 0 && redirect.Port() != strconv.Itoa(o.Settings.CallbackPort) {
		e.advise(n, `"callbackPort" is ignored, because "redirectUri" has a port of its own.`)
	}
	switch {
	case o.Settings.Grant == "client_credentials" && (o.ClientID == nil || o.ClientSecret == nil):
		e.failKey(n, `the client_credentials grant needs "clientId" and "clientSecret". Add them.`)
	case o.ClientSecret != nil && o.ClientID == nil:
		e.failKey(n, `"clientSecret" needs the "clientId" that it belongs to. Add it.`)
	}
	return o
}

// address reads an http or https address. wanted describes one that is usable.
func (e *entryReader) address(n *jsonc.Node, usable func(*url.URL) bool, wanted string) string {
	if n.Kind == jsonc.Null {
		return ""
	}
	text := strings.TrimSpace(n.Text)
	if address, ok := parseURL(text); ok && usable(address) {
		return text
	}
	e.fail(n, "this is not %s. Correct it, or remove it.", wanted)
	return ""
}

// isLoopbackRedirect reports whether a browser that is sent to the address stays on its own machine.
func isLoopbackRedirect(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname()) // the zero address is not loopback
	return (ip.IsLoopback() || strings.EqualFold(address.Hostname(), "localhost")) && address.User == nil && address.Fragment == ""
}

func (r *resolver) oauth() *OAuth {
	settings := r.OAuth.Settings
	if r.OAuth.ClientID != nil {
		settings.ClientID = r.public(r.OAuth.ClientID) // it is part of the login address that the user must open
	}
	if r.OAuth.ClientSecret != nil {
		settings.ClientSecret = r.text(r.OAuth.ClientSecret)
	}
	return &settings
}
