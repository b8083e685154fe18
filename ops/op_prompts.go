package ops

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
)

var promptsOperation = &operation{
	name:   "prompts",
	usage:  "prompts(server, prompt?)",
	fields: []*field{serverField, promptField, argumentsField},
	handle: listOrGetPrompt,
}

var promptField = &field{
	name: "prompt", schema: `"type":"string"`,
	description: "For prompts: the name of the prompt whose messages you want. Leave it out to list them.",
	synonyms:    []string{"promptname"},
	set:         setText(func(r *Request) *string { return &r.Prompt }),
}

// A PromptsAnswer lists a server's prompts, as it defines them.
type PromptsAnswer struct {
	Prompts []json.RawMessage `json:"prompts"`
}

func listOrGetPrompt(ctx context.Context, r *activeRequest) ([]byte, error) {
	server, err := r.server()
	if err != nil {
		return nil, err
	}
	if r.Prompt != "" {
		return r.startWork(ctx, jobs.Spec{Server: server.Name}, func(ctx context.Context, job *jobs.Job) (jobs.Result, error) { return r.getPrompt(ctx, job, server) })
	}
	prompts, err := server.Prompts(ctx, r.requestOptions(server))
	if err != nil {
		return nil, err
	}
	if _, err := r.scopeAfterWaiting(server); err != nil {
		return nil, err
	}
	return r.renderValue(server, PromptsAnswer{definitions(prompts)})
}

func (r *activeRequest) getPrompt(ctx context.Context, job *jobs.Job, server *mcpclient.Server) (jobs.Result, error) {
	object, err := r.arguments()
	if err != nil {
		return jobs.Result{}, err
	}
	arguments := map[string]string{} // a prompt takes only text
	for name, value := range gjson.ParseBytes(object).Map() {
		if value.Type != gjson.Null {
			arguments[name] = value.String()
		}
	}
	out := &outgoing{request: r, job: job, server: server}
	raw, err := server.GetPrompt(ctx, out.options(), r.Prompt, arguments)
	if err != nil && fault.From(err).BlamesArguments() {
		suggestion := ""
		if prompts, _ := server.Prompts(ctx, r.requestOptions(server)); !slices.Contains(keys(prompts), r.Prompt) {
			suggestion = strings.TrimSpace(didYouMean(r.Prompt, keys(prompts)))
		}
		return jobs.Result{}, withAdvice(err, suggestion, `The operation "prompts" without "prompt" lists them, with their arguments.`)
	} else if err != nil {
		return jobs.Result{}, withAdvice(err, out.advice())
	}
	return jobs.Result{Kind: jobs.PromptResult, Raw: raw, Advice: out.advice()}, nil
}
