package cli

import (
	"fmt"
	"strings"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/ops"
)

// This file has doctor's checks of what an entry's limits leave to a model: nothing, or too much.

func checkTools(entry *config.Server, server ops.Inspection, result *checkup) {
	switch survey := ops.SurveyTools(entry, server.Tools); {
	case survey.Listed == 0:
	case survey.Allowed == 0 && entry.LimitsTools():
		result.add(warning, "tools", fmt.Sprintf(`"includeTools" or "excludeTools" leaves none of its %d tools. Correct the patterns: it has tools such as %.100q.`,
			survey.Listed, server.Tools.Items[0].Key))
	case survey.Allowed == 0:
		result.add(warning, "tools", "All its tools are for the buttons of its own app, so a model gets none.")
	case survey.ReadOnly == 0 && entry.HasReadOnly():
		result.add(warning, "tools", fmt.Sprintf(`"readOnly" leaves none of its %d tools to the callers that it holds for, since none declares readOnlyHint. `+
			`List those that change nothing in "readOnlyTools".`, survey.Allowed))
	case !entry.HasConfirm() && !entry.HasReadOnly() && !entry.LimitsTools():
		result.unguarded = survey.Destructive
	}
}

// adviseConfirm speaks once for all servers.
func (s *session) adviseConfirm(servers []checkup, setup *checkup) {
	var examples []string
	command := ""
	for _, server := range servers {
		if len(server.unguarded) == 0 {
			continue
		}
		examples = append(examples, fmt.Sprintf("%s (%.60q)", server.Server, server.unguarded[0]))
		if command == "" {
			command = s.command("config", "set", "servers."+server.Server+".confirm", "true")
		}
	}
	if command != "" {
		setup.add(advice, "confirm", fmt.Sprintf("A model can call destructive tools without asking you, on %s. To approve a server's changes first: %s",
			strings.Join(examples, ", "), command))
	}
}
