// Package caller says who asks, and within what limits.
package caller

import (
	"os"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/event"
)

// A Kind is the way by which a caller comes in.
type Kind string

// The kinds.
const (
	Workspace Kind = "workspace" // a model, through Queqiao
	Serve     Kind = "serve"     // a model, through the command serve
	Owner     Kind = "owner"     // a person, through a command
)

// A Caller is who asks. The zero value is nobody, and sees nothing.
type Caller struct {
	Kind Kind `json:"kind"`
	// WorkspaceID is required for the kind Workspace. The other kinds may give one, to see only what that Workspace sees.
	WorkspaceID string `json:"workspaceId,omitempty"`
	// Root is the folder that ${workspaceFolder} stands for. It is empty if the host does not tell.
	Root string `json:"root,omitempty"`
	// Host delivers the answers to a model.
	Host Host `json:"host,omitempty"`
	// Timeout, unless zero, bounds a whole operation, and replaces the servers' own limits of time.
	Timeout time.Duration `json:"timeout,omitempty"`
	// OnProgress may be nil, and must not block.
	OnProgress func(event.Progress) `json:"-"`
}

// Local returns a caller who is this process's user, and whose root is the current folder.
func Local(kind Kind) Caller {
	folder, _ := os.Getwd() // without it, only a server that needs a root fails
	return Caller{Kind: kind, Root: folder}
}

// IsModel reports whether a model reads the answers, so that they are bounded in time and size.
func (c Caller) IsModel() bool { return c.Kind != Owner }

// IsRestricted reports whether the rules for models apply. They also apply to a command that acts as a Workspace.
func (c Caller) IsRestricted() bool { return c.IsModel() || c.WorkspaceID != "" }

// Workspace returns on whose behalf the caller uses servers.
func (c Caller) Workspace() mcpclient.Workspace {
	return mcpclient.Workspace{ID: c.WorkspaceID, Root: c.Root}
}

// A Host is what delivers an answer to a model.
type Host int

// The hosts.
const (
	TextHost   Host = iota // an older Queqiao, which shows every answer as indented JSON
	NativeHost             // a newer Queqiao, which delivers a valid tool result as its own blocks
	MCPHost                // a client of serve
)

// An Identity says to whom work, results, history and saved scripts belong, within one config file.
type Identity struct {
	// Name is "workspace ID", "serve" or "owner".
	Name string `json:"owner"`
	// Root is the Workspace's folder, if its host has told it. Queqiao gives a removed Workspace's id to the next one.
	Root string `json:"root,omitempty"`
}

// Identity returns whose things the caller sees.
func (c Caller) Identity() Identity {
	switch {
	case c.Kind == Serve:
		return Identity{Name: "serve"}
	case c.Kind == Workspace:
		return Identity{Name: "workspace " + c.WorkspaceID, Root: c.Root}
	case c.WorkspaceID != "": // a command's current folder need not be the Workspace's
		return Identity{Name: "workspace " + c.WorkspaceID}
	}
	return Identity{Name: "owner"}
}

// Owns reports whether something that was stored for another identity belongs to this one.
func (i Identity) Owns(stored Identity) bool {
	return i.Name == stored.Name && (i.Root == "" || stored.Root == "" || i.Root == stored.Root)
}
