package ops

import (
	"cmp"
	"context"

	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/saved"
	"queqiao-mcp/ops/internal/script"
)

// This file offers saved scripts as the tools of one more server. Calling one is a run of its code by the caller, so it
// has no rights of its own.

const savedServer = "saved"

// hasOwnSavedServer reports whether a configured server takes the name from the saved scripts.
func (s scope) hasOwnSavedServer() bool {
	server := s.view.Server(savedServer)
	return server != nil && s.sees(server)
}

// savedScripts returns those that the principal sees, the broken ones included.
func (s scope) savedScripts() saved.Scripts {
	if s.hasOwnSavedServer() {
		return nil
	}
	return s.service.saved.Visible(s.principal.identity())
}

// savedScriptsOn returns the saved scripts if server names them. Without any, there is no such server.
func (r *activeRequest) savedScriptsOn(server string) saved.Scripts {
	if server != savedServer {
		return nil
	}
	return r.scope().savedScripts()
}

// savedTools returns the scripts that can be used, as a server lists its tools.
func savedTools(scripts saved.Scripts) (tools []mcpclient.Item) {
	for _, one := range scripts {
		if one.Err == nil {
			tools = append(tools, mcpclient.Item{Key: one.Name, Definition: one.Definition})
		}
	}
	return tools
}

// findSaved returns a saved script and its code.
func findSaved(scripts saved.Scripts, name string) (found *saved.Script, code string, err error) {
	found = scripts.Find(name)
	if found == nil {
		return nil, "", fault.New(fault.ToolNotFound, `there is no saved script %.100q.%s The operation "search" with only "server" lists them.`, name, didYouMean(name, keys(savedTools(scripts))))
	}
	code, err = found.Code()
	return found, code, err
}

func describeSaved(scripts saved.Scripts, name string) (answer DescribeAnswer, err error) {
	if name == "" {
		tools := savedTools(scripts)
		answer.Server = &ServerDescription{Server: savedServer, Description: savedPurpose(tools), Tools: len(tools)}
		return answer, nil
	}
	found, code, err := findSaved(scripts, name)
	if err != nil {
		return answer, err
	}
	definition, err := sjson.SetRawBytes(prepend("server", savedServer, found.Definition), "code", []byte(jsonenc.Quote(code)))
	return DescribeAnswer{Tool: definition}, err
}

func savedPurpose(tools []mcpclient.Item) string {
	return purpose(mcpclient.Info{Title: "Scripts that were saved"}, tools)
}

// A SavedScript is a script's file, as the owner is shown it.
type SavedScript struct {
	Name        string `json:"name"`
	Owner       string `json:"owner"` // "owner", "serve" or "workspace ID"
	Description string `json:"description"`
	Path        string `json:"path"`
	Error       string `json:"error,omitempty"`
}

// SavedScripts returns the scripts of the owner, of serve and of every Workspace. With check it also parses their code,
// and runs none of it. It is for the owner.
func (s *Service) SavedScripts(ctx context.Context, check bool) []SavedScript {
	all := []SavedScript{}
	for _, one := range s.saved.All() {
		listed := SavedScript{Name: one.Name, Owner: one.SavedBy, Description: one.Description, Path: one.Path}
		switch {
		case one.Err != nil:
			listed.Error = one.Err.Error() + "."
		case check:
			code, err := one.Code()
			if err := cmp.Or(err, script.Check(ctx, code)); err != nil {
				listed.Error = fault.From(err).Message
			}
		}
		all = append(all, listed)
	}
	return all
}
