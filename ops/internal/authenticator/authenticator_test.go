package authenticator

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pquerna/otp/totp"

	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

// rfcKey is the key of RFC 6238's test vectors.
const rfcKey = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"

func enrolled(t *testing.T) (Authenticator, state.Dir) {
	dir := state.Dir(t.TempDir())
	if err := In(dir).Enrol(t.Context(), &Enrolment{record: record{Key: rfcKey}}); err != nil {
		t.Fatal(err)
	}
	return In(dir), dir
}

func codeAt(steps int) string {
	code, _ := totp.GenerateCode(rfcKey, time.Now().Add(time.Duration(steps)*30*time.Second))
	return code
}

func take(t *testing.T, a Authenticator, code string, want error) {
	t.Helper()
	if err := a.Take(t.Context(), code); !errors.Is(err, want) {
		t.Errorf("%q gave %v, want %v", code, err, want)
	}
}

func TestTheRFCsCodeIsTakenAsPeopleTypeIt(t *testing.T) {
	for _, typed := range []string{"081804", " 081 804\n", "０８１　８０４"} {
		synctest.Test(t, func(t *testing.T) {
			a, _ := enrolled(t)
			time.Sleep(time.Until(time.Unix(1111111109, 0)))
			take(t, a, typed, nil)
		})
	}
}

func TestACodeIsGoodFromOneStepAheadToFourBehindAndOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, dir := enrolled(t)
		take(t, a, codeAt(2), ErrWrong)
		for step := 1; step >= -4; step-- {
			take(t, a, codeAt(step), nil)
			take(t, In(dir), codeAt(step), ErrUsed)
		}
		take(t, a, codeAt(-5), ErrLate)
		take(t, a, codeAt(-21), ErrWrong)
	})
}

func TestFiveWrongCodesInARowLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := enrolled(t)
		for step := range 2 {
			for range 4 {
				take(t, a, codeAt(100), ErrWrong)
			}
			take(t, a, codeAt(-5), ErrLate)
			take(t, a, "", ErrMalformed)
			take(t, a, codeAt(-step), nil)
		}
		for range 4 {
			take(t, a, codeAt(100), ErrWrong)
			take(t, a, codeAt(0), ErrUsed)
		}
		take(t, a, codeAt(100), ErrLocked)
		take(t, a, codeAt(1), ErrLocked)
		if err := a.Unlock(t.Context()); err != nil {
			t.Fatal(err)
		}
		take(t, a, codeAt(1), nil)
	})
}

func TestOnlyOneOfManyTakesACode(t *testing.T) {
	_, dir := enrolled(t)
	code := codeAt(1)
	var takers sync.WaitGroup
	var taken atomic.Int32
	for range 8 {
		takers.Go(func() {
			if In(dir).Take(t.Context(), code) == nil {
				taken.Add(1)
			}
		})
	}
	if takers.Wait(); taken.Load() != 1 {
		t.Errorf("it was taken %d times", taken.Load())
	}
}

func TestNoCodeIsTakenWithoutAWholeRecord(t *testing.T) {
	a, dir := enrolled(t)
	files, _ := filepath.Glob(filepath.Join(secrets.Folder(dir), "*.json"))
	if len(files) != 1 || os.Truncate(files[0], 20) != nil {
		t.Fatal(files)
	}
	if a.Take(t.Context(), codeAt(0)) == nil || a.Enrol(t.Context(), &Enrolment{}) == nil {
		t.Error("a damaged record was used")
	}
	if err := a.Remove(t.Context()); err != nil {
		t.Fatal(err)
	}
	take(t, a, codeAt(0), ErrNotEnrolled)
}
