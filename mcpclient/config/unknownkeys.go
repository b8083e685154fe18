package config

import (
	"maps"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/suggest"
)

// This file deals with keys that are not spelt as ours. One that differs only in case and separators counts as ours. One that
// resembles ours, or that would restrict a server, is a mistake. Any other is ignored with a warning.

const (
	ignored     = "this key is not used, and is ignored."
	didYouMean  = "there is no such key. Did you mean %q? Correct it, or remove it."
	wrappedRule = "this key is not used, so the rule inside it would not be enforced. Write that directly in the server's entry, or remove it."
)

// These keys of other clients look like one of ours, or like a restriction, but are safe to ignore. They are spelt as
// Fold returns them.
var (
	timeoutKeys  = []string{"timeout", "startuptimeoutsec", "startuptimeoutms", "tooltimeoutsec", "requesttimeoutms", "inittimeout"}
	harmlessKeys = []string{"alwaysallow", "autoapprove", "autoapprovetools", "directtools", "dev", "name", "id", "iconurl", "logourl", "providerurl", "registryurl",
		"pkce", "conf", "config", "configs", "configure"}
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

func serverKeyNames() []string { return slices.Collect(maps.Keys(serverKeys)) }

// Spelling returns our key that differs from the given one only in case and separators, or else the given one.
// parents are the keys that lead to it from the top of the file, in our spelling.
func Spelling(parents []string, key string) string {
	var known []string
	switch inServers := len(parents) > 0 && (parents[0] == "servers" || parents[0] == "mcpServers"); {
	case len(parents) == 0:
		known = slices.AppendSeq([]string{"version", "servers", "mcpServers"}, maps.Keys(settings))
	case len(parents) == 1 && parents[0] == "client":
		known = slices.Collect(maps.Keys(clientKeys))
	case len(parents) == 2 && inServers:
		known = serverKeyNames()
	case len(parents) == 3 && inServers && parents[2] == "oauth":
		known = oauthKeys
	}
	if len(known) == 0 || slices.Contains(known, key) {
		return key
	}
	folded := Fold(key)
	if i := slices.IndexFunc(known, func(name string) bool { return Fold(name) == folded }); i >= 0 {
		return known[i]
	}
	return key
}

// Respell gives the keys in the tree of a config file their Spelling. Their positions in the text stay valid.
func Respell(root *jsonc.Node) { respell(root, nil) }

func respell(n *jsonc.Node, parents []string) {
	for _, member := range n.Members() {
		member.Key = Spelling(parents, member.Key)
		respell(member, append(parents, member.Key))
	}
}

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

// wrapsRule recognises one of our rules inside a key that we do not read, as in "defaults": {"confirm": true}.
func wrapsRule(n *jsonc.Node) bool {
	return slices.ContainsFunc(n.Members(), func(member *jsonc.Node) bool {
		isRule := slices.Contains([]string{"confirm", "readonly", "pinned", "includetools", "excludetools"}, Fold(member.Key))
		return isRule && !isEmpty(member) && Fold(member.Text) != "false"
	})
}

// asksForApproval recognises a key by which another client makes calls wait for its user, such as requireApproval.
func asksForApproval(n *jsonc.Node) bool {
	key := Fold(n.Key)
	return containsAny(key, []string{"approval", "alwaysask"}) && !containsAny(key, []string{"auto", "skip"}) &&
		!isEmpty(n) && !slices.Contains([]string{"false", "never", "none", "auto"}, Fold(n.Text))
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

// unknownKey warns of a harmless key and refuses any other. It returns the known key that was probably meant, or "".
func (r *reader) unknownKey(n *jsonc.Node, known []string) (meant string) {
	key := Fold(n.Key)
	switch {
	case isComment(n.Key):
		return ""
	case wrapsRule(n):
		r.failKey(n, wrappedRule)
		return ""
	case slices.Contains(timeoutKeys, key):
		r.warn(n, `this key of another client is ignored. To set a timeout, write "timeoutMs", in milliseconds.`)
		return ""
	case asksForApproval(n):
		r.failKey(n, `this key of another client would not be enforced. To have calls wait for your approval, write "confirm" in its place.`)
		return ""
	case containsAny(key, approvalWords) && !restricts(n):
		r.warn(n, `this key of another client is ignored. To have calls wait for your approval, write "confirm".`)
		return ""
	case slices.Contains(harmlessKeys, key), restrictsNothing(n):
		r.warn(n, ignored)
		return ""
	}
	meant = nearestKey(n.Key, known)
	// A misspelling of includeTools, excludeTools or readOnlyTools is not another client's list.
	isOthersToolList := strings.Contains(key, "tool") && !containsAny(key, []string{"clu", "readonly"})
	switch {
	case key == "envfile":
		r.failKey(n, `files of variables are not read. Name each variable under "env", as {"env": "NAME"} or {"file": "PATH"}.`)
	case restricts(n) && (meant == "" || isOthersToolList):
		r.failKey(n, `this key seems to restrict the server, and would not be enforced. `+
			`Say it with "includeTools", "excludeTools", "confirm", "workspaces" or "enabled", or remove it.`)
	case meant != "":
		r.failKey(n, didYouMean, meant)
	default:
		r.warn(n, ignored)
	}
	return meant
}

// unknownAtTop is unknownKey for the top of the file, where a key is also a mistake if ignoring it would lose a server.
func (r *reader) unknownAtTop(n *jsonc.Node) {
	meant := nearestKey(n.Key, slices.Collect(maps.Keys(settings)))
	switch {
	case isComment(n.Key):
	case isEntry(n):
		r.failKey(n, `this server stands outside "servers". Move it there: {"servers": {"NAME": {…}}}.`)
	case wrapsRule(n):
		r.failKey(n, wrappedRule)
	case belongsInEntry(n):
		r.failKey(n, `this key has no effect at the top of the file. Move it into a server's entry under "servers", or remove it.`)
	case holdsServers(n), nearestKey(n.Key, []string{"servers", "mcpServers"}) != "" && n.Kind == jsonc.Object:
		r.failKey(n, `servers are not read from this key. Put them under "servers", at the top of the file.`)
	case meant != "" && (n.Kind != jsonc.Object || suggest.IsNearMiss(n.Key, meant, nil)): // "output": {…} is another client's section
		r.failKey(n, didYouMean, meant)
	default:
		r.warn(n, ignored)
	}
}

// belongsInEntry recognises a key of a server, and anything that is meant to restrict one.
func belongsInEntry(n *jsonc.Node) bool {
	key := Spelling([]string{"servers", ""}, n.Key)
	_, isServerKey := serverKeys[key]
	return isServerKey && key != "description" || restricts(n) || asksForApproval(n) ||
		suggest.IsNearMiss(key, "confirm", nil) || suggest.IsNearMiss(key, "pinned", nil)
}

// nearestKey returns the known key that a wrong one resembles most, or "".
func nearestKey(wrong string, known []string) string {
	if nearest := suggest.Nearest(wrong, known); len(nearest) > 0 {
		return nearest[0]
	}
	return ""
}
