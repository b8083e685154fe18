//go:build unix

package live

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const temporaryPrefix = "queqiao-mcp-live-"

// listen prefers the state folder. A socket's path may have only about 100 bytes, and some file systems hold no
// sockets, so a new temporary folder is the second choice.
func listen(folder, id string) (net.Listener, error) {
	listener, err := listenIn(folder, id)
	for _, parent := range []string{os.TempDir(), "/tmp"} {
		if err == nil {
			break
		}
		if folder, err = os.MkdirTemp(parent, temporaryPrefix); err != nil {
			continue
		}
		if listener, err = listenIn(folder, id); err != nil {
			_ = os.Remove(folder)
		}
	}
	return listener, err
}

// listenIn closes the folder to other users first, since a socket is created with the umask's permissions.
func listenIn(folder, id string) (net.Listener, error) {
	if err := os.Chmod(folder, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(folder, id+".sock")
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	connection, err := new(net.Dialer).DialContext(ctx, "unix", address)
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist) {
		return nil, errGone
	}
	return connection, err
}

// removeAddress removes a socket, and the temporary folder that was made for it.
func removeAddress(address string) {
	if info, err := os.Lstat(address); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(address)
	}
	if folder := filepath.Dir(address); strings.HasPrefix(filepath.Base(folder), temporaryPrefix) {
		_ = os.Remove(folder)
	}
}

// startDetached starts a command out of reach of its starter's terminal. It also withholds the descriptors that the
// starter inherited, since a shell would wait for the command to close a pipe or a lock among them.
func startDetached(newCommand func() *exec.Cmd, _ func(string)) (*exec.Cmd, error) {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if descriptor, err := strconv.Atoi(entry.Name()); err == nil && descriptor > syscall.Stderr {
			syscall.CloseOnExec(descriptor)
		}
	}
	cmd := newCommand()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}
