package state

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/lazy"
)

const (
	partialPrefix = ".partial-"
	// abandonedAfter is the age at which a partial file can only be that of a killed process.
	abandonedAfter = 10 * time.Minute
)

// WriteFile replaces a file, for this user alone. Readers see the old content or the new, never a part.
func WriteFile(path string, data []byte) error { return writeFile(path, data, false) }

// WriteDurably is WriteFile for what cannot be made again: the content also outlasts a power cut.
func WriteDurably(path string, data []byte) error { return writeFile(path, data, true) }

// writeFile writes a partial file beside the target, and then renames it.
func writeFile(path string, data []byte, durably bool) error {
	folder := filepath.Dir(path)
	if err := MakeDir(folder); err != nil {
		return err
	}
	if _, swept := sweptFolders.LoadOrStore(folder, true); !swept {
		removePartials(folder, isAbandoned)
	}
	file, err := os.CreateTemp(folder, partialPrefixOf(path)+"*")
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && durably {
		err = file.Sync()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = replace(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// sweptFolders holds the folders that this process has cleared of abandoned partial files. Once is enough.
var sweptFolders sync.Map

func partialPrefixOf(path string) string { return partialPrefix + FileName(filepath.Base(path)) + "-" }

// partialName matches the file of a write that is under way or was killed. Those of 0.1.0 lack the middle part.
var partialName = lazy.Regexp(`^\.partial-([\w-]*-[0-9a-f]{12}-)?\d+$`)

// RemovePartials removes what killed writes of a file have left beside it. The caller must hold the lock that all
// writers of that file take.
func RemovePartials(path string) {
	prefix := partialPrefixOf(path)
	removePartials(filepath.Dir(path), func(entry os.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), prefix) || isAbandoned(entry)
	})
}

func removePartials(folder string, isLeftover func(os.DirEntry) bool) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if partialName().MatchString(entry.Name()) && isLeftover(entry) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

func isAbandoned(entry os.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > abandonedAfter
}
