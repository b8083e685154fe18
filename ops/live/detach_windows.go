package live

import (
	"errors"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// startDetached starts a command with a hidden console of its own and outside its starter's Job Object, since a shell
// may end all that is in either. If that job lets no process leave, the command runs inside it, with a warning.
func startDetached(newCommand func() *exec.Cmd, warn func(string)) (*exec.Cmd, error) {
	start := func(flags uint32) (*exec.Cmd, error) {
		cmd := newCommand()
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags | windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
		return cmd, cmd.Start()
	}
	cmd, err := start(windows.CREATE_BREAKAWAY_FROM_JOB)
	if !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return cmd, err
	}
	if cmd, err = start(0); err == nil {
		warn("This shell lets no process leave its Job Object, so the kept executable may end with it. " +
			"To keep it longer, run stop, and give the first --live command in another terminal.")
	}
	return cmd, err
}
