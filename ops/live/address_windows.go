package live

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"os"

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
