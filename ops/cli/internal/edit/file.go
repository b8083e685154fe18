package edit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
)

const (
	lockTimeout = 30 * time.Second
	maxSymlinks = 40
)

// DryRun is like Update, but takes no lock and writes nothing.
func DryRun(_ context.Context, path string, change func(*Document) error) error {
	document, _, err := open(path)
	if err != nil {
		return err
	}
	return ifSound(change)(document)
}

// ifSound makes a change fail on a file that has a mistake in a top-level key.
func ifSound(change func(*Document) error) func(*Document) error {
	return func(d *Document) error {
		if d.mistake != nil {
			return d.mistake
		}
		return change(d)
	}
}

func open(path string) (_ *Document, data []byte, err error) {
	data, err = jsonc.ReadFile(path, config.MaxFileBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, cannotChange(path, err)
	}
	document, err := newDocument(path, jsonc.Decode(data))
	return document, data, err
}

// Update lets change work on the file at path, and saves the result in one step. Other processes that use Update
// wait their turn. Nothing is written if the file does not parse, if change fails, or if it changes nothing.
func Update(ctx context.Context, path string, change func(*Document) error) error {
	return update(ctx, path, ifSound(change))
}

// update is Update that also takes a file with a mistake in a top-level key.
func update(ctx context.Context, path string, change func(*Document) error) error {
	target := followLinks(path)
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	// The lock is beside the file, because its writers need not share a state folder.
	unlock, err := state.Lock(ctx, filepath.Join(filepath.Dir(target), "."+filepath.Base(target)+".lock"))
	if err != nil {
		return cannotChange(path, err)
	}
	defer unlock()
	state.RemovePartials(target)

	document, data, err := open(path)
	if err != nil {
		return err
	}
	before := document.text
	if err := change(document); err != nil || document.text == before {
		return err
	}
	if err := save(target, document.text, encodingOf(data)); err != nil {
		return cannotChange(path, err)
	}
	return nil
}

func cannotChange(path string, err error) error {
	return fault.New(fault.ConfigInvalid, "cannot change %s: %v. Correct that, and try again.", path, err)
}

// followLinks returns the file that symbolic links lead to. Unlike filepath.EvalSymlinks, it does not need that file to exist.
func followLinks(path string) string {
	for range maxSymlinks {
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

// encodingOf keeps a byte order mark, without which Windows PowerShell would misread the file.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	}
	return unicode.UTF8
}

func save(path, text string, as encoding.Encoding) error {
	data, err := as.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return err
	}
	if len(data) > config.MaxFileBytes {
		return fmt.Errorf("it would grow past the limit of %d MiB", config.MaxFileBytes>>20)
	}
	old, err := os.Stat(path)
	if err != nil {
		return state.WriteDurably(path, data)
	}
	if old.Mode().Perm()&0o200 == 0 { // replacing it by a rename would ignore the permission
		return errors.New("it is read-only")
	}
	if err := state.WriteDurably(path, data); err != nil {
		return err
	}
	return os.Chmod(path, old.Mode().Perm())
}
