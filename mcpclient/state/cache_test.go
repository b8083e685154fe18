package state

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestASettledFileIsLoadedAgainOnlyAfterAChangeOrAFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var cache FileCache[int]
	var failure error
	loads := func() int {
		count, _ := cache.Get(path, func(previous int) (int, error) { return previous + 1, failure })
		return count
	}
	for step, change := range []func() error{
		func() error { return WriteFile(path, []byte("a")) },
		func() error { return os.WriteFile(path, []byte("b"), 0o600) },
		func() error { return os.Remove(path) },
	} {
		before := loads()
		if err := change(); err != nil {
			t.Fatal(err)
		}
		if loads() == before {
			t.Errorf("change %d went unnoticed", step)
		}
		for !cache.last.Load().reliable { // until the file system's clock has ticked
			loads()
		}
		if settled := loads(); loads() != settled {
			t.Errorf("after change %d, an unchanged file was loaded again", step)
		}
	}
	cache, failure = FileCache[int]{}, errors.New("busy")
	if loads(); loads() != 2 {
		t.Error("a failed load was kept")
	}
}

func TestRecentStamps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // its clock starts on a whole second
		for age, want := range map[time.Duration]bool{
			time.Millisecond: true, -time.Millisecond: true, 500 * time.Millisecond: false,
			time.Second: true, 3 * time.Second: false, -time.Hour: false,
		} {
			if got := (stamp{changed: time.Now().Add(-age).UnixNano()}).isRecent(); got != want {
				t.Errorf("a stamp that is %v old: got %v", age, got)
			}
		}
	})
}
