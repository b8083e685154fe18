package process

import (
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// readAlias returns the names that an app execution alias holds, its target's path among them. For any other file, and
// for one that cannot be read, it returns "".
func readAlias(path string) string {
	file, err := windows.CreateFile(wide(path), 0, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = windows.CloseHandle(file) }()
	var point struct { // REPARSE_DATA_BUFFER
		tag       uint32
		length, _ uint16
		data      [windows.MAXIMUM_REPARSE_DATA_BUFFER_SIZE / 2]uint16
	}
	var returned uint32
	err = windows.DeviceIoControl(file, windows.FSCTL_GET_REPARSE_POINT, nil, 0,
		(*byte)(unsafe.Pointer(&point)), windows.MAXIMUM_REPARSE_DATA_BUFFER_SIZE, &returned, nil)
	const appExecLink = 0x8000001b // IO_REPARSE_TAG_APPEXECLINK
	if err != nil || point.tag != appExecLink {
		return ""
	}
	return string(utf16.Decode(point.data[:point.length/2]))
}
