//go:build unix

package bridge

import (
	"os"
	"syscall"
)

// stdin returns the launcher's pipe, read through Go's poller. A blocking read would hold its thread just when a
// request is ready to run there, so that each request waited for another thread to wake.
func stdin() *os.File {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 || syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin
	}
	return os.NewFile(uintptr(syscall.Stdin), os.Stdin.Name())
}
