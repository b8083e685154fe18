package importer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
)

// finishAddress completes the entry of a remote server. It states the transport, which would no longer be evident
// if the address became a variable.
func (c *candidate) finishAddress() {
	e := &c.entry
	if len(e.Env) > 0 {
		c.note(`Its "env" was left out, because it is an address and not a program.`)
	}
	e.Args, e.Cwd, e.Env = nil, "", nil
	if e.URL == "" {
		return
	}
	switch {
	case e.Transport == "ws" || strings.HasPrefix(e.URL, "ws"):
		c.skipReason = "It uses WebSocket, which is not supported. Ask its provider for a Streamable HTTP address."
	case e.Transport == "http" || e.Transport == "streamableHttp" || c.node.Get("httpUrl") != nil:
		e.Transport = config.StreamableHTTP
	case e.Transport == "" || e.Transport == "remote":
		e.Transport = config.TransportOf(e.URL)
	}
	c.fillFolders()
	c.convertRedirect()
}

// oauthSpellings maps other clients' OAuth keys, in lower case and without underscores, to ours.
var oauthSpellings = map[string]string{
	"clientid": "clientId", "clientsecret": "clientSecret", "clientmetadataurl": "clientMetadataUrl",
	"grant": "grant", "scope": "scopes", "scopes": "scopes",
	"callbackport": "callbackPort", "redirecturi": "redirectUri", "callbackurl": "redirectUri",
	"issuer": "issuer", "assumepkce": "assumePkce",
}

func (c *candidate) convertOAuthKey(n *jsonc.Node) {
	key := oauthSpellings[strings.ToLower(strings.ReplaceAll(n.Key, "_", ""))]
	switch {
	case n.Key == "enabled" || n.Kind == jsonc.Null:
	// Our "issuer" relaxes a check, which a known client's key of that name does not mean to do.
	case key == "" || key == "issuer" && c.client != unknownClient:
		c.note("Its OAuth setting %.80q is not used here, and was left out.", n.Key)
	case key == "scopes":
		c.entry.OAuth[key] = strings.Fields(strings.Join(textsAt(n), " "))
	case key == "callbackPort":
		c.entry.OAuth[key], _ = strconv.Atoi(n.Text)
	case key == "assumePkce":
		c.entry.OAuth[key] = n.Raw == "true"
	default:
		c.entry.OAuth[key] = valueOf(n)
	}
}

var loopbackAddress = lazy.Regexp(`^https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)`)

// convertRedirect keeps the redirect address that the other client used, because an issuer accepts only the one that
// was registered for a client id.
func (c *candidate) convertRedirect() {
	oauth := c.entry.OAuth
	redirect, _ := oauth["redirectUri"].(string)
	port, _ := oauth["callbackPort"].(int)
	hasClientID := oauth["clientId"] != nil
	// Our own format has "callbackPort" too, but its entries stand under "servers".
	likeClaudeCode := c.client == claudeCode || c.client == unknownClient && c.root.Get("servers") == nil
	switch {
	case redirect != "":
	case likeClaudeCode && port != 0:
		redirect = fmt.Sprintf("http://localhost:%d/callback", port)
	case c.client == opencode && hasClientID:
		redirect = fmt.Sprintf("http://127.0.0.1:%d/mcp/oauth/callback", cmp.Or(port, 19876))
	case c.client == geminiCLI && hasClientID:
		redirect = "http://localhost/oauth/callback" // on any port
	case c.client == codex && hasClientID:
		redirect = textAt(c.root, "mcp_oauth_callback_url")
	}
	if shared, err := strconv.Atoi(textAt(c.root, "mcp_oauth_callback_port")); err == nil && port == 0 && hasClientID {
		oauth["callbackPort"] = shared // Codex's port for all its servers
	}

	delete(oauth, "redirectUri")
	switch match := loopbackAddress().FindStringSubmatch(redirect); {
	case match != nil:
		oauth["redirectUri"] = redirect
		if match[2] != "" { // it has a port of its own
			delete(oauth, "callbackPort")
		}
	case redirect != "":
		c.note(`Its OAuth redirect address is not on this machine, and was left out. Register a loopback address, and write it as "oauth.redirectUri".`)
	case hasClientID && port == 0 && oauth["grant"] != "client_credentials":
		c.note(`Its OAuth client may be registered for that client's redirect address. If a login is refused, set "oauth.redirectUri".`)
	}
	if c.client == claudeCode && hasClientID && oauth["clientSecret"] == nil {
		c.note(`Claude Code keeps a client's secret outside this file. If this client has one, set "oauth.clientSecret".`)
	}
}
