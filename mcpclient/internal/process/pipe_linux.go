package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// outputPipeBytes is twice the default, so that a server goes on writing a large result while we read it. More gains
// nothing, and counts against the user's quota of pipe memory.
const outputPipeBytes = 128 << 10

// enlargePipe leaves the pipe as it is if the system refuses.
func enlargePipe(writeEnd *os.File) {
	_, _ = unix.FcntlInt(writeEnd.Fd(), unix.F_SETPIPE_SZ, outputPipeBytes)
}
