package protected

import (
	"bytes"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

const encrypts = true

// encrypt encrypts data for the current Windows user.
func encrypt(plain []byte) ([]byte, error) {
	var encrypted windows.DataBlob
	if err := windows.CryptProtectData(blob(plain), nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, &encrypted); err != nil {
		return nil, err
	}
	return release(encrypted), nil
}

func decrypt(encrypted []byte) ([]byte, error) {
	var plain windows.DataBlob
	if err := windows.CryptUnprotectData(blob(encrypted), nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, &plain); err != nil {
		return nil, fmt.Errorf("DPAPI: %w", err)
	}
	return release(plain), nil
}

func blob(data []byte) *windows.DataBlob {
	return &windows.DataBlob{Size: uint32(len(data)), Data: unsafe.SliceData(data)}
}

// release copies a blob that Windows allocated, and frees it.
func release(b windows.DataBlob) []byte {
	data := bytes.Clone(unsafe.Slice(b.Data, b.Size))
	_, _ = windows.LocalFree(windows.Handle(unsafe.Pointer(b.Data)))
	return data
}
