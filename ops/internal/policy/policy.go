// Package policy decides which of a server's tools a caller sees, which calls are writes or deletes, and which are held
// for approval. Its functions are pure: they read one entry of one config snapshot, and what the server has listed.
package policy

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/pins"
)

// Rules are those of one entry for one caller.
type Rules struct {
	Entry *config.Server
	// ReadOnly says that the key readOnly applies to the caller.
	ReadOnly bool
	// Restricted says that the rules for models apply.
	Restricted bool
	// Pin is what the owner has reviewed. It is nil unless the entry is pinned.
	Pin *pins.Record
}

// For returns an entry's rules for a caller. pin is nil unless the entry is pinned.
func For(entry *config.Server, who caller.Caller, pin *pins.Record) Rules {
	return Rules{Entry: entry, ReadOnly: entry.IsReadOnlyFor(who.WorkspaceID), Restricted: who.IsRestricted(), Pin: pin}
}

// SeesServer reports whether the key workspaces lets a caller see and use a server.
func SeesServer(entry *config.Server, who caller.Caller) bool {
	if who.WorkspaceID == "" {
		return who.Kind == caller.Owner || who.Kind == caller.Serve
	}
	return entry.AllowsWorkspace(who.WorkspaceID)
}

// Access is what the rules say of one tool.
type Access int

// The kinds of access.
const (
	Allowed Access = iota
	Hidden         // by includeTools, excludeTools or readOnly, or because it is for the server's own app
	Changed        // it differs from the pin
)

// Access judges a tool. definition is nil if the server has not listed it.
func (r Rules) Access(name string, definition []byte) Access {
	switch {
	case !r.Entry.AllowsTool(name), r.Restricted && isForAppOnly(definition), definition == nil && r.NeedsDefinitions():
		return Hidden
	case r.ReadOnly && !isDeclaredReadOnly(r.Entry, name, definition):
		return Hidden
	case r.Pin != nil && !r.Pin.ApprovesTool(name, definition):
		return Changed
	}
	return Allowed
}

// NeedsDefinitions reports whether the rules allow no tool without its definition.
func (r Rules) NeedsDefinitions() bool { return r.ReadOnly || r.Pin != nil }

// NeedsFreshList reports whether a call has to be judged by a list that is not out of date.
func (r Rules) NeedsFreshList() bool { return r.NeedsDefinitions() || r.confirmsByDefinition() }

// isForAppOnly reports whether a tool is meant for the buttons of a server's own user interface, and not for a model.
// MCP Apps and OpenAI's Apps SDK each have a key for that.
func isForAppOnly(definition []byte) bool {
	if !bytes.Contains(definition, []byte(`visibility"`)) { // which spares most tools the parsing
		return false
	}
	meta := gjson.GetBytes(definition, "_meta")
	if audience := meta.Get("ui.visibility"); audience.IsArray() {
		return !slices.ContainsFunc(audience.Array(), func(who gjson.Result) bool { return who.Str == "model" })
	}
	return meta.Get("openai/visibility").Str == "private"
}

// Tools returns the allowed tools of a catalogue, which may be nil. If all are allowed, that is the catalogue's own slice.
func (r Rules) Tools(listed *catalog.Catalog) []catalog.Item {
	if listed == nil {
		return nil
	}
	leftOut := func(tool catalog.Item) bool { return r.Access(tool.Key, tool.Definition) != Allowed }
	if !slices.ContainsFunc(listed.Items, leftOut) {
		return listed.Items
	}
	return slices.DeleteFunc(slices.Clone(listed.Items), leftOut)
}

// CountChanged returns how many tools the caller would see but for the pin. listed may be nil.
func (r Rules) CountChanged(listed *catalog.Catalog) (count int) {
	if listed == nil || r.Pin == nil {
		return 0
	}
	for _, tool := range listed.Items {
		if r.Access(tool.Key, tool.Definition) == Changed {
			count++
		}
	}
	return count
}

var plainVersion = lazy.Regexp(`^[\w.+-]{0,40}$`)

// Info returns what the caller may read of a server's words about itself, and whether they match the pin. Nothing may
// show a model catalog.Info in any other way.
func (r Rules) Info(listed *catalog.Catalog) (info catalog.Info, matchesPin bool) {
	info = listed.Info
	if r.Pin == nil {
		return info, true
	}
	if !plainVersion().MatchString(info.Version) { // the pin does not cover it, so it must not be a place for prose
		info.Version = ""
	}
	if r.Pin.ApprovesInfo(info) {
		return info, true
	}
	return catalog.Info{Version: info.Version, ProtocolVersion: info.ProtocolVersion}, false
}

// HoldReason says in a few words why a call needs approval, or returns "" if it does not. tools is the server's list, or
// nil if that could not be read. Without arguments it tells whether every call of the tool is held.
func (r Rules) HoldReason(tools *catalog.Catalog, name string, arguments []byte, effect Effect) string {
	confirm := r.Entry.Confirm
	switch {
	case !r.Restricted:
		return ""
	case confirm.Deletes && effect.Delete != "":
		return effect.Delete
	case confirm.Deletes && effect.IsWrite && hasReplacementCharacter(arguments):
		return "it writes garbled text (U+FFFD)"
	case !r.confirmsByDefinition():
		return ""
	case confirm.Names.Match(name):
		return `"confirm" names it`
	case tools == nil || tools.Tool(name) == nil: // the server may take the name for that of a tool which is held
		return "the server has not listed it"
	case confirm.Writes && !isDeclaredReadOnly(r.Entry, name, tools.Tool(name)):
		return `"confirm" holds every write`
	case !effect.IsWrite:
		return ""
	}
	if unmatched := confirm.Names.Unmatched(Names(tools.Items)); len(unmatched) > 0 {
		return fmt.Sprintf(`"confirm" names %.60q, which no tool bears, so every write is held`, unmatched[0])
	}
	return ""
}

func (r Rules) confirmsByDefinition() bool {
	return r.Restricted && (r.Entry.Confirm.Writes || len(r.Entry.Confirm.Names) > 0)
}

// Names returns the names of tools or prompts.
func Names(items []catalog.Item) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Key
	}
	return names
}
