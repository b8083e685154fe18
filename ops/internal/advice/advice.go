// Package advice words what a model is told about a failure, so that its next try succeeds.
package advice

import (
	"slices"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/suggest"
)

// Invalid returns an invalid_request.
func Invalid(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, format, args...)
}

// Add adds sentences to an error's message, and keeps its code and its stage.
func Add(err error, sentences ...string) error {
	return fault.From(err).WithAdvice(Join(sentences...))
}

// Join joins the sentences that are not empty.
func Join(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" }), " ")
}

// Count returns a number with its noun, as in "1 file" and "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// DidYouMean returns a sentence with a leading space, or nothing if no name is near.
func DidYouMean(wrong string, names []string) string {
	nearest := suggest.Nearest(wrong, names)
	if len(nearest) == 0 {
		return ""
	}
	return " Did you mean " + strings.Join(quoted(nearest), " or ") + "?"
}

// List quotes the first 30 names, and counts the rest.
func List(names []string) string {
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
