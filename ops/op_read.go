package ops

import (
	"cmp"
	"context"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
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
	name: "uri", schema: `"type":"string"`,
	description: "For read, with server: a URI from resources (fill in a template's {variables}) or from a resource_link in a result.",
	source:      `The operation "resources" lists them.`,
	set:         setText(func(r *Request) *string { return &r.URI }),
}

func read(ctx context.Context, r *activeRequest) ([]byte, error) {
	switch {
	case jobs.IsHandle(r.Handle):
		return nil, notAStoredResult(r.Handle)
	case r.Handle != "":
		return r.readStored()
	case r.URI == "" && r.Server == "":
		return nil, invalid(`read needs the field "handle", for a stored result, or "server" and "uri", for a resource.`)
	case r.URI == "":
		return nil, r.missing(uriField)
	case r.Offset > 0 || r.Query != "":
		return nil, invalid(`offset and query go with "handle". Read the resource without them: if it is large, the answer has a handle.`)
	}
	server, err := r.server()
	if err != nil {
		return nil, err
	}
	return r.startWork(ctx, jobs.Spec{Server: server.Name}, func(ctx context.Context, job *jobs.Job) (jobs.Result, error) {
		return r.readResource(ctx, job, server, r.URI)
	})
}

func notAStoredResult(jobHandle string) error {
	return fault.New(fault.HandleNotFound, `%.60q is no stored result. A background call's handle is for "wait".`, jobHandle)
}

// readStored answers with a page of a stored result, or with the matches of a query in it.
func (r *activeRequest) readStored() ([]byte, error) {
	if r.Query != "" && r.Limit != nil && *r.Limit < 0 {
		return nil, invalid("limit must be 0 or more, not %d. With 0 the matches are only counted.", *r.Limit)
	}
	selection := results.Selection{Offset: r.Offset, Query: r.Query, MaxMatches: r.Limit, MaxBytes: r.client().MaxAnswerBytes}
	if r.MaxBytes != nil {
		selection.MaxBytes = min(*r.MaxBytes, cmp.Or(selection.MaxBytes, *r.MaxBytes))
	}
	page, err := r.service.results.Read(r.caller.owner(), r.Handle, selection)
	if err != nil {
		return nil, err
	}
	answer, err := encode(page)
	return r.withWorkspaceID(answer), err
}

// readResource returns a resource's contents, whole.
func (r *activeRequest) readResource(ctx context.Context, job *jobs.Job, server *mcpclient.Server, uri string) (jobs.Result, error) {
	out := &outgoing{request: r, job: job, server: server}
	raw, err := server.ReadResource(ctx, out.options(), uri)
	if fault.Is(err, fault.Downstream) {
		return jobs.Result{}, withAdvice(err, cmp.Or(out.advice(), `The operation "resources" lists what it has.`))
	} else if err != nil {
		return jobs.Result{}, withAdvice(err, out.advice())
	}
	return jobs.Result{Kind: jobs.ResourceResult, Raw: raw, Advice: out.advice()}, nil
}
