package jobs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
)

func tableIn(t *testing.T, dir string) *Table {
	table := NewTable(state.Dir(dir), "config.json")
	t.Cleanup(table.Close)
	return table
}

func named(name string) caller.Identity { return caller.Identity{Name: name} }

func newTable(t *testing.T) *Table { return tableIn(t, t.TempDir()) }

func untilCancelled(ctx context.Context, _ *Job) (Result, error) {
	<-ctx.Done()
	return Result{}, fault.Interrupted(ctx)
}

func start(t *testing.T, table *Table, spec Spec, detached bool, work Func) *Job {
	t.Helper()
	job, err := table.Start(spec, detached, work)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// ended returns the handle of a stored job whose result is a JSON text of this size.
func ended(t *testing.T, table *Table, owner string, size int) string {
	t.Helper()
	job := start(t, table, Spec{Caller: named(owner), Operation: "call", Stored: true}, true, func(context.Context, *Job) (Result, error) {
		return Result{Raw: []byte(`"` + strings.Repeat("x", size-2) + `"`), Advice: "advice"}, nil
	})
	<-job.Done()
	return job.Handle()
}

func TestRunningJobsHaveATotalOverAllOwners(t *testing.T) {
	table := newTable(t)
	for i := range maxDetached {
		start(t, table, Spec{Caller: named(strconv.Itoa(i / maxDetachedPerCaller))}, true, untilCancelled)
	}
	if _, err := table.Start(Spec{Caller: named("one more")}, true, untilCancelled); !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
}

func TestTwentyGreedyOwnersEachGetScripts(t *testing.T) {
	table, total := newTable(t), 0
	for owner := range 20 {
		own := 0
		for range maxScriptsPerCaller {
			if _, err := table.Start(Spec{Caller: named(strconv.Itoa(owner)), IsScript: true}, false, untilCancelled); err == nil {
				own++
			}
		}
		if total += own; own < reservedScripts || total > maxScripts {
			t.Errorf("owner %d runs %d scripts, of %d in all", owner, own, total)
		}
	}
	if _, err := table.Start(Spec{Caller: named("one more"), IsScript: true}, false, untilCancelled); !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
}

func TestTheRefusalOfANinthScriptNamesHandlesThatMakeRoom(t *testing.T) {
	table, spec := newTable(t), Spec{Caller: named("main"), IsScript: true}
	for range maxScriptsPerCaller {
		start(t, table, spec, false, untilCancelled)
	}
	_, err := table.Start(spec, false, untilCancelled)
	_, handles, _ := strings.Cut(strings.TrimSuffix(fmt.Sprint(err), "."), " it: ")
	if strings.Count(handles, jobPrefix) != maxScriptsPerCaller {
		t.Fatal(err)
	}
	job := table.Find(t.Context(), named("main"), strings.Split(handles, ", ")[3])
	job.Cancel(nil)
	<-job.Done()
	start(t, table, spec, false, untilCancelled)
}

func TestStoredJobsAreEvictedFromTheOwnerWhoHoldsMost(t *testing.T) {
	for _, size := range []int{2, 4000} { // by their number, and by their bytes
		dir := t.TempDir()
		table := tableIn(t, dir)
		table.store.files.MaxFiles, table.store.files.MaxBytes = 10, 20_000
		modest, first := ended(t, table, "modest", 100), ended(t, table, "greedy", size)
		if err := os.Chtimes(table.store.path(named("greedy"), first[len(jobPrefix):]), time.Time{}, time.Now().Add(-time.Minute)); err != nil {
			t.Fatal(err)
		}
		var last string
		for range 12 {
			last = ended(t, table, "greedy", size)
		}
		later := tableIn(t, dir)
		if later.Find(t.Context(), named("modest"), modest) == nil || later.Find(t.Context(), named("greedy"), first) != nil || later.Find(t.Context(), named("greedy"), last) == nil {
			t.Errorf("the wrong results of %d bytes were kept", size)
		}
	}
}

func TestMemoryHoldsABoundedNumberOfResults(t *testing.T) {
	table, large := newTable(t), make([]byte, maxEndedBytes/4)
	for range 6 {
		<-start(t, table, Spec{}, true, func(context.Context, *Job) (Result, error) { return Result{Raw: large}, nil }).Done()
	}
	if len(table.ended) != 4 {
		t.Errorf("it holds %d", len(table.ended))
	}
}

// Files outlive a release, so their name and record must not change within a version.
func TestStoredFormatOne(t *testing.T) {
	dir := t.TempDir()
	table := tableIn(t, dir)
	file := `{"format":1,"owner":"workspace main","operation":"read","server":"docs","startedAt":"2026-01-02T03:04:05Z","status":"done","process":"p","result":{"kind":1},"resultBytes":2}` + "\n{}"
	if err := state.WriteFile(state.Dir(dir).Path("work-v1", "ae0e3a6a-a8aeca8fcc7740e5-aaaaaaaaaaaaaaaa.work"), []byte(file)); err != nil {
		t.Fatal(err)
	}
	job := table.Find(t.Context(), named("workspace main"), "c_aaaaaaaaaaaaaaaa")
	if job == nil {
		t.Fatal("not found at", table.store.path(named("workspace main"), "aaaaaaaaaaaaaaaa"))
	}
	if result, err := job.Result(); err != nil || result.Kind != ResourceResult || string(result.Raw) != "{}" || job.Server != "docs" {
		t.Error(result, err)
	}
}

func TestAJobOfAnotherLiveProcessIsRunningAndCanBeFollowed(t *testing.T) {
	dir := t.TempDir()
	here, there := tableIn(t, dir), tableIn(t, dir)
	job := start(t, there, Spec{Caller: named("main"), Stored: true}, true, untilCancelled)
	followed := here.Find(t.Context(), named("main"), job.Handle())
	if list := here.List(named("main")); len(list) != 1 || list[0].Status != Running || followed.Cancel(nil) {
		t.Fatal(list)
	}
	job.Cancel(nil)
	if _, err := followed.Result(); !fault.Is(err, fault.Cancelled) || followed.Status() != Cancelled {
		t.Error(err)
	}
}

func TestAHandleFindsOnlyItsOwnersJobOfItsConfig(t *testing.T) {
	dir := t.TempDir()
	handle := ended(t, tableIn(t, dir), "main", 10)
	other := NewTable(state.Dir(dir), "other.json")
	defer other.Close()
	later := tableIn(t, dir)
	if later.Find(t.Context(), named("other"), handle) != nil || other.Find(t.Context(), named("main"), handle) != nil || len(other.List(named(""))) > 0 || len(later.List(named("other"))) > 0 {
		t.Error("another found it")
	}
	if later.Find(t.Context(), named("main"), "c_/../"+handle) != nil || later.Find(t.Context(), named("main"), handle) == nil {
		t.Error("its owner finds the wrong thing")
	}
}

func TestAResultThatCannotBeStoredSaysSoAndStaysInMemory(t *testing.T) {
	dir := t.TempDir()
	table := tableIn(t, dir)
	table.store.files.MaxBytes = 2000
	lost, kept := ended(t, table, "main", 5000), ended(t, table, "main", 10)
	job := table.Find(t.Context(), named("main"), lost)
	if result, err := job.Result(); err != nil || len(result.Raw) != 5000 || job.SaveError() == nil {
		t.Error(err, job.SaveError())
	}
	later := tableIn(t, dir)
	if _, err := later.Find(t.Context(), named("main"), lost).Result(); !fault.Is(err, fault.OutcomeUnknown) || !strings.Contains(err.Error(), "could not be stored") {
		t.Error(err)
	}
	if result, err := later.Find(t.Context(), named("main"), kept).Result(); err != nil || result.Advice != "advice" {
		t.Error(result, err)
	}
}

func TestAPanicFailsOnlyItsJob(t *testing.T) {
	job := start(t, newTable(t), Spec{}, false, func(context.Context, *Job) (Result, error) { panic("a secret") })
	if _, err := job.Result(); !fault.Is(err, fault.OutcomeUnknown) || strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}

func TestAQuestionClosesAfterTenMinutesAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := newTable(t)
		job := start(t, table, Spec{Caller: named("main"), Server: "shop"}, false, func(ctx context.Context, job *Job) (Result, error) {
			_, err := job.Ask(ctx, "shop", elicit.Question{})
			return Result{}, err
		})
		time.Sleep(questionTimeout - time.Second)
		question, _ := job.NextQuestion()
		if table.Find(t.Context(), named("main"), question.Handle) != job || table.Find(t.Context(), named("other"), question.Handle) != nil {
			t.Error("the question's handle is not for its Workspace alone")
		}
		if _, err := job.Result(); !errors.Is(err, errUnanswered) {
			t.Error(err)
		}
		if err := job.Reply(question, elicit.Reply{Action: "accept"}); err == nil || !strings.Contains(err.Error(), "within 10 minutes") {
			t.Error(err)
		}
	})
}

func TestWorkBelongsToTheRootWhereThatIsKnown(t *testing.T) {
	dir, old := t.TempDir(), caller.Identity{Name: "workspace main", Root: "/old"}
	first := tableIn(t, dir)
	job := start(t, first, Spec{Caller: old, Stored: true}, true, func(context.Context, *Job) (Result, error) { return Result{Raw: []byte("{}")}, nil })
	<-job.Done()
	for _, table := range []*Table{first, tableIn(t, dir)} {
		for root, sees := range map[string]bool{"/old": true, "": true, "/new": false} {
			who := caller.Identity{Name: old.Name, Root: root}
			if found, listed := table.Find(t.Context(), who, job.Handle()) != nil, len(table.List(who)) == 1; found != sees || listed != sees {
				t.Errorf("with the root %q, found is %t and listed is %t", root, found, listed)
			}
		}
	}
}
