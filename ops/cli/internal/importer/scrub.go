package importer

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/ops/cli/internal/edit"
)

// A scrubber replaces one candidate's secrets with references.
type scrubber struct {
	*candidate
	server string // its name in our file
	namespaces
	key string // the part of the entry that is being scrubbed, such as env.TOKEN

	foundSecret, foundPlaceholder bool
}

// secretName is wider than the names that the config refuses: a needless variable costs less than a copied secret.
const secretName = `(?:[\w-]*(?:token|secret|password|passwd|passphrase|api[_-]?key|access[_-]?key(?:[_-]?id)?|account[_-]?key|authorization|credentials|cookie|webhook(?:[_-]?url)?)|(?:[\w-]*[_-])?(?:key|pass|pwd|pat|auth|sig|ak|sk))`

const authScheme = `(?:(?:bearer|basic|token) +)?`

var looksLikeSecretName = lazy.Matcher(`(?i)^` + secretName + `(?:_?\d+|_(?:prod|production|dev|staging|test|base|b64|base64|json|value))?$`)

// Each of secretPatterns finds a secret within a longer text, in the group "secret", perhaps with its "name".
var secretPatterns = []func() *regexp.Regexp{
	lazy.Regexp(`(?is)^(?:--[\w-]+=)?(?P<name>` + secretName + `)(?:=|: *)["']?` + authScheme + `(?P<secret>.+?)["']?$`),
	lazy.Regexp(`://[^\s/:@]*:(?P<secret>[^\s/]+)@`),
	lazy.Regexp(`\w:(?P<secret>[^\s:]+)@(?:tcp|unix)\(`), // a MySQL address for Go
	lazy.Regexp(`https?://(?P<secret>[^\s/:@]+)@`),
	lazy.Regexp(`(?i)"(?P<name>` + secretName + `)"\s*:\s*"` + authScheme + `(?P<secret>[^"]+)"`),
	lazy.Regexp(`(?i)(?:^|[\s?&;,"'])(?P<name>` + secretName + `)=["']?(?P<secret>[^\s&;#"']+)`),
	lazy.Regexp(`(?i)\s(?P<name>--` + secretName + `) +["']?(?P<secret>[^\s"'-][^\s"']*)`),
	lazy.Regexp(`\bBearer +(?P<secret>[\w.~+/=-]{8,})`),
	lazy.Regexp(`\b(?P<secret>(?:sk-|[sr]k_live_|[sr]k_test_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|eyJ|ntn_|hf_|sbp_)[\w.-]{16,})`),
	lazy.Regexp(`https?://[^\s?]*/(?P<secret>[A-Za-z0-9_=]{32,})(?:[/?]|$)`),
}

// commandOutput matches the start of a text that a shell, or a client such as pi, replaces by a command's output.
var commandOutput = lazy.Regexp("^(\\$\\([a-z<~./][^)]*\\)+|`[a-z~./][^`]*`|![a-z~./][\\w./-]* .+)")

// isShellCode reports whether the part that is being scrubbed is read by a shell.
func (s *scrubber) isShellCode() bool {
	return s.key == "args" && slices.Contains([]string{"sh", "bash", "zsh", "fish", "powershell", "pwsh", "wsl"}, programName(s.entry.Command))
}

// noteCommand reports a text that relies on a command's output.
func (s *scrubber) noteCommand(text string) {
	_, value := config.CutScheme(text)
	if at := strings.Index(text, "$("); !s.isShellCode() && (commandOutput().MatchString(value) || at >= 0 && commandOutput().MatchString(text[at:])) {
		s.note(`Its %.80q holds a command, which is not run here. Give what the command prints, or a file as {"file": "PATH"}.`, s.key)
	}
}

func isSecretName(name string) bool {
	return config.IsCredentialName(name) || looksLikeSecretName(name)
}

