package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/ops"
)

// This file has doctor's guess at the keys that a server wants. The protocol gives a server no way to say so, and
// most hide a feature from a client that does not advertise it. The evidence is a request that we refused, or a mention.

var (
	mentionsRoots       = regexp.MustCompile(`(?i)\bmcp roots?\b|\broots? (protocol|capabilit)|\bprovide roots\b|\bclient('s)? roots\b|\broots/list\b`)
	mentionsElicitation = regexp.MustCompile(`(?i)elicitation`)
)

func (s *session) checkWantedKeys(server ops.Inspection, result *checkup) {
	log, needed := mcpclient.ReadLog(s.state, result.Server)
	if len(server.Launch.Roots) == 0 {
		const cure = `To offer some, add "roots": ["FOLDER"] to its entry. They may replace the folders that it is told in other ways.`
		if slices.Contains(needed, "roots") {
			result.add(warning, "roots", "It has asked which folders it may use. "+cure)
		} else if where := mentioned(mentionsRoots, server.Tools, log); where != "" && !namesAFolder(server) {
			result.add(warning, "roots", fmt.Sprintf("It may need to be told which folders it can use: %s roots. %s", where, cure))
		}
	}
	if !server.Launch.Elicitation {
		const cure = `To allow that, add "elicitation": true to its entry. The answers then come through the model.`
		if slices.Contains(needed, "elicitation") {
			result.add(warning, "asks", "It has tried to ask a question. "+cure)
		} else if where := mentioned(mentionsElicitation, server.Tools, log); where != "" {
			result.add(warning, "asks", fmt.Sprintf("It may want to ask questions: %s elicitation. %s", where, cure))
		}
	}
}

// mentioned says where a server uses these words, as the start of a clause, or returns "".
func mentioned(words *regexp.Regexp, tools *mcpclient.Catalog, log []byte) string {
	if words.Match(log) {
		return "its log mentions"
	}
	if tools == nil {
		return ""
	}
	for _, tool := range tools.Items {
		if words.Match(tool.Definition) {
			return fmt.Sprintf("its tool %.100q mentions", tool.Key)
		}
	}
	if words.MatchString(tools.Info.Instructions) {
		return "its instructions mention"
	}
	return ""
}

// namesAFolder reports whether a server's arguments already give it a folder. Such a server may still remark that it
// has no roots, as server-filesystem does, but roots would replace that folder.
func namesAFolder(server ops.Inspection) bool {
	return slices.ContainsFunc(config.PossiblePaths(server.Launch.Args...), func(path string) bool {
		info, err := os.Stat(pathFrom(server.Folder, path))
		return err == nil && info.IsDir()
	})
}
