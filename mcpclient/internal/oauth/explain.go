package oauth

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/oauth2"

	"queqiao-mcp/mcpclient/redact"
)

// A settingError is a refusal that a key of the config can lift. Its text names the key. What it quotes from a server
// is bounded already, so it is shown whole.
type settingError string

func (e settingError) Error() string { return string(e) }

// quotedBody finds where an error starts to quote a JSON or HTML response.
var quotedBody = regexp.MustCompile(`\{\s*["']|<[!?a-zA-Z]`)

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
	if body := quotedBody.FindStringIndex(text); body != nil {
		text = text[:body[0]]
	}
	return strings.TrimRight(excerpt(text), " .:(")
}

// excerpt bounds a server's text and keeps it to one printable line.
func excerpt(text string) string {
	words := strings.FieldsFunc(fmt.Sprintf("%.400s", text), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}
