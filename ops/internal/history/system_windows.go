package history

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

const openFlags = os.O_RDONLY

const errOtherDrive = windows.ERROR_NOT_SAME_DEVICE

// identify returns what a file keeps when it is moved, and its number of hard links. id is empty if Windows does not tell.
func identify(path string, _ fs.FileInfo) (id string, hardLinks int) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return "", 1
	}
	// Without any access, this opens a locked file too, and is in nobody's way.
	const flags = windows.FILE_FLAG_BACKUP_SEMANTICS | windows.FILE_FLAG_OPEN_REPARSE_POINT
	const sharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, 0, sharing, nil, windows.OPEN_EXISTING, flags, 0)
	if err != nil {
		return "", 1
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(handle, &info) != nil {
		return "", 1
	}
	return fmt.Sprintf("%x:%x:%x", info.VolumeSerialNumber, info.FileIndexHigh, info.FileIndexLow), int(info.NumberOfLinks)
}
