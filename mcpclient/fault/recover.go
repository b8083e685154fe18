package fault

import (
	"fmt"
	"os"
	"runtime/debug"
)

// Recover turns a panic into an error when it is deferred, so that a bug fails one request and not every server. The
// panic's value may hold anything, so only the stack is printed, on stderr.
func Recover(err *error) {
	if recovered := recover(); recovered != nil {
		fmt.Fprintf(os.Stderr, "queqiao-mcp: panic of type %T\n%s", recovered, debug.Stack())
		bug := New(OutcomeUnknown, "queqiao-mcp hit a bug of its own (%T). A tool call may have run: check before repeating it.", recovered)
		bug.Stage = Unknown
		*err = bug
	}
}
