package files

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
)

// at makes files of names such as "a/b" and "link>target".
func at(names ...string) (named []File) {
	for _, name := range names {
		path, target, isLink := strings.Cut(name, ">")
		if !isLink {
			target = path
		}
		named = append(named, File{Path: filepath.FromSlash("/" + path), Target: filepath.FromSlash("/" + target)})
	}
	return named
}

func TestWhichWritesWait(t *testing.T) {
	for _, c := range []struct {
		first, second []File
		waits         bool
	}{
		{at("a/x"), at("a/x"), true},
		{at("a/x", "b"), at("c", "b"), true},
		{at("a"), at("a/b/x"), true},
		{at("a/b/x"), at("a"), true},
		{at("link>a/x"), at("a/x"), true},
		{at("a/x"), at("A/X"), Same("a", "A")},
		{at("a/x"), at("a/y"), false},
		{at("a"), at("ab"), false},
		{at(""), at("a"), false},
		{nil, at("a"), false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var locks Locks
			_, err := locks.Acquire(t.Context(), c.first, Holder{Name: "the first"})
			must(t, err)
			start := time.Now()
			_, err = locks.Acquire(t.Context(), c.second, Holder{Name: "the second"})
			timedOut := fault.Is(err, fault.Timeout) && time.Since(start) == maxWait && strings.Contains(err.Error(), "the first")
			if c.waits && !timedOut || !c.waits && err != nil {
				t.Errorf("%v behind %v: %v", c.second, c.first, err)
			}
		})
	}
}

func TestWritesGoInTheOrderInWhichTheyCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Locks
		release, err := locks.Acquire(t.Context(), at("x"), Holder{Name: "first"})
		must(t, err)
		ran := make(chan string, 4)
		// y is free, but the write before wants it too.
		for _, names := range []string{"x y", "y", "y x", "z"} {
			go func() {
				if release, err := locks.Acquire(t.Context(), at(strings.Fields(names)...), Holder{Name: names}); err == nil {
					ran <- names
					release()
				}
			}()
			synctest.Wait()
		}
		release()
		release()
		if got := []string{<-ran, <-ran, <-ran, <-ran}; !slices.Equal(got, []string{"z", "x y", "y", "y x"}) {
			t.Errorf("the order was %q", got)
		}
	})
}

func TestAWriteThatGivesUpHoldsNothing(t *testing.T) {
	var locks Locks
	_, err := locks.Acquire(t.Context(), at("x"), Holder{Name: "first"})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := locks.Acquire(ctx, at("x", "y"), Holder{Name: "second"}); !fault.Is(err, fault.Cancelled) || fault.From(err).Stage != fault.NotSent {
		t.Errorf("a cancelled write: %v", err)
	}
	_, err = locks.Acquire(t.Context(), at("y"), Holder{Name: "third"})
	must(t, err)
}

func TestOnlyItsOwnCallerIsToldWhichWorkHasAFile(t *testing.T) {
	const name = "db import of the work c_1"
	holder := caller.Identity{Name: "workspace a", Root: "/a"}
	for waiter, isTold := range map[caller.Identity]bool{
		holder: true, {Name: "workspace b", Root: "/a"}: false, {Name: holder.Name, Root: "/next"}: false, {Name: "serve"}: false,
	} {
		synctest.Test(t, func(t *testing.T) {
			var locks Locks
			_, err := locks.Acquire(t.Context(), at("folder/private"), Holder{holder, name})
			must(t, err)
			_, err = locks.Acquire(t.Context(), at("folder"), Holder{Identity: waiter})
			message := fault.From(err).Message
			if strings.Contains(message, name) != isTold || strings.Contains(message, "another Workspace") == isTold || strings.Contains(message, "private") {
				t.Errorf("%v is told: %s", waiter, message)
			}
		})
	}
}
