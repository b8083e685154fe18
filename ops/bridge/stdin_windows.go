package bridge

import "os"

// Stdin returns the launcher's pipe, which cannot be polled here.
func Stdin() *os.File { return os.Stdin }
