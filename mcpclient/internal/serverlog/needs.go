package serverlog

import (
	"os"
	"regexp"
	"slices"

	"queqiao-mcp/mcpclient/state"
)

// NoteNeed logs that the server asked for something which this key of its entry would allow. The tag is a part of the
// log's format, so that another process can tell.
func (l *Log) NoteNeed(key string, what error) { l.Note("[needs %s] the server %v", key, what) }

var needTag = regexp.MustCompile(`(?m)^\[queqiao-mcp [^\]]+\] \[needs (\w+)\]`)

// Read returns a server's whole log, and the keys that NoteNeed has named in it.
func Read(dir state.Dir, server string) (text []byte, neededKeys []string) {
	older, current := Files(dir, server)
	olderText, _ := os.ReadFile(older) // either may be missing
	currentText, _ := os.ReadFile(current)
	text = slices.Concat(olderText, currentText)
	for _, tag := range needTag.FindAllSubmatch(text, -1) {
		neededKeys = append(neededKeys, string(tag[1]))
	}
	return text, neededKeys
}
