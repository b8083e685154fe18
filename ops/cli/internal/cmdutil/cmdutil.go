// Package cmdutil has what every group of commands shares.
package cmdutil

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/live"
)

// Program is the executable's name.
const Program = "queqiao-mcp"

// An Env is what the app offers to commands. It is filled in just before a command's Action runs, which passes on only
// the parts that the command needs.
type Env struct {
	UI *UI
	// PackageJSON is the npm package's description, the one source of the version and of the capability's manifest.
	PackageJSON []byte
	Version     string
	// Timeout is zero without --timeout.
	Timeout time.Duration
	// OperandsBeforeLastFlag counts the operands that were typed before the line's last flag.
	OperandsBeforeLastFlag int

	State     state.Dir
	Service   *ops.Service
	Admin     *admin.Admin
	Instances live.Registry
}

// Caller returns the person at the terminal, who acts as a Workspace unless workspaceID is empty.
func (e *Env) Caller(workspaceID string) ops.Caller {
	who := caller.Local(caller.Owner)
	who.WorkspaceID, who.Timeout = workspaceID, e.Timeout
	return who
}

// An ExitStatus is an error that ends a command that has already said what went wrong.
type ExitStatus int

// The exit statuses.
const (
	ExitDone ExitStatus = iota
	ExitFailed
	ExitUsage
	ExitToolError
)

func (e ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// A UsageError is a mistake in the command line itself.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// UsageErrorf formats a UsageError.
func UsageErrorf(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

// Switch returns a flag that takes no value.
func Switch(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage}
}
