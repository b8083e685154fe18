package ops

import (
	"context"
	"encoding/json"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/session"
)

type serverStatus struct {
	Server          string           `json:"server"`
	Transport       config.Transport `json:"transport"`
	Enabled         bool             `json:"enabled"`
	Connected       bool             `json:"connected"`
	CachedTools     int              `json:"cachedTools"`
	State           mcpclient.State  `json:"state"`
	Description     string           `json:"description,omitempty"`
	HasInstructions bool             `json:"hasInstructions,omitempty"`
	Error           *fault.Error     `json:"error,omitempty"`
}

func (o *operation) servers() ([]byte, error) {
	view := o.scope.view
	answer := struct {
		Servers     []serverStatus `json:"servers"`
		ConfigError *fault.Error   `json:"configError,omitempty"`
		ConfigPath  string         `json:"configPath"`
		Warnings    []string       `json:"warnings,omitempty"`
	}{Servers: []serverStatus{}, ConfigError: view.ConfigError, ConfigPath: view.Config.Path}
	for _, server := range o.scope.entries() {
		entry := server.Config()
		status := serverStatus{Server: server.Name, Transport: entry.Transport, Enabled: entry.Enabled, Description: entry.Description}
		status.State, status.Error = server.Status()
		status.Connected = status.State == mcpclient.Ready
		if cached := server.Cached(); cached != nil {
			status.CachedTools, status.HasInstructions = len(allowedTools(server, cached.Items)), cached.Info.Instructions != ""
		}
		answer.Servers = append(answer.Servers, status)
	}
	if len(answer.Servers) == len(view.Servers) { // a warning may name a hidden server
		answer.Warnings = view.Config.Warnings
	}
	return o.answer(nil, answer)
}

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

func (o *operation) describe(ctx context.Context) ([]byte, error) {
	server, err := o.server()
	if err != nil {
		return nil, err
	}
	if o.Tool != "" {
		definition, err := o.definition(ctx, server)
		if err != nil {
			return nil, err
		}
		return o.answer(server, map[string]json.RawMessage{"tool": prepend("server", server.Name, definition)})
	}
	tools, err := server.Tools(ctx, o.patience(server))
	if err != nil {
		return nil, err
	}
	return o.answer(server, map[string]any{"server": struct {
		Server string `json:"server"`
		session.Info
		Description string `json:"description,omitempty"`
		Tools       int    `json:"tools"`
	}{server.Name, tools.Info, server.Config().Description, len(allowedTools(server, tools.Items))}})
}
