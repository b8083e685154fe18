package config

import (
	"fmt"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/suggest"
)

const ignored = "this key is not used, and is ignored."

// These keys of other clients look like one of ours, or like a restriction, but are safe to ignore. They are spelt as
// Fold returns them.
var (
	timeoutKeys  = []string{"timeout", "startuptimeoutsec", "startuptimeoutms", "tooltimeoutsec", "requesttimeoutms", "inittimeout"}
	harmlessKeys = []string{"alwaysallow", "autoapprove", "autoapprovetools", "directtools", "dev", "name", "id", "iconurl", "logourl", "providerurl", "registryurl",
		"conf", "config", "configs", "configure"}
)

// approvalWords mark a key by which another client decides when to ask its user.
var approvalWords = []string{"approv", "alwaysallow", "alwaysask", "trust"}

// restrictingWords mark a key by which another client limits what a server may do.
var restrictingWords = []string{
	"tool", "allow", "deny", "denied", "block", "whitelist", "blacklist", "enable", "disable", "active",
	"include", "exclude", "permission", "readonly", "restrict", "sandbox", "workspace", "hide", "hidden", "ignore", "filter",
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Fold makes a name lower case and drops its separators, so that all spellings of it are equal.
func Fold(name string) string { return separators.Replace(strings.ToLower(name)) }

func containsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// isComment recognises the keys that people use for comments in plain JSON.
func isComment(key string) bool {
	return strings.HasPrefix(key, "//") || strings.TrimRight(strings.TrimLeft(key, "_$"), "s0123456789") == "comment"
}

func isEmpty(n *jsonc.Node) bool {
	return n.Kind == jsonc.Null || n.Text == "" && len(n.Children) == 0
}

// restricts reports whether ignoring a key that we do not know might allow more than its author meant.
func restricts(n *jsonc.Node) bool {
	key := Fold(n.Key)
	return containsAny(key, restrictingWords) && !slices.Contains(harmlessKeys, key) && !restrictsNothing(n)
}

// restrictsNothing recognises the defaults that other clients write out: an empty deny list, or all tools allowed.
func restrictsNothing(n *jsonc.Node) bool {
	switch Fold(n.Key) {
	case "disabledtools", "blockedtools", "deniedtools", "disabledautoapprovetools":
		return isEmpty(n)
	case "tools", "allowedtools", "enabledtools":
		return len(n.Children) == 1 && n.Children[0].Text == "*"
	case "isactive":
		return n.Text == "true"
	}
	return false
}

// unknownKey warns of a harmless key and refuses any other. It returns the known key that was probably meant. strict are
// those of the known keys whose misspelling is an error.
func (r *reader) unknownKey(n *jsonc.Node, strict, known []string) (meant string) {
	key := Fold(n.Key)
	switch {
	case isComment(n.Key):
		return ""
	case slices.Contains(timeoutKeys, key):
		r.warn(n, `this key of another client is ignored. To set a timeout, write "timeoutMs", in milliseconds.`)
		return ""
	case containsAny(key, approvalWords) && !restricts(n):
		r.warn(n, `this key of another client is ignored. To have calls wait for your approval, write "confirm".`)
		return ""
	case slices.Contains(harmlessKeys, key), restrictsNothing(n):
		r.warn(n, ignored)
		return ""
	}
	meant = probablyMeant(n.Key, strict, known)
	// A misspelling of includeTools, excludeTools or readOnlyTools is not another client's list.
	isOthersToolList := strings.Contains(key, "tool") && !containsAny(key, []string{"clu", "readonly"})
	switch {
	case key == "envfile":
		r.failKey(n, `files of variables are not read. Name each variable under "env", as {"env": "NAME"} or {"file": "PATH"}.`)
	case restricts(n) && (meant == "" || isOthersToolList):
		r.failKey(n, `this key seems to restrict the server, and would not be enforced. `+
			`Say it with "includeTools", "excludeTools", "confirm", "workspaces" or "enabled", or remove it.`)
	case restricts(n) || slices.Contains(strict, meant):
		r.failKey(n, "there is no such key. Did you mean %q? Correct it, or remove it.", meant)
	default:
		r.warnOfUnused(n, known)
	}
	return meant
}

// warnOfUnused warns that a key is ignored, and names the known one that it resembles.
func (r *reader) warnOfUnused(n *jsonc.Node, known []string) {
	text := ignored
	if nearest := suggest.Nearest(n.Key, known); len(nearest) > 0 {
		text += fmt.Sprintf(" Did you mean %q?", nearest[0])
	}
	r.warn(n, text)
}

// probablyMeant returns the known key that a wrong one resembles, or "". A strict key wins over a lenient one, unless
// the wrong key differs from the lenient one only in case and separators.
func probablyMeant(wrong string, strict, known []string) string {
	nearest := suggest.Nearest(wrong, known)
	if len(nearest) == 0 {
		return ""
	}
	if nearestStrict := suggest.Nearest(wrong, strict); len(nearestStrict) > 0 && Fold(nearest[0]) != Fold(wrong) {
		return nearestStrict[0]
	}
	return nearest[0]
}
