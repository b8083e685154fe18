package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/policy"
	"queqiao-mcp/ops/internal/render"
	"queqiao-mcp/ops/internal/saved"
	"queqiao-mcp/ops/internal/scope"
	"queqiao-mcp/ops/internal/script"
	"queqiao-mcp/ops/internal/signature"
)

var saveOperation = &operation{
	name:   "save",
	usage:  `save(name, description): keep the last script, to call on server "saved"`,
	fields: []*field{nameField, descriptionField, codeField, argumentsField},
	handle: saveScript,
}

var (
	nameField = &field{
		name:        "name",
		description: `For save: a short name, in any language. The script becomes a tool of the server "saved", also in later chats. Saving a name again replaces it.`,
		synonyms:    []string{"scriptname", "title"},
		source:      "It is a short name for the script, in any language.",
		target:      func(r *Request) any { return &r.Name },
	}
	descriptionField = &field{
		name:        "description",
		description: "For save: what the script does, in the user's words, by which search finds it. Without code, save keeps the last script that succeeded; arguments is an example of its input.",
		synonyms:    []string{"desc", "summary"},
		source:      "It says what the script does, so that search finds it.",
		target:      func(r *Request) any { return &r.Description },
	}
)

// beginningLength is how many characters of a saved script its answer shows.
const beginningLength = 160

// A SaveAnswer says what was saved, and how to call it.
type SaveAnswer struct {
	Server    string `json:"server"`
	Name      string `json:"name"`
	Signature string `json:"signature"`
	Begins    string `json:"begins"`
	Replaced  bool   `json:"replaced,omitempty"`
	Path      string `json:"path,omitempty"` // for a command
}

// A lastScript is the latest that a model ran with success.
type lastScript struct {
	code    string
	example json.RawMessage // of its input, without the values
}

func saveScript(ctx context.Context, s *Service, r *request) ([]byte, error) {
	now := r.scope
	switch {
	case r.caller.IsModel() && now.ConfigError != nil: // it may forbid saving
		return nil, now.ConfigError
	case r.caller.IsModel() && !now.Config.SaveScripts:
		return nil, advice.Invalid(`the owner has set "saveScripts": false, so nothing was saved. Give them the code, which they can keep with the command save.`)
	case hasOwnSavedServer(now):
		return nil, advice.Invalid("a configured server is named %q, so a saved script could not be called. Nothing was saved. The owner can rename that server.", savedServer)
	case r.Name == "":
		return nil, r.missing(nameField)
	case r.Description == "":
		return nil, r.missing(descriptionField)
	}
	code, example, err := scriptToSave(s, r)
	if err != nil {
		return nil, err
	}
	if err := script.Check(ctx, code); err != nil {
		return nil, advice.Add(err, "\nNothing was saved.")
	}
	stored, replaced, err := s.saved.Save(ctx, saved.Script{Name: r.Name, Description: r.Description, Arguments: example, SavedBy: r.caller.Identity().Name}, code)
	if err != nil {
		return nil, err
	}
	answer := SaveAnswer{Server: savedServer, Name: stored.Name, Signature: signature.Of(stored.Definition), Replaced: replaced}
	answer.Begins = fmt.Sprintf("%.*s", beginningLength, strings.TrimSpace(code))
	if !r.caller.IsModel() {
		answer.Path = stored.Path
	}
	return r.render.Value(answer)
}

// scriptToSave returns the request's code and example or, where it has none, those of the caller's last script.
func scriptToSave(s *Service, r *request) (code string, example json.RawMessage, err error) {
	code = r.Code
	if strings.TrimSpace(code) == "" {
		stored, _ := s.lastScripts.Load(r.caller.Identity())
		last, found := stored.(lastScript)
		if !found {
			return "", nil, advice.Invalid(`no script has succeeded here since queqiao-mcp started, so there is none to keep. Send its "code" too.`)
		}
		code, example = last.code, last.example
	}
	if r.Arguments != nil {
		example, err = objectOf(r.Arguments)
	}
	return code, example, err
}

// Saved scripts are offered as the tools of one more server. Calling one is a run of its code by the caller, so it
// has no rights of its own.

const savedServer = "saved"

// hasOwnSavedServer reports whether a configured server takes the name from the saved scripts.
func hasOwnSavedServer(now scope.Scope) bool {
	return now.Server(savedServer) != nil && !now.Hides(savedServer)
}

// savedScripts returns those that the caller sees, the broken ones included.
func savedScripts(store *saved.Store, now scope.Scope) saved.Scripts {
	if hasOwnSavedServer(now) {
		return nil
	}
	return store.Visible(now.Caller.Identity().Name)
}

// savedScriptsOn returns the saved scripts if server names them. Without any, there is no such server.
func savedScriptsOn(store *saved.Store, now scope.Scope, server string) saved.Scripts {
	if server != savedServer {
		return nil
	}
	return savedScripts(store, now)
}

// savedTools returns the scripts that can be used, as a server lists its tools.
func savedTools(scripts saved.Scripts) (tools []catalog.Item) {
	for _, one := range scripts {
		if one.Err == nil {
			tools = append(tools, catalog.Item{Key: one.Name, Definition: one.Definition})
		}
	}
	return tools
}

// findSaved returns a saved script and its code.
func findSaved(scripts saved.Scripts, name string) (found *saved.Script, code string, err error) {
	found = scripts.Find(name)
	if found == nil {
		return nil, "", fault.New(fault.ToolNotFound, `there is no saved script %.100q.%s The operation "search" with only "server" lists them.`, name, advice.DidYouMean(name, policy.Names(savedTools(scripts))))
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
	definition, err := sjson.SetRawBytes(render.Prepend("server", savedServer, found.Definition), "code", []byte(jsonenc.Quote(code)))
	return DescribeAnswer{Tool: definition}, err
}

func savedPurpose(tools []catalog.Item) string {
	return purpose(catalog.Info{Title: "Scripts that were saved"}, tools)
}
