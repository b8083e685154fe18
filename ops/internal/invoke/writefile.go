package invoke

import (
	"context"
	"encoding/json"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/output"
)

// WriteFile makes a new file in the caller's output folder, and returns its path.
func (w *Work) WriteFile(name string, content []byte) (path string, err error) {
	began, now := time.Now(), w.start.Latest()
	call := &Call{Tool: "writeFile", Arguments: json.RawMessage(`{"name":` + jsonenc.Quote(name) + `}`)}
	defer func() { w.record(call, began, jobs.Result{Raw: content}, err) }()
	folder, err := now.Config.OutputFolderFor(now.Caller.WorkspaceID, now.Caller.Root)
	switch {
	case now.ConfigError != nil: // the file may turn writeFile off, or name another folder
		return "", now.ConfigError
	case err != nil:
		return "", err
	case folder == "":
		return "", fault.New(fault.ConfigInvalid, `the owner has set "outputFolder": false, so nothing was written. Use a server's tool that writes files.`)
	}
	if err := w.checkUndamaged(content); err != nil {
		return "", err
	}
	write := w.journalWrite(context.Background(), now, call, false, nil)
	if path, err = output.Write(folder, now.Caller.Root, name, content); err == nil {
		write.Created(path)
	}
	write.After(false, err)
	return path, err
}
