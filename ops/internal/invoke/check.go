package invoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/approval"
	"queqiao-mcp/ops/internal/files"
	"queqiao-mcp/ops/internal/policy"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/scope"
	"queqiao-mcp/ops/internal/signature"
)

// errNeedsApproval stops a call that was checked, and then had to wait. If nothing of it has left, it is held.
var errNeedsApproval = fault.New(fault.NotApproved, "the call needs an approval that it does not have, since the config or the tool has changed.")

// An Outlook is what a check foresees of a call.
type Outlook struct {
	IsWrite bool
	// IsHeld says that the call needs an approval, and lacks it.
	IsHeld bool
}

// A checkedCall is what one scope and one list of tools say of a call that they do not refuse.
type checkedCall struct {
	Outlook
	scope          scope.Scope
	server         *mcpclient.Server
	prepared       mcpclient.Prepared
	checkedAt      time.Time
	needsFreshList bool
	definition     []byte // nil if the server could not be listed
	effect         policy.Effect
	files          []files.File // that the call names
	planned        approval.Call
	approvedBy     approval.By
	note           string // on a key that the tool does not have
}

// isFresh reports whether the check still holds. A call that has waited since is judged again.
func (c checkedCall) isFresh() bool { return time.Since(c.checkedAt) < 10*time.Millisecond }

// check waits for the call's server and its tools, and then judges the call by the config as it is after that wait.
// Only a check for sending lists the tools again where the rules ask for a fresh list.
func (w *Work) check(ctx context.Context, call *Call, forSending bool) (checkedCall, error) {
	if last := call.checked; !last.IsWrite && last.planned.Reason == "" && !last.needsFreshList && last.isFresh() {
		return last, nil // a script's read that did not have to wait after its preview
	}
	before := w.start
	if w.Job.IsScript || call.approval != nil { // the start may be long ago
		before = before.Latest()
	}
	server, err := before.FindForTool(call.Server, call.Tool)
	if err != nil {
		return checkedCall{}, err
	}
	options := w.options(server)
	options.NeedsToolList = forSending && before.Rules(server).NeedsFreshList()
	prepared, err := server.Prepare(ctx, options, call.Tool)
	if errors.Is(err, mcpclient.ErrNoSuchTool) {
		return checkedCall{}, before.Latest().ToolNotFound(server, call.Tool)
	} else if err != nil {
		return checkedCall{}, err
	}
	checked, err := w.judge(before.Latest(), server, prepared.Tools, call)
	if err != nil {
		return checkedCall{}, err
	}
	checked.prepared = prepared
	call.checked = checked
	return checked, nil
}

// judge is the one place that decides whether a call is refused, held or may be sent. tools is nil if the server could
// not be listed.
func (w *Work) judge(now scope.Scope, server *mcpclient.Server, tools *catalog.Catalog, call *Call) (c checkedCall, err error) {
	c.scope, c.server, c.checkedAt = now, server, time.Now()
	if _, err := now.FindForTool(call.Server, call.Tool); err != nil {
		return c, err
	}
	if c.definition, err = now.Definition(server, tools, call.Tool); err != nil {
		return c, err
	}
	rules := now.Rules(server)
	c.needsFreshList = rules.NeedsFreshList()
	arguments := signature.Unquoted(c.definition, call.Arguments)
	c.effect = policy.EffectOf(rules.Entry, call.Tool, c.definition, arguments)
	c.IsWrite = c.effect.IsWrite
	if c.note, err = checkKeys(call.Tool, c.definition, arguments); err != nil {
		return c, err
	}
	if bases, isLocal := server.PathBases(); isLocal && (c.IsWrite || rules.Restricted) {
		c.files = files.Named(arguments, bases)
		for i := range c.files {
			c.files[i].Stays = !c.effect.TakesFolders
		}
	}
	if rules.Restricted {
		if err := w.invoker.Guard.Check(c.files, c.IsWrite, w.isOwnFile); err != nil {
			return c, err
		}
	}
	if c.IsWrite {
		if err := w.checkUndamaged(call.Arguments); err != nil {
			return c, err
		}
	}
	if reason := rules.HoldReason(tools, call.Tool, arguments, c.effect); reason != "" {
		c.planned = approval.Call{Server: call.Server, Tool: call.Tool, Arguments: call.Arguments, Reason: reason, Launch: rules.Entry.LaunchKey()}
		c.approvedBy = w.approver.Allows(now.View, c.planned, call.approval)
		c.IsHeld = c.approvedBy == ""
	}
	return c, nil
}

// checkReach keeps our files from a resource's URI and a prompt's arguments, as judge does for a tool's.
func (w *Work) checkReach(server *mcpclient.Server, value any) error {
	bases, isLocal := server.PathBases()
	if !isLocal || !w.start.Caller.IsRestricted() {
		return nil
	}
	arguments, _ := json.Marshal(value) // it is only text
	return w.invoker.Guard.Check(files.Named(arguments, bases), false, w.isOwnFile)
}

// checkKeys refuses a near miss of one of the tool's keys, and returns a note on any other key that the tool lacks.
func checkKeys(tool string, definition, arguments []byte) (note string, err error) {
	switch stray := signature.FindStrayKey(definition, arguments); {
	case stray == nil:
		return "", nil
	case stray.Meant != "":
		return "", advice.Invalid("the tool %.100q has no key %.100q, and would ignore it. Write %.100q if you meant that, or else leave it out. Nothing was sent.", tool, stray.Key, stray.Meant)
	default:
		return fmt.Sprintf("The tool %.100q has no key %.100q, and may have ignored it. Its keys there are %.500s.", tool, stray.Key, advice.List(stray.Known)), nil
	}
}

// checkUndamaged refuses to write back a text that a model got from us with a part left out.
func (w *Work) checkUndamaged(text []byte) error {
	if !w.start.Caller.IsRestricted() {
		return nil
	}
	if results.HasCutNotice(text) {
		return advice.Invalid("this text has the notice of a cut answer, so writing it would lose the rest. Nothing was written. " +
			"Read and write the whole text in a script, or use a tool that edits a part.")
	}
	if name, found := w.invoker.Pool.Redactor().FindMark(text); found {
		return advice.Invalid("this text has [redacted %s] in place of a secret, so writing it would destroy that. Nothing was written. "+
			"Use a tool that edits a part, from a script if need be, and leave that line out.", name)
	}
	return nil
}

// isOwnFile reports whether a path in our folders is the caller's own media or output. An outputFolder that lies
// elsewhere opens nothing, even if the config is in it.
func (w *Work) isOwnFile(path string) bool {
	who := w.start.Caller
	if w.invoker.Results.OwnsFile(who.Identity(), path) {
		return true
	}
	output, _ := w.start.Config.OutputFolderFor(who.WorkspaceID, who.Root) // without one there is no output
	if output == "" {
		return false
	}
	output = files.Resolve(output).Target
	return files.Within(files.Resolve(w.invoker.State.Path("output")).Target, output) && files.Within(output, path)
}
