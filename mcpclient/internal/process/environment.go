package process

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/paths"
)

const onWindows = runtime.GOOS == "windows"

// inherited lists the variables that programs need in order to run; a final * matches any ending. No other variable
// is passed on, because it may hold a secret that is not this server's.
const inherited = `
	PATH HOME USER LOGNAME SHELL TERM TMPDIR TMP TEMP TZ LANG LANGUAGE LC_* __CF_USER_TEXT_ENCODING
	XDG_* DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS PULSE_SERVER
	WSL_DISTRO_NAME WSL_INTEROP WSL2_GUI_APPS_ENABLED

	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy NODE_USE_ENV_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	GIT_SSL_CAINFO PIP_CERT UV_NATIVE_TLS DENO_CERT NIX_SSL_CERT_FILE

	JAVA_HOME DOTNET_ROOT NVM_DIR NVM_HOME NVM_SYMLINK VOLTA_HOME PNPM_HOME PYENV_ROOT ASDF_DIR ASDF_DATA_DIR
	MISE_DATA_DIR CARGO_HOME RUSTUP_HOME GOROOT GOPATH PYTHONUTF8`

const inheritedOnWindows = `
	PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE WINDIR OS COMPUTERNAME NUMBER_OF_PROCESSORS PROCESSOR_* PSMODULEPATH
	USERNAME USERDOMAIN USERPROFILE HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PUBLIC ALLUSERSPROFILE SESSIONNAME
	PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMFILES(ARM) PROGRAMW6432 COMMONPROGRAM*`

// environment returns a server's variables as NAME=value, in the order that Windows requires.
func environment(own map[string]string) []string {
	entries := map[string]string{}
	patterns := strings.Fields(inherited)
	if onWindows {
		patterns = append(patterns, strings.Fields(inheritedOnWindows)...)
		entries["PYTHONUTF8"] = "PYTHONUTF8=1" // or Python writes its pipes in the legacy code page
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); matchesAny(patterns, foldName(name)) {
			entries[foldName(name)] = entry
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		entries[foldName(name)] = name + "=" + own[name]
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		env = append(env, entries[name])
	}
	return env
}

// withWSLENV returns a server's own variables with a WSLENV that names them, because WSL gives a Windows program only
// the variables that are named there. Any server under WSL gets it, since a script may be what starts that program.
func withWSLENV(own map[string]string, program string) map[string]string {
	if onWindows || !paths.UnderWSL() && !hasProgramExtension(program) {
		return own
	}
	shared := strings.FieldsFunc(own["WSLENV"], func(r rune) bool { return r == ':' })
	for _, name := range slices.Sorted(maps.Keys(own)) {
		isShared := slices.ContainsFunc(shared, func(item string) bool { return item == name || strings.HasPrefix(item, name+"/") })
		if !isShared && name != "WSLENV" && name != "PATH" { // Windows could not use the PATH of Linux
			shared = append(shared, name)
		}
	}
	if len(shared) > 0 {
		own = maps.Clone(own)
		own["WSLENV"] = strings.Join(shared, ":")
	}
	return own
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		return name == pattern || isPrefix && strings.HasPrefix(name, prefix)
	})
}

func foldName(name string) string {
	if onWindows {
		return strings.ToUpper(name)
	}
	return name
}

// variable returns the value that the server will see for an inherited name, and whether it is the server's own.
func (s Spec) variable(name string) (value string, own bool) {
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(s.Env))) {
		if foldName(key) == name {
			return s.Env[key], true
		}
	}
	return os.Getenv(name), false
}
