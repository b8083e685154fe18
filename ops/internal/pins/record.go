// Package pins remembers what the owner approved of a server: its tools' definitions, and what it says of itself.
package pins

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/jsonenc"
)

const formatVersion = 1

// A Record is one approval. Its JSON is in canonical form, and it never changes. The zero value approves nothing.
type Record struct {
	Version int `json:"version"`
	// Server is the server's name, title, instructions and capabilities. Its version is left out, since an upgrade
	// that changes nothing else needs no approval.
	Server json.RawMessage            `json:"server"`
	Tools  map[string]json.RawMessage `json:"tools"`

	id string
}

// ID differs between loaded records whose files differ. It is empty for a nil record and for one that is lost.
func (r *Record) ID() string {
	if r == nil {
		return ""
	}
	return r.id
}

// NewRecord approves these tools of a server.
func NewRecord(info catalog.Info, tools []catalog.Item) *Record {
	record := &Record{Version: formatVersion, Server: canonicalInfo(info), Tools: map[string]json.RawMessage{}}
	for _, tool := range tools {
		record.Tools[tool.Key] = canonicalTool(tool.Definition)
	}
	return record
}

// ApprovesTool reports whether a definition is the approved one, whatever the order of its keys and its sets.
func (r *Record) ApprovesTool(name string, definition []byte) bool {
	approved, known := r.Tools[name]
	return known && slices.Equal(approved, canonicalTool(definition))
}

// ApprovesInfo reports whether the server says of itself what it said when it was approved.
func (r *Record) ApprovesInfo(info catalog.Info) bool {
	return slices.Equal(r.Server, canonicalInfo(info))
}

func canonicalInfo(info catalog.Info) json.RawMessage {
	encoded, _ := jsonenc.Marshal(struct { // the capabilities were parsed once already
		Name         string          `json:"name,omitempty"`
		Title        string          `json:"title,omitempty"`
		Instructions string          `json:"instructions,omitempty"`
		Capabilities json.RawMessage `json:"capabilities,omitempty"`
	}{info.Name, info.Title, info.Instructions, info.Capabilities})
	return canonical(nil, gjson.ParseBytes(encoded), plainData)
}
