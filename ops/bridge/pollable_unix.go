//go:build unix

package bridge

import (
	"os"
	"syscall"
)

// pollable hands a pipe or socket to Go's poller. A blocking read would hold the only thread until the runtime
// noticed, which takes longer than a whole call.
func pollable(file *os.File) *os.File {
	info, err := file.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return file
	}
	descriptor := file.Fd()
	if syscall.SetNonblock(int(descriptor), true) != nil {
		return file
	}
	return os.NewFile(descriptor, file.Name())
}
