// Package admin is what only the owner's commands can do: no operation leads here.
package admin

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/activity"
	"queqiao-mcp/ops/internal/authenticator"
	"queqiao-mcp/ops/internal/pins"
)

// An Admin works on one Service.
type Admin struct {
	*ops.Service
	configPath string
	state      state.Dir
	closing    sync.Once
}

// New takes the options with which service was made.
func New(service *ops.Service, options ops.Options) *Admin {
	return &Admin{Service: service, configPath: options.ConfigPath, state: options.State}
}

// Close closes the service, unless it has done so.
func (a *Admin) Close() { a.closing.Do(a.Service.Close) }

// What the owner is shown.
type (
	Plan        = ops.Plan
	Verdict     = ops.Verdict
	Work        = ops.Work
	ServerState = ops.ServerState
	SavedScript = ops.SavedScript
	PinReview   = ops.PinReview
	PinChange   = pins.Change

	ActivityEntry  = activity.Entry
	ActivityFilter = activity.Filter
)

func (a *Admin) command(args ...string) string { return hint.Command(a.configPath, args...) }

// NoServers says that a config is empty, and what to do about it.
func NoServers(configPath string) string {
	return "There are no servers in " + configPath + ". See how to add one: " + hint.Command(configPath, "add", "--help")
}

// ServerNames returns the name of every entry.
func (a *Admin) ServerNames() (names []string) {
	current, _ := a.Config()
	for _, server := range current.Servers {
		names = append(names, server.Name)
	}
	return names
}

// SavedScripts returns the scripts of the owner, of serve and of every Workspace.
func (a *Admin) SavedScripts() []SavedScript {
	return a.Service.SavedScripts(context.Background(), false)
}

// CountHeldWork returns how many pieces of work wait for approval, in any process.
func (a *Admin) CountHeldWork() (count int) {
	for _, work := range a.AllWork() {
		if work.Status == ops.StatusApprovalRequired {
			count++
		}
	}
	return count
}

// Activity returns a reader of the record.
func (a *Admin) Activity(filter ActivityFilter) *activity.Reader {
	return activity.NewReader(a.state, filter)
}

// ServerLog returns a reader of what a server has printed, under any process.
func (a *Admin) ServerLog(server string) *activity.Tail {
	older, current := mcpclient.LogFiles(a.state, server)
	return &activity.Tail{Older: older, Current: current}
}

// Authenticator returns the stored key of the owner's app, which need not be enrolled.
func (a *Admin) Authenticator() authenticator.Authenticator { return authenticator.In(a.state) }

// NewEnrolment makes a key for the owner's app, unless one is enrolled.
func (a *Admin) NewEnrolment() (*authenticator.Enrolment, error) {
	if err := a.Authenticator().Check(); !errors.Is(err, authenticator.ErrNotEnrolled) {
		return nil, fault.New(fault.InvalidRequest, "%v. To replace it, first run: %s", cmp.Or(err, authenticator.ErrEnrolled), a.command("authenticator", "--remove"))
	}
	machine, _ := os.Hostname()
	return authenticator.NewEnrolment(cmp.Or(machine, "this machine"))
}

// SavePin records exactly what was reviewed, whatever the server offers by now.
func (a *Admin) SavePin(review *PinReview) error { return a.Approve(review) }

// RemovePin forgets what was approved of a server.
func (a *Admin) RemovePin(server string) error { return a.ForgetApproval(server) }
