// Package stack spares a new goroutine the cost of growing its stack in steps.
package stack

// Reserve grows the calling goroutine's stack to the 16 KiB that a tool call needs. Call it first, while there is
// little to copy. Growing on demand copies every frame at each doubling, which took a fifth of a small call's work.
func Reserve() { largeFrame(0) }

// largeFrame has its frame even though it never touches the array.
//
//go:noinline
func largeFrame(i int) byte {
	if i == 0 {
		return 0
	}
	var frame [10 << 10]byte
	return frame[i]
}
