//go:build !linux

package process

import "os"

// enlargePipe does nothing, since only Linux can resize a pipe.
func enlargePipe(*os.File) {}
