//go:build unix

package protected

import "errors"

// On Unix the file's mode is its protection.
const encrypts = false

func encrypt([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
func decrypt([]byte) ([]byte, error) { return nil, errors.New("it was encrypted on Windows") }
