package ops

import (
	"context"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
)

func (o *operation) refresh(ctx context.Context) ([]byte, error) {
	servers, err := o.targets()
	if err != nil {
		return nil, err
	}
	findings := mcpclient.RefreshAll(ctx, servers, o.patience)
	if err := abandoned(ctx); err != nil {
		return nil, err
	}
	refreshed := []string{}
	for _, finding := range findings {
		if finding.Err == nil {
			refreshed = append(refreshed, finding.Server.Name)
		}
	}
	return o.answer(nil, struct {
		Refreshed   []string            `json:"refreshed"`
		Unavailable []unavailableServer `json:"unavailable,omitempty"`
	}{refreshed, unavailable(findings)})
}

// abandoned fails an operation on many servers if its caller has left. After a timeout, a partial answer still helps.
func abandoned(ctx context.Context) error {
	if ctx.Err() != nil && fault.Interrupted(ctx).Code == fault.Cancelled {
		return fault.Interrupted(ctx)
	}
	return nil
}
