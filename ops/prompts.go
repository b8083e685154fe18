package ops

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
)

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
