package ops

import (
	"cmp"
	"sort"
	"strings"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
)

// This file keeps the answers of search and servers small, so that they reach a model in their own shape and not as
// stored text.

const (
	// maxFailureBytes is what one failing server may cost an answer.
	maxFailureBytes = 300
	// failureSyntaxBytes is the part of that which is not the server's name or the message: keys, codes and layout.
	failureSyntaxBytes = 165

	cutErrorEnding = "… See describe."
)

// briefError shortens the error of one server in an answer about many.
func (r *activeRequest) briefError(server string, err *fault.Error) *fault.Error {
	if err == nil || r.caller.WholeAnswers {
		return err
	}
	room := maxFailureBytes - failureSyntaxBytes - len(server)
	fits := func(message string) bool { return len(jsonenc.Quote(message))-len(`""`) <= room }
	if fits(err.Message) {
		return err
	}
	characters := []rune(strings.Join(strings.Fields(cmp.Or(err.Gist, err.Message)), " "))
	tooMany := sort.Search(min(len(characters), maxFailureBytes), func(n int) bool { return !fits(string(characters[:n+1]) + cutErrorEnding) })
	return &fault.Error{Code: err.Code, Message: string(characters[:tooMany]) + cutErrorEnding}
}

// fitPage ends a page early where the caller's host could not take all of it. setLength must make answer hold the
// first so many of the page's items. The page keeps at least one, so that paging always moves on.
func (r *activeRequest) fitPage(answer any, items int, setLength func(int)) {
	fits := func(length int) bool {
		setLength(length)
		if r.caller.WholeAnswers || length <= 1 {
			return true
		}
		encoded, err := encode(answer)
		return err != nil || r.limits(nil).Fits(encoded) // rendering reports the error
	}
	if !fits(items) {
		setLength(sort.Search(items, func(length int) bool { return !fits(length + 1) }))
	}
}
