package ops

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/session"
)

func (o *operation) read(ctx context.Context) ([]byte, error) {
	switch {
	case strings.HasPrefix(o.Handle, backgroundPrefix):
		return nil, fault.New(fault.HandleNotFound, `%.60q is no stored result. A background call's handle is for "wait".`, o.Handle)
	case o.Handle != "":
		stored, err := o.service.results.Read(o.WorkspaceID, o.Handle, o.Offset, o.Query)
		if err != nil {
			return nil, err
		}
		encoded, err := encode(stored)
		return o.signed(encoded), err
	case o.URI == "" && o.Server == "":
		return nil, invalid(`read needs the field "handle", for a stored result, or "server" and "uri", for a resource.`)
	case o.URI == "":
		return nil, o.missing("uri")
	}
	server, err := o.server()
	if err != nil {
		return nil, err
	}
	result, err := server.ReadResource(ctx, o.patience(server), o.URI)
	if fault.Is(err, fault.Downstream) {
		return nil, extended(err, `The operation "resources" lists what it has.`)
	} else if err != nil {
		return nil, err
	}
	return o.fitted(o.service.results.FitResource, result, o.limits(server))
}

// resources pages through the resources and the templates side by side.
func (o *operation) resources(ctx context.Context) ([]byte, error) {
	server, err := o.server()
	if err != nil {
		return nil, err
	}
	resources, templates, err := server.Resources(ctx, o.patience(server))
	if err != nil {
		return nil, err
	}
	resourcePage, nextResource := page(&o.Request, resources)
	templatePage, nextTemplate := page(&o.Request, templates)
	return o.answer(server, struct {
		Resources  []json.RawMessage `json:"resources"`
		Templates  []json.RawMessage `json:"templates"`
		Total      int               `json:"total"`
		NextOffset int               `json:"nextOffset,omitempty"`
	}{definitions(resourcePage), definitions(templatePage), len(resources), max(nextResource, nextTemplate)})
}

func (o *operation) prompts(ctx context.Context) ([]byte, error) {
	server, err := o.server()
	if err != nil {
		return nil, err
	}
	if o.Prompt != "" {
		return o.prompt(ctx, server)
	}
	prompts, err := server.Prompts(ctx, o.patience(server))
	if err != nil {
		return nil, err
	}
	return o.answer(server, map[string]any{"prompts": definitions(prompts)})
}

func (o *operation) prompt(ctx context.Context, server *mcpclient.Server) ([]byte, error) {
	object, err := o.arguments()
	if err != nil {
		return nil, err
	}
	arguments := map[string]string{} // a prompt takes only text
	for name, value := range gjson.ParseBytes(object).Map() {
		if value.Type != gjson.Null {
			arguments[name] = value.String()
		}
	}
	result, err := server.GetPrompt(ctx, o.patience(server), o.Prompt, arguments)
	if errors.Is(err, mcpclient.ErrRejectedArguments) {
		advice := `The operation "prompts" without "prompt" lists them, with their arguments.`
		if prompts, _ := server.Prompts(ctx, o.patience(server)); !slices.Contains(keys(prompts), o.Prompt) {
			advice = strings.TrimSpace(didYouMean(o.Prompt, keys(prompts)) + " " + advice)
		}
		return nil, extended(err, advice)
	} else if err != nil {
		return nil, err
	}
	return o.fitted(o.service.results.FitPrompt, result, o.limits(server))
}

func definitions(items []session.Item) []json.RawMessage {
	raw := make([]json.RawMessage, len(items))
	for i, item := range items {
		raw[i] = item.Definition
	}
	return raw
}
