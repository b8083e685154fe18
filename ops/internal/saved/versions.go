package saved

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// The earlier versions of NAME.js are NAME.js.versions/NUMBER.js, the newest with the highest number.
// NAME.js.previous, as release 0.3 wrote it, counts as the oldest.
const (
	versionsSuffix = ".versions"
	previousSuffix = ".previous"
	maxVersions    = 10
)

// Versions returns the files of the script's earlier versions, the newest first.
func (s *Script) Versions() (files []string) {
	entries, _ := os.ReadDir(s.Path + versionsSuffix) // without the folder there are none
	for _, entry := range entries {
		if versionNumber(entry.Name()) > 0 {
			files = append(files, filepath.Join(s.Path+versionsSuffix, entry.Name()))
		}
	}
	slices.SortFunc(files, func(a, b string) int { return versionNumber(b) - versionNumber(a) })
	if paths.Exists(s.Path + previousSuffix) {
		files = append(files, s.Path+previousSuffix)
	}
	return files
}

func versionNumber(path string) int {
	number, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(path), extension))
	return number
}

// replace copies the present version first and removes old ones last, so that a crash at any moment loses none.
// It writes through a link.
func (s *Script) replace(data []byte) error {
	present, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is a link to a file that is missing", s.Path)
	} else if err != nil || bytes.Equal(present, data) {
		return err
	}
	number := 1
	if earlier := s.Versions(); len(earlier) > 0 {
		number += versionNumber(earlier[0])
	}
	copied := filepath.Join(s.Path+versionsSuffix, strconv.Itoa(number)+extension)
	if err := state.WriteDurably(copied, present); err != nil {
		return err
	}
	target := paths.Real(s.Path)
	before, statErr := os.Stat(target)
	if err := state.WriteDurably(target, data); err != nil {
		_ = os.Remove(copied)
		return err
	}
	if statErr == nil {
		_ = os.Chmod(target, before.Mode().Perm()) // the script is saved either way
	}
	kept := map[string]bool{string(data): true}
	for _, file := range s.Versions() {
		if content, err := os.ReadFile(file); err == nil && (kept[string(content)] || len(kept) > maxVersions) {
			_ = os.Remove(file) // the next save tries again
		} else if err == nil {
			kept[string(content)] = true
		}
	}
	return nil
}
