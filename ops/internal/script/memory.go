package script

import (
	"runtime"
	"sync/atomic"
)

// All scripts of a process share one budget for the results that the parent holds for them. A call reserves as much as
// its server's last answer took, which is nothing for the first ones. The amount is corrected when its answer has come,
// and freed when the engine has taken that. The results retained for a failure's report count too.
//
// While the budget is spent, a script has only one call at a time on each server whose answers are large. It always
// has that one, so no script can block another.
const (
	resultBudget = 128 << 20
	largeResult  = 1 << 20
)

var budgetInUse atomic.Int64

func budgetIsSpent() bool { return budgetInUse.Load() > resultBudget }

// budgetAllows reports whether there is room for another result of this size.
func budgetAllows(size int) bool {
	return size < largeResult || budgetInUse.Load()+int64(size) <= resultBudget
}

// collectAfter frees the copies that reading a very large result has left, if the budget is spent. The collector's own
// pace would let the heap double first.
func collectAfter(size int) {
	if size >= 8*largeResult && budgetIsSpent() {
		runtime.GC()
	}
}

// A share is what one script has of the budget. It is safe for concurrent use.
type share struct{ bytes atomic.Int64 }

// add takes more of the budget or, if size is negative, gives some back.
func (s *share) add(size int) {
	s.bytes.Add(int64(size))
	budgetInUse.Add(int64(size))
}

func (s *share) free() { budgetInUse.Add(-s.bytes.Swap(0)) }
