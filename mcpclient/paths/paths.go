// Package paths finds the config file, makes the paths that people write absolute, and compares them.
package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Absolute starts a relative path at the current folder. If that folder is gone, it returns the path as it is.
func Absolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// ExpandHome replaces a leading ~ by the home folder.
func ExpandHome(path string) (string, error) {
	if startsAtHome := path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]); !startsAtHome {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return home + path[1:], err
}

// From starts a relative path at base. On Windows, a path from the root of a drive takes base's drive.
func From(base, path string) string {
	switch {
	case filepath.IsAbs(path):
		return path
	case path != "" && os.IsPathSeparator(path[0]):
		return filepath.Join(filepath.VolumeName(base), path)
	}
	return filepath.Join(base, path)
}

// IsRelative reports whether a path starts at the working folder. An empty one does not.
func IsRelative(path string) bool {
	return path != "" && !os.IsPathSeparator(path[0]) && filepath.VolumeName(path) == ""
}

// IsNetwork reports whether a path names a Windows share or device. Windows sends the user's login to a share that is
// only looked at.
func IsNetwork(path string) bool { return len(filepath.VolumeName(path)) > len("C:") }

// Real follows the symbolic links in a path, as far as the path exists.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// Contains reports whether path is folder or lies under it, once symbolic links are followed. Neither has to exist.
func Contains(folder, path string) bool {
	folder = Real(filepath.Clean(folder))
	for path = Real(filepath.Clean(path)); path != folder && !Same(path, folder); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// Exists reports whether there is a file or a folder at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Same reports whether two paths lead to one existing file or folder.
func Same(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// Canonical returns the one spelling of a file's path under which we keep what belongs to that file. The file itself
// is not followed if it is a link, because tools that manage dotfiles give it a new target at each change.
func Canonical(path string) string {
	path = Absolute(path)
	path = filepath.Join(Real(filepath.Dir(path)), filepath.Base(path))
	if runtime.GOOS != "linux" {
		return strings.ToLower(path)
	}
	return path
}

// ConfigFile returns QUEQIAO_MCP_CONFIG, or else UsualConfigFile. It is absolute.
func ConfigFile() (string, error) {
	// cmd.exe keeps the quotes of set NAME="…" in the value.
	path := strings.Trim(os.Getenv("QUEQIAO_MCP_CONFIG"), `" `)
	if path == "" {
		return UsualConfigFile()
	}
	path, err := ExpandHome(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// UsualConfigFile returns the config file's usual place on this platform.
func UsualConfigFile() (string, error) {
	variable, inHome := "XDG_CONFIG_HOME", ".config"
	file := "queqiao/extensions/mcp/config.json"
	if runtime.GOOS == "windows" {
		variable, inHome = "LOCALAPPDATA", "AppData/Local"
		file = "Queqiao/extensions/mcp/config.json"
	}
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, file), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no place for the config file (%w); set QUEQIAO_MCP_CONFIG", err)
	}
	return filepath.Abs(filepath.Join(home, inHome, file))
}
