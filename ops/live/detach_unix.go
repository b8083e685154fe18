//go:build unix

package live

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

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
