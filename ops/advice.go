package ops

import (
	"slices"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/suggest"
)

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// didYouMean is a sentence with a leading space, or empty.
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

// extended adds a sentence to an error.
func extended(err error, sentence string) error {
	coded := fault.From(err)
	return &fault.Error{Code: coded.Code, Message: strings.TrimSpace(coded.Message + " " + sentence)}
}
