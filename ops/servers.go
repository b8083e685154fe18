package ops

import (
	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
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
