package importer

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

// A namespace chooses names for variables, or for stored secrets. Two different values never get the same name.
type namespace struct {
	list []Variable
	// contents maps each name in use, in upper case as Windows sees it, to what it stands for ("" if we cannot know).
	contents map[string]string
	// current returns what a name holds now, or "".
	current func(name string) string
}

// namespaces are the places in which a value can be kept out of our file.
type namespaces struct {
	variables, stored namespace
	usesStore         bool
}

// unknownContent starts the text that stands in contents for a value which we cannot read. No real value holds a NUL.
const unknownContent = "\x00"

// placeholderContent, with a server's name, stands for a secret for which the source has only a placeholder.
const placeholderContent = unknownContent + "placeholder of "

var anyReference = lazy.Regexp(`\$\{(?:env:)?(\w+)(\}|:-)|"env"\s*:\s*"(\w+)"(,"optional":true)?`)

// referenced returns the variables that JSON text refers to, and whether each must be set.
func referenced(text string) map[string]bool {
	required := map[string]bool{}
	for _, match := range anyReference().FindAllStringSubmatch(strings.ReplaceAll(text, "$${", ""), -1) {
		name := match[1] + match[3]
		required[name] = required[name] || match[2] != ":-" && match[4] == ""
	}
	return required
}

func asJSON(value any) string {
	text, _ := jsonenc.Marshal(value) // entries hold only strings, numbers and lists of them
	return string(text)
}

var secretReference = lazy.Regexp(`\$\{secret:([^}]+)\}|"secret"\s*:\s*"([^"]+)"`)

// referencedSecrets returns the stored secrets that JSON text refers to.
func referencedSecrets(text string) (names []string) {
	for _, match := range secretReference().FindAllStringSubmatch(strings.ReplaceAll(text, "$${", ""), -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

// newNamespaces reserves the names that our file or the candidates refer to already.
func newNamespaces(configText string, found []*candidate, store state.Dir) namespaces {
	readStore := func(name string) string {
		content, err := secrets.Get(store, name)
		if err != nil && !errors.Is(err, secrets.ErrNotStored) {
			return unknownContent // so that a secret which cannot be read is not overwritten
		}
		return content
	}
	names := namespaces{
		variables: namespace{contents: map[string]string{}, current: os.Getenv},
		stored:    namespace{contents: map[string]string{}, current: readStore},
		usesStore: store != "",
	}
	texts := []string{configText}
	for _, c := range found {
		texts = append(texts, asJSON(c.entry))
	}
	for _, text := range texts {
		for name := range referenced(text) {
			names.variables.contents[strings.ToUpper(name)] = ""
		}
		for _, name := range referencedSecrets(text) {
			names.stored.contents[name] = ""
		}
	}
	return names
}

func (n namespaces) clone() namespaces {
	for _, v := range []*namespace{&n.variables, &n.stored} {
		v.list, v.contents = slices.Clone(v.list), maps.Clone(v.contents)
	}
	return n
}

// assign returns a name for content: the preferred name if that is free, or else one with the server's name in it.
func (v *namespace) assign(server, preferred, content, source string) string {
	name := config.VariableName(preferred)
	for i := 1; !v.canHold(name, content); i++ {
		name = config.VariableName(server, strings.TrimPrefix(config.VariableName(preferred), config.VariableName(server)+"_"))
		if i > 1 {
			name = fmt.Sprintf("%s_%d", name, i)
		}
	}
	v.contents[name] = content
	v.report(name, server, source)
	return name
}

func (v *namespace) canHold(name, content string) bool {
	if current := v.current(name); current != "" {
		return current == content
	}
	held, taken := v.contents[name]
	return !taken || held == content
}

// report lists a variable as one that the user must set for a server.
func (v *namespace) report(name, server, source string) {
	i := slices.IndexFunc(v.list, func(listed Variable) bool { return listed.Name == name })
	if i < 0 {
		v.list = append(v.list, Variable{
			Name: name, Servers: []string{server}, Source: source, IsSet: v.current(name) != "",
			IsPlaceholder: v.contents[name] == placeholderContent+server,
		})
	} else if !slices.Contains(v.list[i].Servers, server) {
		v.list[i].Servers = append(slices.Clone(v.list[i].Servers), server)
	}
}
