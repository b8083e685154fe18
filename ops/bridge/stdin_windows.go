package bridge

import "os"

// stdin returns the launcher's pipe, which cannot be polled here.
func stdin() *os.File { return os.Stdin }
