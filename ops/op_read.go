package ops

import (
	"context"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/results"
)

var readOperation = &operation{
	name:   "read",
	usage:  "read(handle, offset?, query?): more of a cut result\nread(server, uri)",
	fields: []*field{handleField, offsetField, queryField, limitField, serverField, uriField, maxBytesField},
	handle: read,
}

var uriField = &field{
	name:        "uri",
	description: "For read, with server: a URI from resources (fill in a template's {variables}) or from a resource_link in a result.",
	source:      `The operation "resources" lists them.`,
	target:      func(r *Request) any { return &r.URI },
}

func read(ctx context.Context, s *Service, r *request) ([]byte, error) {
	switch {
	case jobs.IsHandle(r.Handle):
		return nil, notAStoredResult(r.Handle)
	case r.Handle != "":
		return readStored(s.results, r)
	case r.URI == "" && r.Server == "":
		return nil, advice.Invalid(`read needs the field "handle", for a stored result, or "server" and "uri", for a resource.`)
	case r.URI == "":
		return nil, r.missing(uriField)
	case r.Offset > 0 || r.Query != "":
		return nil, advice.Invalid(`offset and query go with "handle". Read the resource without them: if it is large, the answer has a handle.`)
	}
	server, err := namedServer(r)
	if err != nil {
		return nil, err
	}
	return runJob(ctx, s, r, jobs.Spec{Server: server.Name}, false, func(ctx context.Context, work *invoke.Work) (jobs.Result, error) {
		return work.ReadResource(ctx, server, r.URI)
	})
}

func notAStoredResult(jobHandle string) error {
	return fault.New(fault.HandleNotFound, `%.60q is no stored result. A background call's handle is for "wait".`, jobHandle)
}

// readStored answers with a page of a stored result, or with the matches of a query in it.
func readStored(store *results.Store, r *request) ([]byte, error) {
	if r.Query != "" && r.Limit != nil && *r.Limit < 0 {
		return nil, advice.Invalid("limit must be 0 or more, not %d. With 0 the matches are only counted.", *r.Limit)
	}
	selection := results.Selection{Offset: r.Offset, Query: r.Query, MaxMatches: r.Limit}
	if r.MaxBytes != nil {
		selection.MaxBytes = *r.MaxBytes
	}
	page, err := store.Read(r.caller.Identity(), r.Handle, selection)
	if err != nil {
		return nil, err
	}
	return r.render.Bounded(page)
}
