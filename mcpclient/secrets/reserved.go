package secrets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"queqiao-mcp/mcpclient/internal/protected"
	"queqiao-mcp/mcpclient/state"
)

const reservedSuffix = ".reserved.json"

var reservedFormat = protected.Format{Version: 1, Key: "reserved"}

// A Reserved is a record of the program's own, kept as JSON. No config entry and no secret command can name or read it.
type Reserved[T any] struct {
	State state.Dir
	Name  string
}

func (r Reserved[T]) path() string {
	return filepath.Join(Folder(r.State), state.FileName(r.Name)+reservedSuffix)
}

// Read returns the record, or the zero value if none is stored. A file that cannot be understood is an error.
func (r Reserved[T]) Read() (T, error) {
	var record, none T
	if err := reservedFormat.Read(r.path(), &record); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return none, fmt.Errorf("cannot read %s: %w", r.path(), err)
	}
	return record, nil
}

// Update reads the record, lets change work on it and saves it, under a lock that all processes share. What change did
// is saved even if it returns an error, so that a refusal can be counted. A failure to save wins over that error.
func (r Reserved[T]) Update(ctx context.Context, change func(*T) error) error {
	return r.locked(ctx, func() error {
		record, err := r.Read()
		if err != nil {
			return err
		}
		before, _ := json.Marshal(record) // Write reports a record that cannot be encoded
		failure := change(&record)
		if after, err := json.Marshal(record); err == nil && bytes.Equal(before, after) {
			return failure
		}
		if err := reservedFormat.Write(r.path(), record); err != nil {
			return fmt.Errorf("cannot write %s: %w", r.path(), err)
		}
		return failure
	})
}

// Remove deletes the record, even a damaged one. It is no error if there is none.
func (r Reserved[T]) Remove(ctx context.Context) error {
	return r.locked(ctx, func() error {
		if err := os.Remove(r.path()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

func (r Reserved[T]) locked(ctx context.Context, work func() error) error {
	unlock, err := state.Lock(ctx, r.path()+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	state.RemovePartials(r.path())
	return work()
}
