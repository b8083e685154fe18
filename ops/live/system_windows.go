package live

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// listen opens a named pipe for this user alone. The library refuses clients on other machines.
func listen(_, id string) (net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	address := `\\.\pipe\queqiao-mcp-` + id + "-" + rand.Text()
	listener, err := winio.ListenPipe(address, &winio.PipeConfig{
		SecurityDescriptor: "D:P(A;;GA;;;" + user.User.Sid.String() + ")",
		InputBufferSize:    64 << 10,
		OutputBufferSize:   64 << 10,
	})
	if err != nil {
		return nil, err
	}
	// The library holds the name with an instance that it never serves. Windows lets no client open that one, but Wine
	// gives it to the first who comes before Accept.
	if placeholder, err := os.Open(address); err == nil {
		_ = placeholder.Close()
	}
	return listener, nil
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	connection, err := winio.DialPipeContext(ctx, address)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errGone
	}
	return connection, err
}

// removeAddress has nothing to do, since a pipe ends with its process.
func removeAddress(string) {}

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
