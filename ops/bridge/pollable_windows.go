package bridge

import "os"

// pollable changes nothing: an inherited Windows pipe cannot join the poller.
func pollable(file *os.File) *os.File { return file }
