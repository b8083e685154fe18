package files

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
)

const (
	onWindows = runtime.GOOS == "windows"
	separator = string(filepath.Separator)
	// maxPathBytes is Linux's limit. Longer text is content, unless "." and ".." make up its length.
	maxPathBytes = 4096
)

// readings returns the absolute paths that a server may take a text for. They may still have links and "..".
func readings(text string, bases []string, takesRelative bool) []string {
	text, _, _ = strings.Cut(text, "\x00")
	var found []string
	for _, spelling := range slices.Compact([]string{text, strings.TrimSpace(text)}) {
		for _, path := range absolute(spelling, bases, takesRelative) {
			clean := filepath.Clean(path)
			if len(clean) > maxPathBytes || strings.Contains(clean, "\n") {
				continue
			}
			if !onWindows && len(path) <= maxPathBytes && strings.Contains(path, "..") {
				found = append(found, path)
			}
			found = append(found, clean)
		}
	}
	return found
}

// absolute returns the places where a path may start, each joined with it.
func absolute(path string, bases []string, takesRelative bool) []string {
	if isFileURL(path) {
		path, takesRelative = pathOfURL(path[len("file:"):]), true
	}
	path = expandHome(path)
	switch {
	case path == "":
		return nil
	case onWindows:
		return absoluteOnWindows(filepath.FromSlash(path), bases, takesRelative)
	case paths.UnderWSL() && (hasDrive(path) || strings.Contains(path, `\`) || isWSLShare(path)):
		return absoluteUnderWSL(strings.ReplaceAll(path, `\`, "/"), bases, takesRelative)
	}
	if rest, found := strings.CutPrefix(path, "/proc/self/cwd/"); found { // the server's, not ours
		return from(bases, rest, true)
	}
	if path[0] == '/' {
		return []string{path}
	}
	return from(bases, path, takesRelative)
}

// from joins a relative path to each base. It returns nothing if relative paths do not count here.
func from(bases []string, path string, counts bool) (joined []string) {
	for _, base := range bases {
		if counts && filepath.IsAbs(base) {
			joined = append(joined, base+separator+path)
		}
	}
	return joined
}

// expandHome replaces a leading ~, alone or with the user's own name.
func expandHome(path string) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	end := strings.IndexAny(path, `/\`)
	if end < 0 {
		end = len(path)
	}
	home, err := os.UserHomeDir()
	if user := path[1:end]; err != nil || user != "" && user != filepath.Base(home) && user != os.Getenv("USER") {
		return path
	}
	return home + path[end:]
}

func isFileURL(text string) bool {
	return len(text) > len("file:") && strings.EqualFold(text[:len("file:")], "file:")
}

var percentEscapes = lazy.Regexp(`(%[0-9A-Fa-f]{2})+`)

// pathOfURL returns the path in what follows "file:". Like a browser, it takes what net/url would refuse.
func pathOfURL(rest string) string {
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	rest = percentEscapes().ReplaceAllStringFunc(strings.ReplaceAll(rest, `\`, "/"), func(escapes string) string {
		text, _ := url.PathUnescape(escapes)
		return text
	})
	if afterSlashes, hasHost := strings.CutPrefix(rest, "//"); hasHost && !hasDrive(afterSlashes) {
		host, path, _ := strings.Cut(afterSlashes, "/")
		isShare := onWindows && host != "" && !strings.EqualFold(host, "localhost") || isWSLShare(rest)
		if !isShare {
			rest = "/" + path
		}
	}
	if path := strings.TrimLeft(rest, "/"); hasDrive(path) {
		return path
	}
	return rest
}

func hasDrive(path string) bool {
	return len(path) >= 2 && path[1] == ':' && 'a' <= path[0]|0x20 && path[0]|0x20 <= 'z'
}

var (
	devicePrefix = lazy.Regexp(`^\\(\\[?.]|\?\?)\\`)
	// A volume's own name does not tell its drive.
	volumeName = lazy.Regexp(`(?i)^(GLOBALROOT\\Device\\)?(Volume\{[^\\]*\}|HarddiskVolume\d+|BootPartition)\\`)
	// An administrative share such as \\host\C$ may be this machine's drive.
	driveShare = lazy.Regexp(`^\\\\[^\\]+\\([A-Za-z])\$(\\|$)`)
	// A server in WSL or Git Bash has the drives at /mnt/c or /c.
	unixDrive = lazy.Regexp(`^\\(?:mnt\\)?([A-Za-z])(\\|$)`)
)

func absoluteOnWindows(path string, bases []string, takesRelative bool) (found []string) {
	if prefix := devicePrefix().FindString(path); prefix != "" {
		path = path[len(prefix):]
		switch volume := volumeName().FindString(path); {
		case volume != "":
			path = `\` + path[len(volume):]
		case len(path) > len(`UNC\`) && strings.EqualFold(path[:len(`UNC\`)], `UNC\`):
			path = `\\` + path[len(`UNC\`):]
		case !hasDrive(path) || len(path) == len("C:"):
			return nil // a device or a pipe
		}
	}
	for _, alias := range []*regexp.Regexp{driveShare(), unixDrive()} {
		if match := alias.FindStringSubmatch(path); match != nil {
			found = append(found, match[1]+`:\`+path[len(match[0]):])
		}
	}
	switch {
	case filepath.IsAbs(path):
		return append(found, path)
	case hasDrive(path): // C:name starts at the working folder if that is on C:, and otherwise at the root
		return from(append(slices.Clip(bases), path[:2]+`\`), path[2:], takesRelative)
	case path[0] == '\\':
		home, _ := os.UserHomeDir()
		for _, base := range append(slices.Clip(bases), home) {
			if filepath.IsAbs(base) {
				found = append(found, filepath.VolumeName(base)+path)
			}
		}
		return found
	}
	return from(bases, path, takesRelative)
}

// isWSLShare reports whether a path starts as \\wsl$\Ubuntu does.
func isWSLShare(path string) bool {
	_, distribution := paths.FromWindows(path)
	return distribution != ""
}

// absoluteUnderWSL reads the path of a Windows server that is called from WSL. Its backslashes are slashes by now.
func absoluteUnderWSL(path string, bases []string, takesRelative bool) (found []string) {
	path = strings.TrimPrefix(strings.Replace(path, "//?/UNC/", "//", 1), "//?/")
	if local, _ := paths.FromWindows(path); local != "" {
		return []string{local}
	}
	if strings.HasPrefix(path, "/") {
		for _, base := range bases {
			found = append(found, mountedDrive(base)+path)
		}
		return append(found, path)
	}
	return from(bases, path, takesRelative)
}

// mountedDrive returns the start of a path on a Windows drive under WSL, such as /mnt/c, or else "".
func mountedDrive(path string) string {
	const length = len("/mnt/c")
	if strings.HasPrefix(path, "/mnt/") && (len(path) == length || len(path) > length && path[length] == '/') && paths.UnderWSL() {
		return path[:length]
	}
	return ""
}
