package config

import (
	"encoding/base64"
	"net/netip"
	"net/textproto"
	"net/url"
	"strings"
	"unicode"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
)

const (
	urlAdvice    = `this is not an http or https address. Write it like "https://example.com/mcp".`
	headerAdvice = "a header cannot hold a line break or other control character. Remove it from the value, or from the variable or file that it names."
)

func parseURL(text string) (address *url.URL, ok bool) {
	address, err := url.Parse(strings.TrimSpace(text))
	return address, err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != ""
}

// IsThisMachine reports whether a connection to a host stays on this machine, by its name alone.
func IsThisMachine(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	ip, _ := netip.ParseAddr(host) // the zero address is neither loopback nor unspecified
	return ip.IsLoopback() || ip.IsUnspecified() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// userinfo captures the password in an address, or the user name (often a token) if it has no password.
var userinfo = lazy.Regexp(`^[^/]*//(?:[^/?#:]*:)?([^/?#]*)@`)

func (e *entryReader) url(n *jsonc.Node) *value {
	v := e.value(n)
	if match := userinfo().FindStringSubmatch(v.literalText()); match != nil && !strings.Contains(match[1], placeholder) && !v.Verbatim {
		variable := VariableName(e.Name, "password")
		e.fail(n, "secrets are not stored in this file, and this address has one before its @. "+
			`Store it with the command "secret set %[1]s" and write ${secret:%[1]s} in its place, or put it in that variable and write ${%[1]s}.`, variable)
	}
	if _, ok := parseURL(v.literalText()); !ok && !v.hasReference() {
		e.fail(n, urlAdvice)
	}
	return v
}

var headerName = lazy.Regexp("^[\\w!#$%&'*+.^`|~-]+$")

func isHeaderValue(text string) bool {
	return !strings.ContainsFunc(strings.TrimSpace(text), func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
}

func (e *entryReader) headers(n *jsonc.Node) map[string]*value {
	values, seen := map[string]*value{}, map[string]bool{}
	for _, member := range e.members(n, `{"Name": "text"}`) {
		name := textproto.CanonicalMIMEHeaderKey(member.Key)
		if !headerName().MatchString(name) {
			// The place is the parent's, because "Name: secret" may be the key.
			e.failAt(n, member.Start, `this is not the name of a header. Write each as "Name": "text", with no space or colon in the name.`)
			continue
		}
		if seen[name] {
			e.failKey(member, "this header is already set, in another case. Remove one of the two.")
		}
		variable := VariableName(e.Name, name)
		if name == "Authorization" {
			variable = VariableName(e.Name, "token")
		}
		values[member.Key], seen[name] = e.namedValue(member, variable), true
		if !isHeaderValue(values[member.Key].literalText()) {
			e.fail(member, headerAdvice)
		}
	}
	return values
}

// http fills in the launch of a remote server.
func (r *resolver) http(launch *Launch) {
	launch.Headers = r.each(r.Headers, func(v *value, text string) string {
		if !isHeaderValue(text) {
			r.fail(v, headerAdvice)
		}
		return strings.TrimSpace(text)
	})
	address, ok := parseURL(r.text(r.URL))
	if !ok {
		r.fail(r.URL, "with its references filled in, "+urlAdvice)
		return
	}
	if address.User != nil {
		r.basicAuthorization(launch.Headers, address.User)
		address.User = nil
	}
	launch.URL = address.String()
	if r.OAuth != nil {
		launch.OAuth = r.oauth()
	}
}

// HasAuthorization reports whether headers bring their own credentials.
func HasAuthorization(headers map[string]string) bool {
	for name := range headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return false
}

// basicAuthorization turns an address's user and password into a header, which keeps them out of every message.
func (r *resolver) basicAuthorization(headers map[string]string, user *url.Userinfo) {
	if HasAuthorization(headers) {
		r.fail(r.URL, "this address has a user name, and there is an Authorization header too. Remove one of the two.")
	}
	password, _ := user.Password()
	encoded := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
	headers["Authorization"] = "Basic " + encoded
	r.hide(Credentials(VariableName(r.server, "password"), encoded)...)
}

// dataInURL matches an address whose placeholder is in the user, the password or a query value. A variable there is
// data and must be escaped; elsewhere it may hold the address's own syntax.
var dataInURL = lazy.Regexp(`^[^/]*//[^/?#]*` + placeholder + `[^/?#]*@|\?.*=[^&]*` + placeholder)

// escapeInURL escapes the content of the variable that is part i of an address, where its place calls for that.
func escapeInURL(v *value, i int, content string) string {
	var shape strings.Builder
	for j, part := range v.Parts {
		switch {
		case j == i:
			shape.WriteString(placeholder)
		case part.Variable == "":
			shape.WriteString(part.Text)
		}
	}
	if !dataInURL().MatchString(v.Prefix + shape.String()) {
		return content
	}
	return strings.ReplaceAll(url.QueryEscape(content), "+", "%20")
}
