package bridge

import "runtime"

// tuneRuntime suits a relay. It is done here and not by variables, which servers written in Go would inherit.
func tuneRuntime() {
	// Waking a second thread costs more than a small call's work.
	runtime.GOMAXPROCS(1)
}
