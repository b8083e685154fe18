package mcpclient

import (
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/internal/catalog"
	"queqiao-mcp/mcpclient/internal/oauth"
	"queqiao-mcp/mcpclient/internal/process"
	"queqiao-mcp/mcpclient/internal/serverlog"
	"queqiao-mcp/mcpclient/internal/session"
	"queqiao-mcp/mcpclient/state"
)

// This file names what callers need from the internal packages.

type (
	// A Catalog is a server's tools and its description of itself, as one listing found them.
	Catalog = catalog.Catalog
	// Info is what a server says of itself in the handshake.
	Info = session.Info
	// An Item is one tool, resource or prompt in a server's list.
	Item = session.Item
	// Progress is a server's report on a running request.
	Progress = session.Progress
	// A Listener follows a request that has been sent.
	Listener = session.Listener
	// An Event is news of a running request.
	Event = session.Event
	// A LoginPrompt is how Login talks to the person.
	LoginPrompt = oauth.Prompt
)

// ErrNoLoginNeeded is returned by Login when the server answers without one.
var ErrNoLoginNeeded = oauth.ErrNoLoginNeeded

// ErrQuestionCompleted ends the context of Caller.Ask when the server reports that the user has been to the
// question's URL. The call then goes on as if the question had been accepted.
var ErrQuestionCompleted = session.ErrQuestionCompleted

// Init must be the first call in main. In a process that was started as a watchdog for servers, it does not return.
func Init() { process.Init() }

// LookPath returns the program that a stdio server's launch would run.
func LookPath(launch *config.Launch) (string, error) {
	return process.LookPath(process.Spec{Command: launch.Command, Dir: launch.Dir, Env: launch.Env})
}

// LogFiles returns the paths of a server's previous and current log. Either may be missing.
func LogFiles(dir state.Dir, server string) (older, current string) {
	return serverlog.Files(dir, server)
}

// ReadLog returns a server's whole log, and the keys of its entry that it has needed and not had.
func ReadLog(dir state.Dir, server string) (text []byte, neededKeys []string) {
	return serverlog.Read(dir, server)
}
