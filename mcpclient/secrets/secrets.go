// Package secrets is the owner's store of secrets, to which a config refers by name. Each has a file of its own, which
// is protected as the tokens are. Reserved records lie in the same folder, under names that no secret can have.
package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/protected"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// MaxBytes bounds a secret.
const MaxBytes = 64 << 10

// NameRule says what IsName accepts.
const NameRule = `up to 100 letters, digits, "_", "." and "-", with no "." or "-" in front`

// ErrNotStored is the error of Get and Remove for a name that has no secret.
var ErrNotStored = errors.New("it is not stored")

var secretFormat = protected.Format{Version: 1, Key: "secret"}

// A Secret is a name and its value.
type Secret struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// IsName reports whether a secret can have this name.
func IsName(name string) bool {
	isForeign := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("_.-", r)
	}
	return name != "" && name[0] != '.' && name[0] != '-' && utf8.RuneCountInString(name) <= 100 && !strings.ContainsFunc(name, isForeign)
}

// Folder returns the store's folder.
func Folder(dir state.Dir) string { return dir.Path("secrets") }

// Holds reports whether a path leads into the store.
func Holds(dir state.Dir, path string) bool { return paths.Contains(Folder(dir), path) }

const secretSuffix = ".secret.json"

func pathOf(dir state.Dir, name string) string {
	return filepath.Join(Folder(dir), state.FileName(name)+secretSuffix)
}

// Get returns a secret.
func Get(dir state.Dir, name string) (string, error) {
	var stored Secret
	err := secretFormat.Read(pathOf(dir, name), &stored)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", ErrNotStored
	case err == nil && (stored.Name != name || stored.Value == ""):
		return "", protected.ErrDamaged
	}
	return stored.Value, err
}

// Check returns the error with which Set would refuse a secret, or nil. It quotes neither argument: they may be swapped.
func Check(name, value string) error {
	switch value = strings.TrimSpace(value); {
	case !IsName(name):
		return fault.New(fault.InvalidRequest, "a secret's name is %s.", NameRule)
	case value == "":
		return fault.New(fault.InvalidRequest, "the secret is empty, so nothing was stored.")
	case len(value) > MaxBytes:
		return fault.New(fault.TooLarge, `the secret is over %d KiB. Keep it in a file, and refer to that with {"file": "PATH"}.`, MaxBytes>>10)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return fault.New(fault.InvalidRequest, "the secret is not UTF-8 text, so nothing was stored.")
	}
	return nil
}

// Set stores a secret without the white space around it. It replaces one of that name, unless a later release wrote it.
func Set(dir state.Dir, name, value string) error {
	if err := Check(name, value); err != nil {
		return err
	}
	_, err := Get(dir, name)
	if _, newer := errors.AsType[protected.NewerError](err); !newer {
		err = secretFormat.Write(pathOf(dir, name), Secret{name, strings.TrimSpace(value)})
	}
	if err != nil {
		return fmt.Errorf("cannot store the secret in %s: %w", pathOf(dir, name), err)
	}
	return nil
}

// Remove deletes a secret, even a damaged one.
func Remove(dir state.Dir, name string) error {
	err := os.Remove(pathOf(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNotStored
	}
	return err
}

// List returns the names of the secrets in order, and an error for each file that cannot be read.
func List(dir state.Dir) (names []string, problems []error) {
	files, err := os.ReadDir(Folder(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		problems = append(problems, err)
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), secretSuffix) {
			continue
		}
		var stored Secret
		path := filepath.Join(Folder(dir), file.Name())
		if err := secretFormat.Read(path, &stored); err != nil {
			problems = append(problems, fmt.Errorf("cannot read %s: %w", path, err))
		} else if path == pathOf(dir, stored.Name) {
			names = append(names, stored.Name)
		}
	}
	slices.Sort(names)
	return names, problems
}

var (
	secretFile   = lazy.Regexp(`^([\w-]*)` + regexp.QuoteMeta(secretSuffix) + `$`)
	reservedFile = lazy.Regexp(`^([\w-]*)-[0-9a-f]{12}` + regexp.QuoteMeta(reservedSuffix) + `$`)
)

// All returns every secret, and each text member of a reserved record under the record's name, so that they can be
// redacted. Its error is for files that could not be read just now.
func All(dir state.Dir) (all []Secret, err error) {
	secretsErr := protected.ReadAll(secretFormat, Folder(dir), secretFile(), func(_ string, stored Secret) { all = append(all, stored) })
	reservedErr := protected.ReadAll(reservedFormat, Folder(dir), reservedFile(), func(name string, record map[string]any) {
		for _, member := range record {
			if text, isText := member.(string); isText {
				all = append(all, Secret{name, text})
			}
		}
	})
	return all, errors.Join(secretsErr, reservedErr)
}
