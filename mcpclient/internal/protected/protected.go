// Package protected keeps a JSON record in a file that only this user can read: by the file's mode on Unix, and by
// DPAPI on Windows. The file is {"version": N, KEY: record}, or {"version": N, "dpapi": "…"} when it is encrypted.
package protected

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"queqiao-mcp/mcpclient/state"
)

// A Format is one kind of protected file.
type Format struct {
	Version int    // the newest, which Write uses
	Key     string // of the member that holds the record in the clear
}

// ErrDamaged is for a file that cannot be understood.
var ErrDamaged = errors.New("it is damaged")

// ErrEncrypted is for a file that DPAPI did not decrypt. The file may be sound: DPAPI also fails for another user, and
// in a session that has no password, as with an SSH key.
var ErrEncrypted = errors.New("it cannot be decrypted")

// A NewerError is the version of a file that a later release wrote.
type NewerError int

func (e NewerError) Error() string {
	return fmt.Sprintf("it was stored by a newer queqiao-mcp (format %d)", int(e))
}

// Read decodes the file's record. Its error is ErrDamaged, ErrEncrypted with the cause, a NewerError, or that of reading the file.
func (f Format) Read(path string, record any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var head struct {
		Version int    `json:"version"`
		DPAPI   []byte `json:"dpapi"`
	}
	err = json.Unmarshal(data, &head) // fills in the version even if a later format has changed another member's type
	if head.Version > f.Version {
		return NewerError(head.Version)
	}
	var members map[string]json.RawMessage
	if err != nil || head.Version < 1 || json.Unmarshal(data, &members) != nil {
		return ErrDamaged
	}
	plain := members[f.Key]
	if len(head.DPAPI) > 0 {
		if plain, err = decrypt(head.DPAPI); err != nil {
			return fmt.Errorf("%w (%w)", ErrEncrypted, err)
		}
	}
	if string(plain) == "null" || json.Unmarshal(plain, record) != nil {
		return ErrDamaged
	}
	return nil
}

// ReadAll visits the record of each file in a folder whose name matches a pattern, with what the pattern captures. It
// passes over a file that cannot be understood. Its error is for those that could not be read, which may pass.
func ReadAll[T any](f Format, folder string, pattern *regexp.Regexp, visit func(captured string, record T)) error {
	files, failure := os.ReadDir(folder)
	if errors.Is(failure, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		match := pattern.FindStringSubmatch(file.Name())
		if match == nil {
			continue
		}
		var record T
		err := f.Read(filepath.Join(folder, file.Name()), &record)
		if err == nil {
			visit(match[1], record)
		} else if _, unread := errors.AsType[*fs.PathError](err); unread {
			failure = errors.Join(failure, err)
		}
	}
	return failure
}

// Write replaces the file in one step, durably.
func (f Format) Write(path string, record any) error {
	file := map[string]any{"version": f.Version, f.Key: record}
	if encrypts {
		plain, err := json.Marshal(record)
		if err != nil {
			return err
		}
		encrypted, err := encrypt(plain)
		if err != nil {
			return err
		}
		file = map[string]any{"version": f.Version, "dpapi": encrypted}
	}
	data, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	return state.WriteDurably(path, append(data, '\n'))
}
