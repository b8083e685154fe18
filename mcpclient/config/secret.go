package config

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"queqiao-mcp/mcpclient/config/jsonc"
)

var credentialEndings = []string{"authorization", "token", "apikey", "secret", "password", "secretkey", "secretaccesskey"}

// IsCredentialName reports whether a variable, header or flag of this name must be taken to hold a secret.
func IsCredentialName(name string) bool {
	name = Fold(name)
	return name == "cookie" ||
		slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

var notInVariableName = regexp.MustCompile(`[^A-Z0-9]+`)

// VariableName joins words into a name for an environment variable.
func VariableName(words ...string) string {
	name := strings.Trim(notInVariableName.ReplaceAllString(strings.ToUpper(strings.Join(words, "_")), "_"), "_")
	if !variableName.MatchString(name) {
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
func (e *entry) namedValue(n *jsonc.Node, variable string) *value {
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

// IsOrdinaryVariable reports whether a variable is one that describes the user or the system, such as HOME or PATH.
func IsOrdinaryVariable(name string) bool {
	return slices.Contains(ordinaryVariables, strings.ToUpper(name))
}

var (
	settingName = regexp.MustCompile(`(?i)(level|user|username|host|port|region|_env|mode|database|profile|format|lang|language|locale)$`)
	plainWord   = regexp.MustCompile(`^[\w.-]{1,16}$`)
)

// isSecret reports whether a variable's content must be redacted. A setting such as DEBUG=1 is not, or every 1 in
// every message would be hidden.
func isSecret(variable, content string) bool {
	isSetting := len(content) < 4 || content == "true" || content == "false" || settingName.MatchString(variable) && plainWord.MatchString(content)
	return IsCredentialName(variable) || !isSetting && !IsOrdinaryVariable(variable)
}

var placeholderText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)<[\pL\d_ ./-]+>|^(\{[\pL\d_ -]+\}|\[[\pL\d_ -]+\])$|(^|[^a-z\d])your([^a-z\d]|api|key|token|secret|pass|$)|[_ -]here$|` +
		`^([a-z]+[_-])*(x{3,}[x_-]*|\*{3,}|\.\.\.|…)$|^(change|replace)[_ -]?(me|this|with)|^placeholder|(^|[/\\])path[/\\]+to[/\\]|[你您]的|[请請][填输輸]|填[写寫入]|替[换換]`)
})

// IsPlaceholder reports whether a text evidently stands where its reader is to put a value, as YOUR_API_KEY does.
func IsPlaceholder(text string) bool {
	_, text = CutScheme(text)
	return placeholderText().MatchString(text)
}

// looksLikeToken spots a secret that was pasted where the name of its variable belongs.
func looksLikeToken(name string) bool {
	return len(name) >= 20 && name != strings.ToUpper(name) && strings.ContainsAny(name, "0123456789")
}
