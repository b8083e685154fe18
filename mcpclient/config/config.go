// Package config reads the config file, follows its edits, and resolves the references in it when a server is
// launched.
//
// Parse turns the text into a Config with a Server for each entry. A Server keeps its command, address and variables
// as a recipe, in which references to variables and files are still open. Resolve fills them in and gives a Launch.
// A Source parses the file again whenever it has changed.
package config

import (
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
)

const (
	// Version is the newest format of the file, and the one that we write.
	Version = 1
	// MaxFileBytes bounds the config file, and each secret file that it names.
	MaxFileBytes = 1 << 20
)

// A Transport is the way in which a server is reached.
type Transport string

// The transports.
const (
	Stdio          Transport = "stdio"
	StreamableHTTP Transport = "streamable-http"
	SSE            Transport = "sse"
)

// A Config is one reading of the file. It never changes.
type Config struct {
	Path     string
	Servers  []*Server // sorted by name
	Warnings []string

	Client          Client
	SaveScripts     bool // a model may save scripts
	ActivityDetails bool // the activity also records arguments, errors and scripts
	History         bool // writes are journalled, and the files that they name are copied for undo

	outputFolder *value // nil for the default
	outputIsOff  bool
	focus        *focus // set by CheckKey alone
}

// newConfig returns what holds while the file at path is missing or empty.
func newConfig(path string) *Config {
	return &Config{Path: path, Client: defaultClient, SaveScripts: true, History: true}
}

// Server returns the server with this name, or nil.
func (c *Config) Server(name string) *Server {
	i, found := slices.BinarySearchFunc(c.Servers, name, func(s *Server, name string) int {
		return strings.Compare(s.Name, name)
	})
	if !found {
		return nil
	}
	return c.Servers[i]
}

// A Server is one entry of the file.
type Server struct {
	Name, Description string
	// Err is the entry's first mistake. Such a server cannot be resolved, and allows no tool.
	Err *fault.Error

	Transport      Transport
	Enabled        bool
	Timeout        time.Duration // for a start, and then for an answer or progress
	IdleTimeout    time.Duration // 0 for none
	MaxResultBytes int           // 0 if the entry has none, and the client's limit holds
	Media          string        // auto, inline or file

	SetsTimeout bool // the entry has timeoutMs, which then also holds for a model

	Confirm Confirm
	// ConfirmByChat lets a model's answer approve a call, besides the owner's command or code. It is the default only
	// while the entry has no confirm.
	ConfirmByChat bool

	// Elicitation lets the server ask the user questions.
	Elicitation bool
	// PerWorkspace gives each Workspace its own process or connection. ${workspaceFolder} implies it.
	PerWorkspace bool
	// Pinned limits every caller to the definitions that the owner approved.
	Pinned bool

	// For include and workspaces, nil allows all and empty allows none.
	include, exclude Globs
	workspaces       []string

	readOnlyForAll bool
	readOnlyFor    []string // Workspace ids, in lower case
	readOnlyTools  Globs

	recipe    recipe
	launchKey string
}

// Confirm says which of a model's calls wait for approval.
type Confirm struct {
	Deletes bool  // false only with "confirm": false
	Writes  bool  // every call of a tool that is not read-only
	IsSet   bool  // the entry has the key
	Names   Globs // every call of these tools, even if they are read-only
}

// AllowsTool reports whether includeTools and excludeTools let a tool be seen and called.
func (s *Server) AllowsTool(name string) bool {
	included := s.include == nil || s.include.Match(name)
	return s.Err == nil && included && !s.exclude.Match(name)
}

// IsReadOnlyFor reports whether a caller may use only the tools that change nothing. The owner's id is "": readOnly
// applies to the owner when it is true, and never when it is a list.
func (s *Server) IsReadOnlyFor(workspaceID string) bool {
	return s.readOnlyForAll || slices.Contains(s.readOnlyFor, strings.ToLower(workspaceID))
}

// HasReadOnly reports whether readOnly applies to any caller.
func (s *Server) HasReadOnly() bool { return s.readOnlyForAll || len(s.readOnlyFor) > 0 }

// LimitsTools reports whether includeTools or excludeTools can hide a tool.
func (s *Server) LimitsTools() bool { return s.include != nil || len(s.exclude) > 0 }

// IsReadOnlyTool reports whether readOnlyTools vouches for a tool.
func (s *Server) IsReadOnlyTool(name string) bool { return s.readOnlyTools.Match(name) }

// AllowsWorkspace reports whether a Workspace may see and use the server.
func (s *Server) AllowsWorkspace(id string) bool {
	return s.workspaces == nil || slices.Contains(s.workspaces, id)
}

// LaunchKey returns a digest of all that the entry says about its launch, before references are resolved. An edit that
// changes it needs a restart of the server.
func (s *Server) LaunchKey() string { return s.launchKey }
