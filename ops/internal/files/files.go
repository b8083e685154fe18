// Package files finds the files that a tool call names. It keeps our own files out of a tool's reach, and makes writes
// to the same file wait for each other.
//
// We cannot know how a server reads a path, so each likely reading counts: from each of its folders, and with ".."
// taken both before links are followed, as Node does, and after, as the system does.
package files

import (
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
)

// A File is a file or folder that a call names. It may not exist.
type File struct {
	// Path is absolute, with ".." and the links among its folders resolved. Its last element may be a link.
	Path string
	// Target is Path with a last link followed.
	Target string
	// Key is the nearest key above the path in the arguments.
	Key string
	// IsRemote says that Target is on the network. Such a file may be compared by name, but never opened or
	// examined, since Windows would send the user's login to its host.
	IsRemote bool
	// Stays says that the call does not delete, move or copy it. If it is a folder, the call only works inside it.
	Stays bool
}

// Named returns the files that a call's JSON arguments name, each once. A relative path counts under a key such as
// "path", and gives a File for each of the absolute folders in bases. One under a key such as "filename" also starts at
// each folder that the call names under another key. Devices and pipes are left out.
func Named(arguments []byte, bases []string) []File {
	var named []File
	var names []jsonString
	links, seen, kinds := resolver{}, map[string]bool{}, map[string]keyKind{}
	add := func(paths []string, key string) {
		for _, path := range paths {
			if file, ok := links.file(path); ok && !seen[Fold(file.Path)] {
				seen[Fold(file.Path)] = true
				file.Key = strings.Clone(key) // or it would keep all the arguments in memory
				named = append(named, file)
			}
		}
	}
	for text := range stringsOf(string(arguments)) {
		kind, known := kinds[text.key]
		if !known {
			kind = kindOf(unquote(text.key))
			kinds[text.key] = kind
		}
		if takesRelative := kind.isPath && !text.isKey; takesRelative || mayBeAbsolute(text.quoted) {
			add(readings(unquote(text.quoted), bases, takesRelative), unquote(text.key))
		}
		if kind.isName && !text.isKey && len(names) < maxNames {
			names = append(names, text)
		}
	}
	for _, folder := range firstFolders(named, len(names)) {
		for _, name := range names {
			if unquote(name.key) != folder.Key {
				add(readings(unquote(name.quoted), []string{folder.Target}, true), folder.Key)
			}
		}
	}
	return named
}

// maxNames bounds the files that come of joining folders and names.
const maxNames = 2000

// firstFolders returns the named files that are local folders. It stops where joining each with all the names would give
// more than maxNames files.
func firstFolders(named []File, names int) (folders []File) {
	for _, file := range named {
		if names == 0 || file.IsRemote || (len(folders)+1)*names > maxNames {
			continue
		}
		if info, err := os.Stat(file.Target); err == nil && info.IsDir() {
			folders = append(folders, file)
		}
	}
	return folders
}

// A jsonString is a string in a JSON text, with the nearest key above it. Both still have their quotes.
type jsonString struct {
	quoted, key string
	isKey       bool
}

// stringsOf walks the strings of valid JSON in one pass, without decoding them.
func stringsOf(json string) iter.Seq[jsonString] {
	return func(yield func(jsonString) bool) {
		keys := []string{"", ""} // the current key of each open object, above that of the outermost value
		for offset, token := range jsonenc.Tokens(json) {
			switch token[0] {
			case '{':
				keys = append(keys, "")
			case '}':
				keys = keys[:max(2, len(keys)-1)]
			case '"':
				text := jsonString{quoted: token, key: keys[len(keys)-1]}
				if strings.HasPrefix(strings.TrimLeft(json[offset+len(token):], " \t\r\n"), ":") {
					text.key, text.isKey = keys[len(keys)-2], true
					keys[len(keys)-1] = token
				}
				if !yield(text) {
					return
				}
			}
		}
	}
}

func unquote(quoted string) string { return gjson.Parse(quoted).Str }

// mayBeAbsolute looks only at the start of a quoted string, so that ordinary text is never decoded.
func mayBeAbsolute(quoted string) bool {
	text := strings.TrimLeft(quoted[1:], " ")
	start := text[:min(len(text), len(`file\u00`))]
	return len(start) > 1 && (start[0] == '/' || start[0] == '~' || start[1] == ':' ||
		strings.HasPrefix(start, `\\`) || strings.HasPrefix(start, `\/`) || isFileURL(start) || strings.Contains(start, `\u00`))
}

var (
	keyWord   = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+($|[^A-Za-z])`)
	pathWords = lazy.Regexp(`(?i)^((path|file|filename|filepath|folder|dir|source|dest|destination)s?|director(y|ies))[^a-z]?$`)
	nameKey   = lazy.Regexp(`(?i)^(name|files?|(file[_-]?)?paths?|.*file[_-]?names?)$`)
)

// A keyKind says where a relative path under a key may start: at the server's folders if isPath, and at the folders that
// the same call names if isName.
type keyKind struct{ isPath, isName bool }

func kindOf(key string) keyKind {
	return keyKind{slices.ContainsFunc(keyWord().FindAllString(key, -1), pathWords().MatchString), nameKey().MatchString(key)}
}

// Fold returns the form in which the system compares a resolved path: without case on Windows and macOS, and on the
// Windows drives of WSL.
func Fold(path string) string {
	switch {
	case runtime.GOOS == "darwin":
		return strings.ToLower(norm.NFC.String(path))
	case onWindows, mountedDrive(path) != "":
		return strings.ToLower(path)
	}
	return path
}

// Same reports whether two resolved paths are one. It does not touch the disk.
func Same(a, b string) bool { return Fold(a) == Fold(b) }

// Within reports whether a resolved path is folder or lies under it. It does not touch the disk.
func Within(folder, path string) bool {
	rest, found := strings.CutPrefix(Fold(path), strings.TrimSuffix(Fold(folder), string(filepath.Separator)))
	return found && (rest == "" || os.IsPathSeparator(rest[0]))
}

// Resolve returns the File at an absolute path, in the form that Same and Within compare.
func Resolve(path string) File {
	file, _ := resolver{}.file(path)
	return file
}
