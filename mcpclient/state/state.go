// Package state keeps the files that outlive a process: catalogues, logs, stored results and tokens.
// Several Workers and the command line may use one folder at once.
package state

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"queqiao-mcp/mcpclient/lazy"
)

// Variable is the environment variable that names the state folder.
const Variable = "QUEQIAO_MCP_STATE_DIR"

const folderName = "queqiao-mcp"

// A Dir is the folder that holds this user's state. It is created on the first write.
type Dir string

// Default returns QUEQIAO_MCP_STATE_DIR, or else the platform's per-user place.
func Default() (Dir, error) {
	if dir := os.Getenv(Variable); dir != "" {
		absolute, err := filepath.Abs(dir)
		return Dir(absolute), err
	}
	base, err := userStateDir()
	if err != nil {
		return "", fmt.Errorf("no folder for caches and logs (%w); set QUEQIAO_MCP_STATE_DIR", err)
	}
	return Dir(filepath.Join(base, folderName)), nil
}

func userStateDir() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LOCALAPPDATA%, which does not roam
	case "darwin":
		return os.UserConfigDir() // Application Support: the system may purge Caches, and tokens with it
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// Data returns the folder for what servers keep. It lies apart from the usual state folder, so that deleting that one
// loses no server's data. A state folder that the user chose holds both.
func (d Dir) Data() Dir {
	if usual, err := Default(); err != nil || d != usual || os.Getenv(Variable) != "" {
		return d
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return d + "-data" // these systems have one place for both
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return Dir(filepath.Join(dir, folderName))
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return d + "-data"
	}
	return Dir(filepath.Join(home, ".local", "share", folderName))
}

// Path joins elements to the folder.
func (d Dir) Path(elements ...string) string {
	return filepath.Join(append([]string{string(d)}, elements...)...)
}

var unsafeInFileName = lazy.Regexp(`[^A-Za-z0-9_-]+`)

// FileName turns any name into a readable file name that no other name shares, on every file system.
func FileName(name string) string {
	return fmt.Sprintf("%.40s-%s", unsafeInFileName().ReplaceAllString(name, "_"), Hash(6, name))
}

// Hash returns the first size bytes of a text's SHA-256, in hex. Stored files are named by it, so it must never change.
func Hash(size int, text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:size])
}

// Lock takes the lock file at path, across processes, waiting for as long as ctx allows.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := MakeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}
