package ops

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/jobs"
)

var promptsOperation = &operation{
	name:   "prompts",
	usage:  "prompts(server, prompt?)",
	fields: []*field{serverField, promptField, argumentsField},
	handle: listOrGetPrompt,
}

var promptField = &field{
	name:        "prompt",
	description: "For prompts: the name of the prompt whose messages you want. Leave it out to list them.",
	synonyms:    []string{"promptname"},
	target:      func(r *Request) any { return &r.Prompt },
}

// A PromptsAnswer lists a server's prompts, as it defines them.
type PromptsAnswer struct {
	Prompts []json.RawMessage `json:"prompts"`
}

func listOrGetPrompt(ctx context.Context, s *Service, r *request) ([]byte, error) {
	server, err := namedServer(r)
	if err != nil {
		return nil, err
	}
	if r.Prompt != "" {
		return getPrompt(ctx, s, r, server)
	}
	prompts, err := server.Prompts(ctx, r.scope.Options(server))
	if err != nil {
		return nil, err
	}
	if _, err := r.scope.Latest().FindUsable(server.Name); err != nil {
		return nil, err
	}
	return r.render.ValueOf(server.Config(), PromptsAnswer{definitions(prompts)})
}

func getPrompt(ctx context.Context, s *Service, r *request, server *mcpclient.Server) ([]byte, error) {
	object, err := objectOf(r.Arguments)
	if err != nil {
		return nil, err
	}
	arguments := map[string]string{} // a prompt takes only text
	for name, value := range gjson.ParseBytes(object).Map() {
		if value.Type != gjson.Null {
			arguments[name] = value.String()
		}
	}
	return runJob(ctx, s, r, jobs.Spec{Server: server.Name}, false, func(ctx context.Context, work *invoke.Work) (jobs.Result, error) {
		return work.GetPrompt(ctx, server, r.Prompt, arguments)
	})
}
