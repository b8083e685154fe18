package state

import (
	"sync"
	"sync/atomic"
	"time"
)

// A FileCache keeps what was made of one file, until any process changes, replaces, creates or removes that file. The
// zero value is ready to use, concurrently.
type FileCache[T any] struct {
	loading sync.Mutex
	last    atomic.Pointer[loaded[T]]
}

type loaded[T any] struct {
	value T
	stamp stamp
	// reliable says that any later change to the file will change its stamp, so that comparing stamps is enough.
	reliable bool
}

// Get returns the value for the file at path, which costs one stat while the file stays the same. Otherwise it calls
// load, one caller at a time, with the previous value. A load that fails is tried again at the next Get.
func (c *FileCache[T]) Get(path string, load func(previous T) (T, error)) (T, error) {
	if last := c.last.Load(); last != nil && last.reliable && last.stamp == stampOf(path) {
		return last.value, nil
	}
	c.loading.Lock()
	defer c.loading.Unlock()
	var previous T
	if last := c.last.Load(); last != nil {
		previous = last.value
	}
	before := stampOf(path) // taken first, so that the next Get notices a write that happens during the load
	settled := !before.isRecent()
	value, err := load(previous)
	c.last.Store(&loaded[T]{value: value, stamp: before, reliable: settled && err == nil})
	return value, err
}

// A stamp is what one stat says about a file's content. It is zero for a missing file.
type stamp struct {
	identity          uint64
	size              int64
	modified, changed int64 // nanoseconds since 1970
}

// isRecent reports whether another write could still fall within the same tick of the file system's clock.
func (s stamp) isRecent() bool {
	tick := 50 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second // FAT, HFS+ and some network drives keep no fractions
	}
	return time.Since(time.Unix(0, s.changed)).Abs() < tick
}
