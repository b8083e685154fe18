package ops

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/suggest"
	"queqiao-mcp/ops/internal/signature"
)

// This file words what we tell a model about a failure, so that its next try succeeds.

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// didYouMean returns a sentence with a leading space, or nothing if no name is near.
func didYouMean(wrong string, names []string) string {
	nearest := suggest.Nearest(wrong, names)
	if len(nearest) == 0 {
		return ""
	}
	return " Did you mean " + strings.Join(quoted(nearest), " or ") + "?"
}

// someOf lists names for a message, without flooding it.
func someOf(names []string) string {
	const most = 30
	listed := strings.Join(quoted(names[:min(len(names), most)]), ", ")
	if len(names) > most {
		listed += " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return listed
}

func quoted(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = strconv.Quote(name)
	}
	return names
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(sentence string) bool { return sentence == "" }), " ")
}

// withAdvice adds sentences to an error's message, and keeps its code and its stage.
func withAdvice(err error, advice ...string) error {
	return fault.From(err).WithAdvice(sentences(advice...))
}

// isErrorResult looks for the key first, which is much quicker than parsing a large result. It looks for the
// key's end, since the search is quickest when it starts with a rare letter.
func isErrorResult(result []byte) bool {
	return bytes.Contains(result, []byte(`Error"`)) && gjson.GetBytes(result, "isError").Bool()
}

// blamesArguments guesses whether an isError result rejects the arguments, which is how most servers do that.
func blamesArguments(result []byte) bool {
	const longestRejection = 32 << 10
	if len(result) > longestRejection {
		return false
	}
	text := strings.ToLower(string(result))
	return slices.ContainsFunc([]string{"-32602", "argument", "parameter", "validat", "required"}, func(word string) bool { return strings.Contains(text, word) })
}

// usageAdvice tells how a tool is called, if the server blamed the arguments or a required one is missing.
func (r *activeRequest) usageAdvice(server *mcpclient.Server, call toolCall, blamed bool) string {
	cached := server.Cached()
	if cached == nil || r.scope().checkTool(server, cached, call.tool) != nil {
		return ""
	}
	definition := cached.Tool(call.tool)
	missing := signature.Missing(definition, call.arguments)
	if definition == nil || !blamed && len(missing) == 0 {
		return ""
	}
	usage := "The signature is " + signature.Of(definition) + `; "describe" gives the whole schema.`
	if len(missing) > 0 {
		usage = "The arguments lack " + someOf(missing) + ". " + usage
	}
	return usage
}

func restartAdvice(answer mcpclient.ToolResult) string {
	if answer.Restarted {
		return "This server was restarted and lost its state, such as open pages."
	}
	return ""
}
