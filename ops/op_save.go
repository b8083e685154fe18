package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"queqiao-mcp/ops/internal/saved"
	"queqiao-mcp/ops/internal/script"
	"queqiao-mcp/ops/internal/signature"
)

var saveOperation = &operation{
	name:   "save",
	usage:  `save(name, description): keep the last good script, to call on server "saved"`,
	fields: []*field{nameField, descriptionField, codeField, argumentsField},
	handle: saveScript,
}

var (
	nameField = &field{
		name: "name", schema: `"type":"string"`,
		description: `For save: a short name, in any language. The script becomes a tool of the server "saved", also in later chats. Saving a name again replaces it.`,
		synonyms:    []string{"scriptname", "title"},
		source:      "It is a short name for the script, in any language.",
		set:         setText(func(r *Request) *string { return &r.Name }),
	}
	descriptionField = &field{
		name: "description", schema: `"type":"string"`,
		description: "For save: what the script does, in the user's words, by which search finds it. Without code, save keeps the last script that succeeded; arguments is an example of its input.",
		synonyms:    []string{"desc", "summary"},
		source:      "It says what the script does, so that search finds it.",
		set:         setText(func(r *Request) *string { return &r.Description }),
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

func saveScript(ctx context.Context, r *activeRequest) ([]byte, error) {
	now := r.scope()
	switch {
	case r.caller.isModel() && now.view.ConfigError != nil: // it may forbid saving
		return nil, now.view.ConfigError
	case r.caller.isModel() && !now.view.Config.SaveScripts:
		return nil, invalid(`the owner has set "saveScripts": false, so nothing was saved. Give them the code, which they can keep with the command save.`)
	case now.hasOwnSavedServer():
		return nil, invalid("a configured server is named %q, so a saved script could not be called. Nothing was saved. The owner can rename that server.", savedServer)
	case r.Name == "":
		return nil, r.missing(nameField)
	case r.Description == "":
		return nil, r.missing(descriptionField)
	}
	code, example, err := r.scriptToSave()
	if err != nil {
		return nil, err
	}
	if err := script.Check(ctx, code); err != nil {
		return nil, withAdvice(err, "\nNothing was saved.")
	}
	stored, replaced, err := r.service.saved.Save(ctx, saved.Script{Name: r.Name, Description: r.Description, Arguments: example, SavedBy: r.caller.identity()}, code)
	if err != nil {
		return nil, err
	}
	answer := SaveAnswer{Server: savedServer, Name: stored.Name, Signature: signature.Of(stored.Definition), Replaced: replaced}
	answer.Begins = fmt.Sprintf("%.*s", beginningLength, strings.TrimSpace(code))
	if !r.caller.isModel() {
		answer.Path = stored.Path
	}
	return r.renderValue(nil, answer)
}

// scriptToSave returns the request's code and example or, where it has none, those of the caller's last script.
func (r *activeRequest) scriptToSave() (code string, example json.RawMessage, err error) {
	code = r.Code
	if strings.TrimSpace(code) == "" {
		stored, _ := r.service.lastScripts.Load(r.caller.identity())
		last, found := stored.(lastScript)
		if !found {
			return "", nil, invalid(`no script has succeeded here since queqiao-mcp started, so there is none to keep. Send its "code" too.`)
		}
		code, example = last.code, last.example
	}
	if r.Arguments != nil {
		example, err = r.arguments()
	}
	return code, example, err
}
