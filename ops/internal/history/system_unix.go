//go:build unix

package history

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// openFlags keep a file that has just become a pipe from blocking its reader.
const openFlags = os.O_RDONLY | syscall.O_NONBLOCK

const errOtherDrive = syscall.EXDEV

// identify returns what a file keeps when it is moved, and its number of hard links.
func identify(_ string, info fs.FileInfo) (id string, hardLinks int) {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%x:%x", stat.Dev, stat.Ino), int(stat.Nlink)
}