// isSetting reports whether a value is a path or a switch, which is no secret even under a name such as SSH_KEY or USE_AUTH.
func isSetting(text string) bool {
	isPath := strings.HasPrefix(text, "~/") || strings.HasPrefix(text, "./") || strings.Index(text, `:\`) == 1 ||
		strings.HasPrefix(text, "/") && strings.Contains(text, ".")
	return isPath || slices.Contains([]string{"true", "false", "0", "1", "none"}, strings.ToLower(text))
}

// Inspect reports whether an entry seems to have a secret written out, and whether it has a placeholder for a value.
func Inspect(entry edit.Entry) (hasSecret, hasPlaceholder bool) {
	c := &candidate{source: source{client: unknownClient}, node: &jsonc.Node{}, entry: entry}
	s := &scrubber{candidate: c, namespaces: newNamespaces("", nil, "")}
	s.scrubbed()
	return s.foundSecret, s.foundPlaceholder
}

// scrubbed returns the entry as our file may hold it, and reports the variables that it needs.
func (s *scrubber) scrubbed() edit.Entry {
	e := s.entry
	for _, name := range referencedSecrets(asJSON(e)) {
		s.note("It refers to your stored secret %.100q, and gets it when it starts.", name)
	}
	e.Env, e.Headers, e.OAuth = s.values("env", e.Env), s.values("headers", e.Headers), s.values("oauth", e.OAuth)
	s.key = "command"
	e.Command, e.Cwd = s.convertReferences(e.Command), s.convertReferences(e.Cwd)
	e.Roots = slices.Clone(e.Roots)
	for i, root := range e.Roots {
		e.Roots[i] = s.convertReferences(root)
	}
	e.Args, e.URL = s.args(), s.url()
	s.notePlaceholders(e)
	required := referenced(asJSON(e))
	for _, name := range slices.Sorted(maps.Keys(required)) {
		if required[name] && os.Getenv(name) == "" {
			s.variables.report(name, s.server, "the value that "+s.label()+" expects it to have")
		}
	}
	return e
}

// notePlaceholders reports the placeholders that stay in the entry, because they stand for something other than a secret.
func (s *scrubber) notePlaceholders(e edit.Entry) {
	texts := map[string][]string{"command": {e.Command}, "args": e.Args, "cwd": {e.Cwd}, "url": {e.URL}}
	for key, values := range map[string]map[string]any{"env": e.Env, "headers": e.Headers} {
		for _, value := range values {
			text, _ := value.(string)
			texts[key] = append(texts[key], text)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		if slices.ContainsFunc(texts[key], func(text string) bool { return config.IsPlaceholder(bracedText().ReplaceAllString(text, "")) }) {
			s.foundPlaceholder = true
			s.note("Its %q seems to hold a placeholder. Put your own value there.", key)
		}
	}
}

// replacement returns the reference that takes a secret's place. what tells the user which part of the source it was.
func (s *scrubber) replacement(preferred, secret, what string) edit.Reference {
	content, source := strings.TrimSpace(strings.ReplaceAll(secret, "$${", "${")), s.locate(what)
	storable := s.usesStore && secrets.Check(config.VariableName(s.server, preferred, "1000"), content) == nil // the longest name that it may get
	switch {
	case commandOutput().MatchString(content):
		content, source = placeholderContent+s.server, "your own secret: "+source+" is a command, so give what it prints"
		s.foundPlaceholder = true
	case config.IsPlaceholder(content):
		content, source = placeholderContent+s.server, "your own secret: "+source+" is a placeholder"
		s.foundPlaceholder = true
	default:
		s.foundSecret = true
	}
	if storable {
		return edit.Reference{Secret: s.stored.assign(s.server, preferred, content, source)}
	}
	return edit.Reference{Env: s.variables.assign(s.server, preferred, content, source)}
}

// replacementInText is replacement for a secret that is part of a text.
func (s *scrubber) replacementInText(preferred, secret, what string) string {
	reference := s.replacement(preferred, secret, what)
	if reference.Secret != "" {
		return "${secret:" + reference.Secret + "}"
	}
	return "${" + reference.Env + "}"
}

func (s *scrubber) values(key string, values map[string]any) map[string]any {
	scrubbed := maps.Clone(values)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if text, ok := values[name].(string); ok {
			s.key = key + "." + name
			scrubbed[name] = s.value(name, text)
		}
	}
	return scrubbed
}

// value returns the string or edit.Reference that stands in our file for one variable, header or OAuth setting.
func (s *scrubber) value(name, written string) any {
	text := s.convertReferences(written)
	switch {
	case text == "" || hasReference(text):
		return s.replaceSecrets(text)
	case isSetting(text) && config.IsCredentialName(name):
		return edit.Reference{Value: strings.ReplaceAll(text, "$${", "${")}
	case isSetting(text) || !isSecretName(name) && s.findSecret(text) == nil:
		return text
	case strings.HasPrefix(s.key, "env."):
		return s.replacement(s.qualify(name), text, "the value")
	}
	scheme, secret := config.CutScheme(text)
	what := "the value"
	if scheme != "" {
		what = fmt.Sprintf("what follows %q", scheme)
	}
	if strings.EqualFold(name, "Authorization") {
		name = "token"
	}
	reference := s.replacement(s.server+"_"+strings.TrimPrefix(name, "X-"), secret, what)
	reference.Prefix = scheme
	return reference
}

func (s *scrubber) args() (args []string) {
	s.key = "args"
	flag := ""
	for _, written := range s.entry.Args {
		arg := s.convertReferences(written)
		followsFlag := strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && !strings.HasPrefix(flag, "--no-") && isSecretName(flag)
		if followsFlag && arg != "" && !strings.HasPrefix(arg, "--") && !bracedText().MatchString(arg) && !isSetting(arg) {
			arg = s.replacementInText(s.server+"_"+flag, arg, "the argument after "+flag)
		}
		args, flag = append(args, s.replaceSecrets(arg)), written
	}
	return args
}

func (s *scrubber) url() string {
	s.key = "url"
	address := s.convertReferences(s.entry.URL)
	// A reference in an address is percent-encoded when it is filled in, which would encode such a secret twice.
	if s.findSecret(address) != nil && strings.ContainsAny(address, "%+") && !hasReference(address) {
		return s.replacementInText(s.server+"_url", address, "the whole address")
	}
	return s.replaceSecrets(address)
}

// replaceSecrets replaces the secrets that are evident inside a longer text.
func (s *scrubber) replaceSecrets(text string) string {
	for found := s.findSecret(text); found != nil; found = s.findSecret(text) {
		what := "the password or token"
		if found.name != "" {
			what = fmt.Sprintf("the value of %.80s", found.name)
		}
		text = text[:found.from] + s.replacementInText(s.server+"_"+cmp.Or(found.name, "secret"), text[found.from:found.to], what) + text[found.to:]
	}
	return text
}

// A secretSpan is where a secret stands in a text, with the name that the text gives to it, if any.
type secretSpan struct {
	from, to int
	name     string
}

// findSecret returns a secret that is written out in text, or nil.
func (s *scrubber) findSecret(text string) *secretSpan {
	references := bracedText().FindAllStringIndex(text, -1)
	for _, compiled := range secretPatterns {
		pattern := compiled()
		group := 2 * pattern.SubexpIndex("secret")
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			found := &secretSpan{match[group], match[group+1], string(pattern.ExpandString(nil, "$name", text, match))}
			if s.isShellCode() && strings.ContainsAny(text[found.from:found.from+1], "$`") { // the shell fills it in
				continue
			} else if whole := commandOutput().FindString(text[found.from:]); whole != "" {
				found.to = found.from + len(whole)
			}
			overlaps := func(span []int) bool { return span[0] < found.to && found.from < span[1] }
			afterDollar := strings.HasSuffix(text[:found.from], "$") // a reference there would read as $${
			if !slices.ContainsFunc(references, overlaps) && !afterDollar && !isSetting(text[found.from:found.to]) {
				return found
			}
		}
	}
	return nil
}

func hasReference(text string) bool {
	return strings.Contains(strings.ReplaceAll(text, "$${", ""), "${")
}

// qualify puts the server's name before a name that any server might use.
func (s *scrubber) qualify(name string) string {
	if slices.Contains([]string{"KEY", "TOKEN", "SECRET", "PASSWORD", "API_KEY", "API_TOKEN", "ACCESS_TOKEN", "AUTH_TOKEN"}, config.VariableName(name)) {
		return s.server + "_" + name
	}
	return name
}

// locate tells the user where in the source to find a secret.
func (s *scrubber) locate(what string) string {
	return fmt.Sprintf("%s at %s in %s", what, strings.TrimPrefix(s.node.Path()+"."+s.key, "."), s.label())
}
