package ops

import (
	"context"
	"encoding/json"

	"queqiao-mcp/mcpclient/catalog"
)

var resourcesOperation = &operation{
	name:   "resources",
	usage:  "resources(server)",
	fields: []*field{serverField, limitField, offsetField},
	paged:  true,
	handle: listResources,
}

// A ResourcesAnswer is a page of a server's resources and, side by side with it, a page of its templates.
type ResourcesAnswer struct {
	Resources  []json.RawMessage `json:"resources"`
	Templates  []json.RawMessage `json:"templates"`
	Total      int               `json:"total"`
	NextOffset int               `json:"nextOffset,omitempty"`
}

func listResources(ctx context.Context, _ *Service, r *request) ([]byte, error) {
	server, err := namedServer(r)
	if err != nil {
		return nil, err
	}
	resources, templates, err := server.Resources(ctx, r.scope.Options(server))
	if err != nil {
		return nil, err
	}
	if _, err := r.scope.Latest().FindUsable(server.Name); err != nil {
		return nil, err
	}
	resourcePage, nextResource := page(&r.Request, resources)
	templatePage, nextTemplate := page(&r.Request, templates)
	return r.render.ValueOf(server.Config(), ResourcesAnswer{definitions(resourcePage), definitions(templatePage), len(resources), max(nextResource, nextTemplate)})
}

func definitions(items []catalog.Item) []json.RawMessage {
	raw := make([]json.RawMessage, len(items))
	for i, item := range items {
		raw[i] = item.Definition
	}
	return raw
}
