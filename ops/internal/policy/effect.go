package policy

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/lazy"
)

// An Effect is what a call does, as far as its tool and its arguments tell.
type Effect struct {
	IsWrite bool
	// Delete says in a few words how a write shows that it is a delete. It is empty for any other call.
	Delete string
	// TakesFolders says that a write may delete, move or copy a folder that it names, with all that this holds.
	TakesFolders bool
}

var (
	readWords     = []string{"get", "list", "read", "search", "describe"}
	changeWords   = []string{"add", "create", "insert", "push", "pop", "replace", "set", "update", "write"}
	moveWords     = []string{"move", "mv", "rename", "copy", "cp", "trash"}
	deleteWords   = []string{"delete", "remove", "destroy", "erase", "purge", "wipe", "rm"}
	deleteChinese = lazy.Regexp(`[删刪移清擦抹]除|清空|销毁|銷毀`)
	droppable     = lazy.Regexp(`^(tables?|databases?|db|collections?|index(es)?|indices)$`)

	actionKeys = []string{"action", "method", "mode", "operation"}
	sqlKeys    = []string{"sql", "query", "queries", "statement", "statements"}
)

// maxArgumentDepth reaches the arguments of a tool that wraps them in an object, or takes a list of steps.
const maxArgumentDepth = 4

// EffectOf judges a call. definition is nil if the tool is known only by its name.
func EffectOf(entry *config.Server, name string, definition, arguments []byte) Effect {
	readOnly, destructive := hints(definition)
	nameWords := words(name)
	switch {
	case isDeclaredReadOnly(entry, name, definition), !readOnly.Exists() && !destructive.Exists() && isNameOfRead(nameWords):
		return Effect{}
	case destructive.Type != gjson.False && saysDelete(nameWords):
		return Effect{IsWrite: true, Delete: "it deletes", TakesFolders: true}
	}
	// The query of a web search is prose, even if it is "truncate string".
	takesSQL := !slices.Contains(nameWords, "search") || slices.Contains(nameWords, "sql")
	how := deleteIn("", gjson.ParseBytes(arguments), takesSQL, maxArgumentDepth)
	return Effect{IsWrite: true, Delete: how, TakesFolders: how != "" || hasAny(nameWords, moveWords...)}
}

func hints(definition []byte) (readOnly, destructive gjson.Result) {
	for name, hint := range gjson.GetBytes(definition, "annotations").ForEach {
		switch {
		case !hint.IsBool():
		case name.Str == "readOnlyHint":
			readOnly = hint
		case name.Str == "destructiveHint":
			destructive = hint
		}
	}
	return readOnly, destructive
}

// isDeclaredReadOnly reports whether the owner or the server says that a tool changes nothing. The keys readOnly and
// "confirm": true rely on this alone, and never on the tool's name.
func isDeclaredReadOnly(entry *config.Server, name string, definition []byte) bool {
	readOnly, destructive := hints(definition)
	return entry.IsReadOnlyTool(name) || readOnly.Bool() && !destructive.Bool()
}

func isNameOfRead(words []string) bool {
	if len(words) == 0 || !slices.Contains(readWords, words[0]) || hasAny(words, "and", "or") {
		return false
	}
	mayBeNoun := words[0] == "list" || words[0] == "search" // as in list_delete and search_replace
	return !mayBeNoun || !saysDelete(words) && !hasAny(words, changeWords...)
}

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

func saysDelete(words []string) bool {
	for i, word := range words {
		drops := (word == "drop" || word == "truncate") && slices.ContainsFunc(words[i+1:], droppable().MatchString)
		if drops || slices.Contains(deleteWords, word) || deleteChinese().MatchString(word) {
			return true
		}
	}
	return false
}

// deleteIn says how the value of an argument shows a delete, or returns "".
func deleteIn(key string, value gjson.Result, takesSQL bool, depth int) string {
	if value.Type == gjson.String {
		keyWords := words(key)
		switch {
		case len(keyWords) == 0:
		// A value with spaces is prose, such as "click the delete button".
		case slices.Contains(actionKeys, keyWords[len(keyWords)-1]) && len(value.Str) < 100 && strings.Count(strings.TrimSpace(value.Str), " ") <= 1 && saysDelete(words(value.Str)):
			return "its " + keyWords[len(keyWords)-1] + " is a delete"
		case takesSQL && hasAny(keyWords, sqlKeys...) && losesRows(value.Str):
			return "its SQL deletes or overwrites rows"
		}
	}
	if value.Type != gjson.JSON || depth == 0 {
		return ""
	}
	for name, member := range value.ForEach {
		if value.IsObject() {
			key = name.Str
		}
		if how := deleteIn(key, member, takesSQL, depth-1); how != "" {
			return how
		}
	}
	return ""
}

// words splits a name such as "deleteFile", "S3DeleteObject" or "browser.rm-tab" into lower-case words.
func words(name string) []string {
	var spaced strings.Builder
	letters := []rune(name)
	for i, letter := range letters {
		if i > 0 && unicode.IsUpper(letter) && (!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(letter))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// escapedReplacement matches the JSON escape of U+FFFD, and not a backslash that is itself escaped.
var escapedReplacement = lazy.Regexp(`(^|[^\\])(\\\\)*\\u(?i:fffd)`)

func hasReplacementCharacter(arguments []byte) bool {
	mayBeEscaped := bytes.Contains(arguments, []byte(`\uf`)) || bytes.Contains(arguments, []byte(`\uF`))
	return bytes.Contains(arguments, []byte("\uFFFD")) || mayBeEscaped && escapedReplacement().Match(arguments)
}
