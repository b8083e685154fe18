package edit

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
)

// An Entry is a server as the file spells it; a zero field is left out. ${NAME} in a string is a reference, and a
// relative path starts at the config file's folder, not at the caller's.
type Entry struct {
	Description string           `json:"description,omitempty"`
	Transport   config.Transport `json:"transport,omitempty"`

	Command string         `json:"command,omitempty"`
	Args    []string       `json:"args,omitempty"`
	Cwd     string         `json:"cwd,omitempty"`
	Env     map[string]any `json:"env,omitempty"` // each a string or a Reference

	URL     string         `json:"url,omitempty"`
	Headers map[string]any `json:"headers,omitempty"` // each a string or a Reference
	OAuth   map[string]any `json:"oauth,omitempty"`

	Enabled        *bool    `json:"enabled,omitempty"`
	TimeoutMs      int      `json:"timeoutMs,omitempty"`
	IdleTimeoutMs  int      `json:"idleTimeoutMs,omitempty"`
	IncludeTools   []string `json:"includeTools,omitzero"` // empty, but not nil, allows none
	ExcludeTools   []string `json:"excludeTools,omitempty"`
	Workspaces     []string `json:"workspaces,omitzero"` // empty, but not nil, allows none
	MaxResultBytes int      `json:"maxResultBytes,omitempty"`
	Media          string   `json:"media,omitempty"`

	Elicitation   bool     `json:"elicitation,omitempty"`
	Roots         []string `json:"roots,omitempty"`
	PerWorkspace  bool     `json:"perWorkspace,omitempty"`
	ReadOnly      any      `json:"readOnly,omitempty"` // true, or a []string of Workspace ids
	ReadOnlyTools []string `json:"readOnlyTools,omitempty"`
	Confirm       any      `json:"confirm,omitempty"` // true, or a []string of globs
	ConfirmBy     string   `json:"confirmBy,omitempty"`
}

// AddConfirm makes more calls need approval: writes, and those of the tools that globs name.
// "confirm" cannot say both at once, so both together become "*".
func (e *Entry) AddConfirm(writes bool, globs ...string) {
	all, _ := e.Confirm.([]string)
	all = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all, globs))))
	writes = writes || e.Confirm == true
	switch {
	case writes && len(all) > 0, slices.Contains(all, "*"):
		e.Confirm = []string{"*"}
	case writes:
		e.Confirm = true
	case len(all) > 0:
		e.Confirm = all
	}
}

// A Reference is a value given as an object. One of Env, Secret, File and Value is set.
type Reference struct {
	Env    string `json:"env,omitempty"`
	Secret string `json:"secret,omitempty"`
	File   string `json:"file,omitempty"`
	Value  string `json:"value,omitempty"`
	Prefix string `json:"prefix,omitempty"`
	// Optional leaves the variable or header out while Env is not set.
	Optional bool `json:"optional,omitempty"`
}

// validate returns the entry as a JSON tree, or the first mistake that the config's rules find in it.
func (e Entry) validate(name string) (*jsonc.Node, error) {
	if !utf8.ValidString(fmt.Sprint(name, " ", e)) { // the encoder would silently replace the bad bytes
		return nil, fault.New(fault.InvalidRequest, "the name or entry of %q is not UTF-8 text. Type it again in a UTF-8 terminal.", name)
	}
	encoded, err := encode(e)
	if err != nil {
		return nil, err
	}
	if mistake := config.CheckEntry(name, []byte(encoded.Raw)); mistake != nil {
		return nil, mistake
	}
	return encoded, nil
}

func encode(value any) (*jsonc.Node, error) {
	encoded, err := jsonenc.Marshal(value)
	node, unreadable := jsonc.Parse(string(encoded))
	if err = cmp.Or(err, unreadable); err != nil {
		return nil, fault.New(fault.InvalidRequest, "the value cannot be written in the config: %v", err)
	}
	return node, nil
}
