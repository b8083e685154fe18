package bridge

import "os"

// tuneRuntime changes nothing: reads from pipes block here, and would hold up a single thread.
func tuneRuntime() *os.File { return os.Stdin }
