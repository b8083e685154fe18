package process

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAServersOutputPipeIsEnlarged(t *testing.T) {
	p := start(t, actor("echo"))
	if size, err := unix.FcntlInt(p.Stdout.(*os.File).Fd(), unix.F_GETPIPE_SZ, 0); err != nil || size != outputPipeBytes {
		t.Errorf("the pipe holds %d bytes: %v", size, err)
	}
}
