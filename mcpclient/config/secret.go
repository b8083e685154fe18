package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/redact"
)

var credentialEndings = []string{"authorization", "token", "apikey", "secret", "password", "secretkey", "secretaccesskey"}

// IsCredentialName reports whether a variable, header or flag of this name must be taken to hold a secret.
func IsCredentialName(name string) bool {
	name = Fold(name)
	return name == "cookie" ||
		slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

var notInVariableName = lazy.Regexp(`[^A-Z0-9]+`)

// VariableName joins words into a name for an environment variable.
func VariableName(words ...string) string {
	name := strings.Trim(notInVariableName().ReplaceAllString(strings.ToUpper(strings.Join(words, "_")), "_"), "_")
	if !variableName().MatchString(name) {
		return strings.TrimSuffix("MCP_"+name, "_")
	}
	return name
}

// CutScheme splits the value of an Authorization header into a well-known scheme, with its space, and the secret.
func CutScheme(header string) (scheme, secret string) {
	word, secret, found := strings.Cut(header, " ")
	if found && slices.Contains([]string{"bearer", "basic", "token", "apikey"}, Fold(word)) {
		return word + " ", secret
	}
	return "", header
}

// namedValue reads a value, and refuses a secret that is written out. variable is the name to suggest for it.
func (e *entryReader) namedValue(n *jsonc.Node, variable string) *value {
	v := e.value(n)
	if IsCredentialName(n.Key) && !v.hasReference() && !v.Verbatim && n.Kind != jsonc.Bool && n.Text != "" {
		prefix := ""
		if scheme, _ := CutScheme(n.Text); scheme != "" {
			prefix = `, "prefix": "` + scheme + `"`
		}
		cause := "secrets are not stored in this file. Store it"
		if IsPlaceholder(n.Text) {
			cause = "this is a placeholder for a secret of your own, which does not belong in this file. Store yours"
		}
		e.fail(n, cause+` with the command "secret set %[1]s" and write {"secret": "%[1]s"%[2]s}, `+
			`or put it in that variable and write {"env": "%[1]s"%[2]s}, or write {"file": "PATH"}. `+
			`If it is no secret, write {"value": "…"}.`, variable, prefix)
	}
	return v
}

// ordinaryVariables are not redacted. They hold paths and names without which a message would be useless.
var ordinaryVariables = []string{
	"HOME", "PATH", "PWD", "USER", "LOGNAME", "SHELL", "LANG", "TMPDIR", "TEMP", "TMP", "DISPLAY", "HOSTNAME",
	"USERPROFILE", "USERNAME", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES",
	"PROGRAMFILES(X86)", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "COMPUTERNAME",
	"GOPATH", "PYTHONPATH", "NODE_PATH", "JAVA_HOME", "VIRTUAL_ENV",
	"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
}

// isOrdinaryVariable reports whether a variable is one that describes the user or the system, such as HOME or PATH.
func isOrdinaryVariable(name string) bool {
	return slices.Contains(ordinaryVariables, strings.ToUpper(name))
}

var (
	settingName = lazy.Regexp(`(?i)(level|user|username|host|port|region|_env|mode|database|profile|format|lang|language|locale)$`)
	plainWord   = lazy.Regexp(`^[\w.-]{1,16}$`)
)

// isPrivate reports whether a variable's content is kept out of errors and logs. A setting such as DEBUG=1 is not, or
// every 1 in every message would be hidden.
func isPrivate(variable, content string) bool {
	isSetting := len(content) < 4 || content == "true" || content == "false" || settingName().MatchString(variable) && plainWord().MatchString(content)
	return !isSetting
}

var keyName = lazy.Regexp(`(?i)(key|passwd|passphrase|(^|[_.-])(pass|pwd|pat))$`)

// isKey reports whether a value is a credential although its name could be a setting's, as in SORT_KEY=date. That takes
// a long value that is no path. It is redacted, but it may be written out in the config.
func isKey(name, text string) bool {
	if len(text) < redact.MinResultBytes || !keyName().MatchString(name) {
		return false
	}
	path, _ := paths.ExpandHome(text)
	isPath := strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") || !paths.IsNetwork(path) && paths.Exists(path)
	return !isPath
}

// privateValues returns a text and each of its lines, since a server's output is redacted a line at a time.
func privateValues(text string) (found []redact.Secret) {
	_, text = CutScheme(strings.TrimSpace(text)) // a server that echoes a token leaves its scheme out
	for line := range strings.Lines(text) {
		found = append(found, redact.Secret{Value: strings.TrimSpace(line)})
	}
	if len(found) > 1 {
		found = append(found, redact.Secret{Value: text})
	}
	return found
}

// keyMaterial matches a line of a long credential that is secret by itself. Its other lines, such as "kind: Config",
// occur in ordinary files too, and so stay in results.
var keyMaterial = lazy.Regexp(`^[\w+/][\w+/-]*=*$`)

// sampleText matches a placeholder such as YOUR_API_KEY. It is not redacted in results, because the docs and code that
// a model reads have the same text. It is stricter than IsPlaceholder, which a real password may satisfy.
var sampleText = lazy.Regexp(`(?i)^(<[a-z_ -]+>|([a-z]+[_ -])?(x+|your[_-]([a-z]+[_-])*(key|token|secret|password)([_-]here)?))$`)

// Credentials returns a credential, and the parts of it that a server may show alone.
func Credentials(name, text string) []redact.Secret {
	found := privateValues(text)
	if len(found) == 1 && sampleText().MatchString(found[0].Value) {
		return found
	}
	for i := range found {
		if i == len(found)-1 || keyMaterial().MatchString(found[i].Value) {
			found[i].Name, found[i].Kind = name, redact.Credential
		}
	}
	if Fold(name) == "cookie" {
		for cookie := range strings.SplitSeq(text, ";") {
			if _, content, _ := strings.Cut(cookie, "="); len(content) >= redact.MinResultBytes {
				found = append(found, redact.Secret{Name: name, Value: content, Kind: redact.Credential})
			}
		}
	}
	return append(found, credentialsWithin(name, text)...)
}

var (
	urlLogin = lazy.Regexp(`(\w+)://([^/?#:\s"]*)(?::([^/?#\s"]*))?@`)
	// openReference matches a variable that the server or a shell is to fill in.
	openReference = lazy.Regexp(`^\$(\{\w+\}|[A-Z_]+)$`)
	// namedPart finds a name and its value in a query, a connection string, a header or JSON.
	namedPart = lazy.Regexp(`(?i)([\w.-]*(?:authorization|token|secret|pass\w*|pwd|key))["']?\s*[=:]\s*` +
		`(?:("(?:[^"\\]|\\.)*")|'([^']*)'|((?:(?:bearer|basic|token) )?[^\s&;#"']+))`)
)

// credentialsWithin returns the passwords of the URLs in a text, and the values that have a credential's name there.
func credentialsWithin(name, text string) (found []redact.Secret) {
	add := func(name, content string) {
		if openReference().MatchString(content) {
			return
		}
		found = append(found, Credentials(name, content)...)
		if decoded, err := url.PathUnescape(content); err == nil && decoded != content {
			found = append(found, Credentials(name, decoded)...)
		}
	}
	for _, match := range urlLogin().FindAllStringSubmatch(text, -1) {
		switch scheme, user, password := match[1], match[2], match[3]; {
		case password == "" && strings.HasPrefix(scheme, "http") && len(user) >= redact.MinResultBytes:
			add(name, user) // a token in the user's place
		case password != user && password != scheme: // hiding "postgres" would garble every message
			add(name, password)
		}
	}
	for _, match := range namedPart().FindAllStringSubmatch(text, -1) {
		key, content := strings.TrimLeft(match[1], "-"), cmp.Or(gjson.Parse(match[2]).Str, match[3], match[4])
		if IsCredentialName(key) && content != "true" && content != "false" || isKey(key, content) {
			add(key, content)
		}
	}
	return found
}

var placeholderText = lazy.Regexp(`(?i)<[\pL\d_ ./-]+>|^(\{[\pL\d_ -]+\}|\[[\pL\d_ -]+\])$|(^|[^a-z\d])your([^a-z\d]|api|key|token|secret|pass|$)|[_ -]here$|` +
	`^([a-z]+[_-])*(x{3,}[x_-]*|\*{3,}|\.\.\.|…)$|^(change|replace)[_ -]?(me|this|with)|^placeholder|(^|[/\\])path[/\\]+to[/\\]|[你您]的|[请請][填输輸]|填[写寫入]|替[换換]`)

// IsPlaceholder reports whether a text evidently stands where its reader is to put a value, as YOUR_API_KEY does.
func IsPlaceholder(text string) bool {
	_, text = CutScheme(text)
	return placeholderText().MatchString(text)
}

// looksLikeToken spots a secret that was pasted where the name of its variable belongs.
func looksLikeToken(name string) bool {
	return len(name) >= 20 && name != strings.ToUpper(name) && strings.ContainsAny(name, "0123456789")
}
