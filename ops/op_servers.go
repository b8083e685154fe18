package ops

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/scope"
	"queqiao-mcp/ops/internal/signature"
)

var serversOperation = &operation{
	name:   "servers",
	usage:  "servers()",
	fields: []*field{offsetField},
	handle: listServers,
}

const (
	maxWarnings = 20 // that a model is shown

	// The parts of a description that is made from a catalogue. Lengths are in characters.
	purposeSentenceLength = 120
	purposeTools          = 5
	purposeToolLength     = 40
)

// A ServersAnswer lists the servers that the caller sees. NextOffset is set if they do not all fit in one answer.
type ServersAnswer struct {
	Servers     []ServerStatus `json:"servers"`
	NextOffset  int            `json:"nextOffset,omitempty"`
	ConfigError *fault.Error   `json:"configError,omitempty"`
	ConfigPath  string         `json:"configPath"`
	Warnings    []string       `json:"warnings,omitempty"`
}

// A ServerStatus is what is known of a server without connecting to it.
type ServerStatus struct {
	Server      string           `json:"server"`
	Transport   config.Transport `json:"transport"`
	Enabled     bool             `json:"enabled"`
	Connected   bool             `json:"connected"`
	CachedTools int              `json:"cachedTools"`
	State       mcpclient.State  `json:"state"`
	// Description is that of the server's entry, or else a line made from its catalogue.
	Description     string       `json:"description,omitempty"`
	HasInstructions bool         `json:"hasInstructions,omitempty"`
	Error           *fault.Error `json:"error,omitempty"`
}

func listServers(_ context.Context, s *Service, r *request) ([]byte, error) {
	servers := r.scope.Visible()
	answer := &ServersAnswer{ConfigError: r.scope.ConfigError, ConfigPath: r.scope.Config.Path}
	if len(servers) == len(r.scope.Servers) { // a warning may name a hidden server
		answer.Warnings = r.scope.Config.Warnings
	}
	if more := len(answer.Warnings) - maxWarnings; more > 0 && !r.render.Whole {
		answer.Warnings = append(answer.Warnings[:maxWarnings:maxWarnings], fmt.Sprintf("And %d more, which the command doctor shows.", more))
	}
	statuses := []ServerStatus{}
	configFolder, _ := filepath.Split(answer.ConfigPath)
	for _, server := range servers {
		status := serverStatus(r.scope, server)
		if status.Error != nil && !r.render.Whole { // the folder would take the room of the cause, and is in configPath
			trimmed := *status.Error
			trimmed.Message = strings.TrimPrefix(trimmed.Message, configFolder)
			status.Error = &trimmed
		}
		status.Error = r.render.BriefError(server.Name, status.Error)
		statuses = append(statuses, status)
	}
	if tools := savedTools(savedScripts(s.saved, r.scope)); len(tools) > 0 {
		statuses = append(statuses, ServerStatus{
			Server: savedServer, Transport: "script", Enabled: true, CachedTools: len(tools), State: mcpclient.Ready, Description: savedPurpose(tools),
		})
		slices.SortFunc(statuses, func(a, b ServerStatus) int { return strings.Compare(a.Server, b.Server) })
	}
	statuses = statuses[min(r.Offset, len(statuses)):]
	r.render.FitPage(answer, len(statuses), func(length int) {
		answer.Servers, answer.NextOffset = statuses[:length], 0
		if length < len(statuses) {
			answer.NextOffset = r.Offset + length
		}
	})
	return r.render.Value(answer)
}

// StateOf is a server's state, in which one that cannot start, for lack of a variable, a file or a secret, has failed.
func StateOf(server *mcpclient.Server) (mcpclient.State, *fault.Error) {
	state, failure := server.Status()
	if state == mcpclient.Stopped && server.Config().Enabled {
		if _, err := server.Resolve(); err != nil {
			return mcpclient.Failed, fault.From(err)
		}
	}
	return state, failure
}

func serverStatus(now scope.Scope, server *mcpclient.Server) ServerStatus {
	entry := server.Config()
	status := ServerStatus{Server: server.Name, Transport: entry.Transport, Enabled: entry.Enabled, Description: entry.Description}
	status.State, status.Error = StateOf(server)
	status.Connected = status.State == mcpclient.Ready
	if cached := server.Cached(); cached != nil {
		rules := now.Rules(server)
		tools := rules.Tools(cached)
		info, _ := rules.Info(cached)
		status.CachedTools, status.HasInstructions = len(tools), info.Instructions != ""
		if status.Description == "" {
			status.Description = purpose(info, tools)
		}
	}
	return status
}

// purpose says in one line what a server is for: the start of its own words, and the names of a few tools. Those are
// spread over its list, since neighbours tend to be alike.
func purpose(info catalog.Info, tools []catalog.Item) string {
	opening := cmp.Or(signature.FirstSentence(info.Instructions, purposeSentenceLength), signature.FirstSentence(info.Title, purposeSentenceLength))
	if len(tools) == 0 {
		return opening
	}
	names := make([]string, min(len(tools), purposeTools))
	for i := range names {
		names[i] = signature.FirstSentence(tools[i*len(tools)/len(names)].Key, purposeToolLength)
	}
	if len(tools) > len(names) {
		names = append(names, "…")
	}
	if opening == "" {
		return "Tools: " + strings.Join(names, ", ")
	}
	return opening + " (tools: " + strings.Join(names, ", ") + ")"
}

// namedServer returns the one server that the request has to name.
func namedServer(r *request) (*mcpclient.Server, error) {
	if r.Server == "" {
		return nil, r.missing(serverField)
	}
	return r.scope.FindUsable(r.Server)
}
