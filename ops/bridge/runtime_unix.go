//go:build unix

package bridge

import (
	"os"
	"runtime"
	"syscall"
)

// tuneRuntime suits a relay, and returns the stdin to read. It uses no variables, which servers would inherit.
func tuneRuntime() *os.File {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 || syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin
	}
	// Waking a second thread costs more than a small call's work. One is enough once no read blocks it.
	// Stdout stays out of the poller, which would wake us each time the launcher reads.
	runtime.GOMAXPROCS(1)
	return os.NewFile(uintptr(syscall.Stdin), os.Stdin.Name())
}
