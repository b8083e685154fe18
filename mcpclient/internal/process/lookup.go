package process

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/paths"
)

// LookPath returns the absolute path of the file that Start would run.
// Unlike exec.LookPath, it goes by the server's PATH, PATHEXT and folder rather than ours.
func LookPath(spec Spec) (string, error) {
	dir, err := workingFolder(spec.Dir)
	if err != nil {
		return "", err
	}
	bare := filepath.Base(spec.Command) == spec.Command
	folders := []string{dir}
	if bare {
		folders = searchPath(spec, dir)
	}
	names := fileNames(spec)
	var unusable string
	for _, folder := range folders {
		for _, name := range names {
			path := resolve(folder, name)
			if info, err := os.Stat(path); err != nil || info.IsDir() || isStoreStub(path) {
				continue
			}
			if isProgram(path) {
				return path, nil
			}
			unusable = cmp.Or(unusable, path)
		}
	}
	if unusable != "" {
		return "", notAProgram(unusable)
	}
	return "", notFound(spec.Command, dir, bare)
}

// workingFolder returns dir as an absolute path, or an error that says why a server cannot run there.
func workingFolder(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf(`the working folder %s does not exist. Create it, or correct "cwd"`, dir)
	case err != nil:
		return "", fmt.Errorf(`the working folder cannot be used (%w). Correct "cwd"`, err)
	case !info.IsDir():
		return "", fmt.Errorf(`the working folder %s is a file. Set "cwd" to a folder`, dir)
	}
	return dir, nil
}

// searchPath returns the folders of the server's PATH. A relative entry counts only if the server's own env sets it,
// because an inherited one was relative to some other folder.
func searchPath(spec Spec, dir string) (folders []string) {
	list, own := spec.variable("PATH")
	for _, entry := range filepath.SplitList(list) {
		if filepath.IsAbs(entry) || own && entry != "" {
			folders = append(folders, resolve(dir, entry))
		}
	}
	return folders
}

func resolve(dir, path string) string { return filepath.Clean(paths.From(dir, path)) }

// fileNames returns the names that the command may have in a folder, best first.
func fileNames(spec Spec) (names []string) {
	if onWindows && !hasProgramExtension(spec.Command) {
		extensions, _ := spec.variable("PATHEXT")
		for extension := range strings.SplitSeq(cmp.Or(extensions, ".com;.exe;.bat;.cmd"), ";") {
			if hasProgramExtension(extension) {
				names = append(names, spec.Command+strings.ToLower(extension))
			}
		}
	}
	return append(names, spec.Command)
}

// hasProgramExtension reports whether Windows runs such a file as a program. The rest of PATHEXT, such as .js, does
// not count, because Windows would open it with whatever application is registered.
func hasProgramExtension(path string) bool {
	return slices.Contains([]string{".com", ".exe", ".bat", ".cmd"}, strings.ToLower(filepath.Ext(path)))
}

func isProgram(path string) bool {
	if onWindows {
		return hasProgramExtension(path)
	}
	_, err := exec.LookPath(path)
	return err == nil
}

// isStoreStub reports whether a file is the python.exe or python3.exe that Windows has on PATH in place of Python, and
// that only offers to install it. A Python from the Store is an alias in the same place, but with another target.
func isStoreStub(path string) bool {
	return strings.Contains(strings.ToLower(aliasData(path)), `\appinstallerpythonredirector.exe`)
}

// aliasData is a variable because tests cannot make an app execution alias.
var aliasData = readAlias

const useInterpreter = `name its interpreter (such as node or python) in "command" and the file in "args"`

func notAProgram(path string) error {
	if onWindows {
		return fmt.Errorf("%s is not executable: it is no .exe, .com, .cmd or .bat file. For a script, %s", path, useInterpreter)
	}
	return fmt.Errorf("%s is not executable. Allow it with chmod +x, or %s", path, useInterpreter)
}

func notFound(command, dir string, bare bool) error {
	place, cure := "on PATH", `Install it, or give its full path in "command"`
	if !bare {
		path := resolve(dir, command)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return fmt.Errorf(`%s is a folder. Set "command" to a program`, path)
		}
		place, cure = "at "+path, `Correct "command"; a relative path starts at "cwd"`
	}
	cure = cmp.Or(cureForMissing(command, onWindows), cure)
	if strings.ContainsAny(command, ` "'`) {
		cure += `. It takes the program alone, without quotes; arguments go in "args"`
	}
	return fmt.Errorf(`command "%s" was not found %s. %s`, command, place, cure)
}
