// Package output makes the files that scripts write. It only ever adds a plain file to one folder.
package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"queqiao-mcp/mcpclient/fault"
)

const (
	// fullAt is the size of a folder's own files from which it takes no more.
	fullAt       = 1 << 30
	maxNameBytes = 255
)

// writing lets no two files be judged by the same total.
var writing sync.Mutex

// Write makes a new file in folder, which it creates if need be, and returns the file's path. workspaceRoot may be
// empty. Every error is a fault, and leaves no file.
func Write(folder, workspaceRoot, name string, content []byte) (string, error) {
	if problem := problemOf(name); problem != "" {
		return "", fault.New(fault.InvalidRequest, "the name %.100q %s. writeFile takes a plain file name, such as chart.png.", name, problem)
	}
	root, err := open(folder, workspaceRoot)
	if err != nil {
		return "", unusable(folder, err)
	}
	defer func() { _ = root.Close() }()
	writing.Lock()
	defer writing.Unlock()
	size, err := sizeOfFiles(root)
	if err != nil {
		return "", unusable(folder, err)
	}
	if size >= fullAt {
		return "", fault.New(fault.TooLarge, `the files in "outputFolder" (%s) hold 1 GiB, so nothing was written. The owner can move or delete some.`, folder)
	}
	path := filepath.Join(folder, name)
	switch err := create(root, name, content); {
	case errors.Is(err, fs.ErrExist):
		return "", fault.New(fault.InvalidRequest, "%s exists already, and writeFile never overwrites. Choose another name.", path)
	case err != nil:
		return "", unusable(folder, err)
	}
	return path, nil
}

// problemOf says why a name is refused. The rules are the same on every system.
func problemOf(name string) string {
	isHidden := func(r rune) bool {
		return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == unicode.ReplacementChar
	}
	switch {
	case name == "":
		return "is empty"
	case len(name) > maxNameBytes:
		return "has more than 255 bytes"
	case strings.ContainsAny(name, `/\`):
		return "has a folder or a slash in it"
	case strings.ContainsAny(name, `:*?"<>|`):
		return `has one of : * ? " < > |`
	case strings.ContainsFunc(name, isHidden):
		return "has a control character, or one that is not valid"
	case strings.Trim(name, ". ") != name:
		return "begins or ends with a dot or a space"
	case regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`).MatchString(name):
		return "is that of a Windows device"
	}
	return ""
}

// open follows no link within a Workspace, since whatever can write there could have planted it. Other links on the way
// to the folder are the owner's own.
func open(folder, workspaceRoot string) (*os.Root, error) {
	inside, err := filepath.Rel(workspaceRoot, folder)
	if err != nil || !filepath.IsLocal(inside) {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, err
		}
		return os.OpenRoot(folder)
	}
	workspace, err := os.OpenRoot(workspaceRoot)
	if err != nil {
		return nil, err
	}
	defer func() { _ = workspace.Close() }()
	path := ""
	for part := range strings.SplitSeq(inside, string(filepath.Separator)) {
		path = filepath.Join(path, part)
		if info, err := workspace.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, errors.New(path + " is a link in the Workspace")
		}
	}
	if err := workspace.MkdirAll(inside, 0o777); err != nil {
		return nil, err
	}
	return workspace.OpenRoot(inside)
}

// sizeOfFiles counts neither folders nor what links point to.
func sizeOfFiles(root *os.Root) (size int64, err error) {
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	return size, err
}

// create fails with fs.ErrExist if the name is taken, even by a link to nothing.
func create(root *os.Root, name string, content []byte) error {
	if _, err := root.Lstat(name); err == nil { // O_EXCL alone does not say so of a folder on Windows
		return fs.ErrExist
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}

func unusable(folder string, err error) error {
	return fault.New(fault.ConfigInvalid, `nothing was written to "outputFolder" (%s): %v. The owner can correct that, or name another folder.`, folder, err)
}
