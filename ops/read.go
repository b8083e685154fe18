package ops

import (
	"context"
	"strings"

	"queqiao-mcp/mcpclient/fault"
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
	case o.Offset > 0 || o.Query != "":
		return nil, invalid(`offset and query go with "handle". Read the resource without them: if it is large, the answer has a handle.`)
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
