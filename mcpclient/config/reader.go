package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
)

const maxWarnings = 100

// A place is where something stands in the file.
type place struct {
	file string // empty for an entry that is not saved yet
	node *jsonc.Node
	at   jsonc.Position
}

func (p place) String() string {
	switch {
	case p.file == "":
		return p.node.Path()
	case p.node.Parent == nil:
		return fmt.Sprintf("%s, %v", p.file, p.at)
	}
	return fmt.Sprintf("%s, %v (%s)", p.file, p.at, p.node.Path())
}

// mistake returns an error about this place. The message must not quote a value from the file, because any of them may
// be a secret.
func (p place) mistake(format string, args ...any) *fault.Error {
	return fault.New(fault.ConfigInvalid, "%v: %s", p, fmt.Sprintf(format, args...))
}

// A reader turns nodes into Go values. It keeps the first mistake and carries on, so that an entry's "workspaces"
// still applies when something else in it is wrong.
type reader struct {
	config *Config
	err    *fault.Error

	allowsWorkspaceFolder bool // in the key that is being read
	usesWorkspaceFolder   bool // anywhere so far
}

// A focus is the range of the text that CheckKey asks about. err is the first mistake or ignored key in it.
type focus struct {
	from, to int
	err      *fault.Error
}

// see notes a finding if it is the first within the range. It accepts a nil focus.
func (f *focus) see(n *jsonc.Node, format string, args ...any) {
	if f != nil && f.err == nil && f.from <= n.Start.Offset && n.Start.Offset < f.to {
		f.err = place{node: n}.mistake(format, args...)
	}
}

func (r *reader) failAt(n *jsonc.Node, at jsonc.Position, format string, args ...any) {
	r.config.focus.see(n, format, args...)
	if r.err == nil {
		r.err = place{r.config.Path, n, at}.mistake(format, args...)
	}
}

// fail records a mistake in a value.
func (r *reader) fail(n *jsonc.Node, format string, args ...any) {
	r.failAt(n, n.Value, format, args...)
}

// failKey records a mistake in a member as a whole, and points at its key.
func (r *reader) failKey(n *jsonc.Node, format string, args ...any) {
	r.failAt(n, n.Start, format, args...)
}

// warn records that something is ignored.
func (r *reader) warn(n *jsonc.Node, text string) {
	r.config.focus.see(n, "%s", text)
	r.advise(n, text)
}

// advise records a warning about something that is used as written, but may not be what was meant.
func (r *reader) advise(n *jsonc.Node, text string) {
	if len(r.config.Warnings) < maxWarnings {
		r.config.Warnings = append(r.config.Warnings, fmt.Sprintf("%v: %s", place{r.config.Path, n, n.Start}, text))
	}
}

// is reports whether a node is of this kind. If not, it records a mistake that shows the example.
func (r *reader) is(n *jsonc.Node, kind jsonc.Kind, example string) bool {
	if n.Kind != kind {
		r.fail(n, "this must be %s, not %s. Write it like %s.", kind, n.Kind, example)
	}
	return n.Kind == kind
}

// members returns an object's members, and refuses a key that comes twice.
func (r *reader) members(n *jsonc.Node, example string) []*jsonc.Node {
	r.is(n, jsonc.Object, example)
	seen := map[string]*jsonc.Node{}
	for _, member := range n.Members() {
		if earlier := seen[member.Key]; earlier != nil && !isComment(member.Key) {
			r.failKey(member, "this key is already set at %v. Remove one of the two.", earlier.Start)
		}
		seen[member.Key] = member
	}
	return n.Members()
}

// list reads each element. The result is never nil, because an empty list differs from an absent one.
func list[T any](r *reader, n *jsonc.Node, read func(*jsonc.Node) T) []T {
	items := []T{}
	if r.is(n, jsonc.List, `["first", "second"]`) {
		for _, element := range n.Children {
			items = append(items, read(element))
		}
	}
	return items
}

func (r *reader) text(n *jsonc.Node) string {
	r.is(n, jsonc.String, `"text", in double quotes`)
	return n.Text
}

// isBoolean accepts true and false, and either as text in any case.
func isBoolean(n *jsonc.Node) bool { return Fold(n.Text) == "true" || Fold(n.Text) == "false" }

func (r *reader) boolean(n *jsonc.Node) bool {
	if !isBoolean(n) {
		r.fail(n, "this is not true or false. Write one of the two.")
	}
	return Fold(n.Text) == "true"
}

// integer reads a whole number, with or without quotes.
func (r *reader) integer(n *jsonc.Node, low, high int) int {
	number, err := strconv.ParseFloat(strings.TrimSpace(n.Text), 64)
	if err != nil || number != math.Trunc(number) || number < float64(low) || number > float64(high) {
		r.fail(n, "this is not a whole number from %d to %d. Write one in that range, without a unit.", low, high)
		return low
	}
	return int(number)
}

func (r *reader) milliseconds(n *jsonc.Node, low, high time.Duration) time.Duration {
	return time.Duration(r.integer(n, int(low.Milliseconds()), int(high.Milliseconds()))) * time.Millisecond
}

// choice returns the choice that a node spells, in any case.
func (r *reader) choice(n *jsonc.Node, choices ...string) string {
	for _, choice := range choices {
		if Fold(choice) == Fold(n.Text) {
			return choice
		}
	}
	r.fail(n, `this is not one of the choices. Write "%s".`, strings.Join(choices, `" or "`))
	return choices[0]
}
