// Package lazy compiles regular expressions on first use. Every command and script starts this executable, and would
// otherwise pay for all of them.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that gives the compiled pattern.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Matcher returns a function that reports whether a text matches the pattern.
func Matcher(pattern string) func(text string) bool {
	compiled := Regexp(pattern)
	return func(text string) bool { return compiled().MatchString(text) }
}
