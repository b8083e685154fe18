package bridge

import (
	"sync"
	"time"
)

// workerRest is how long a worker waits for more work before it gives its stack back.
const workerRest = 5 * time.Second

// workers runs every task at once, on a resting goroutine if there is one. A new goroutine's stack is copied several
// times on its way down to the SDK's encoder, which is a quarter of a small call's work.
type workers struct {
	tasks   chan func()
	running sync.WaitGroup
}

func newWorkers() *workers { return &workers{tasks: make(chan func())} }

func (w *workers) run(task func()) {
	w.running.Add(1)
	select {
	case w.tasks <- task:
	default:
		go w.work(task)
	}
}

func (w *workers) work(task func()) {
	for rest := time.NewTimer(workerRest); ; {
		task()
		w.running.Done()
		rest.Reset(workerRest)
		select {
		case task = <-w.tasks:
		case <-rest.C:
			return
		}
	}
}
