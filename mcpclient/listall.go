package mcpclient

import (
	"context"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
)

const (
	// ListAllTimeout is the longest that a search waits for servers.
	ListAllTimeout = 10 * time.Second

	maxParallelStarts = 4
	// maxSlotHoldTime is when a slow start stops counting toward maxParallelStarts, so that the others are reached.
	maxSlotHoldTime = 2 * time.Second
	// unresponsiveTimeout is the wait for a server that an earlier ListAll waited for in vain.
	unresponsiveTimeout = 100 * time.Millisecond
)

// A ListResult is one server's catalogue or the error of listing it. It has both when an older catalogue stands in.
type ListResult struct {
	Server  *Server
	Catalog *catalog.Catalog
	Err     error
	Spared  bool // a refresh only listed the server, and did not restart it
}

// ListAll returns every server's tools, in the servers' order. It waits for a silent server once, until ctx is done;
// later calls pass it over until it answers.
func ListAll(ctx context.Context, servers []*Server, options func(*Server) RequestOptions) []ListResult {
	results := make([]ListResult, len(servers))
	var unknown []*ListResult
	for i, server := range servers {
		results[i] = ListResult{Server: server, Catalog: server.fresh()}
		if results[i].Catalog == nil {
			unknown = append(unknown, &results[i])
		}
	}
	forEachLimited(ctx, unknown, func(result *ListResult) {
		limits := options(result.Server)
		if result.Server.unresponsive.Load() {
			limits.StartTimeout = unresponsiveTimeout
		}
		result.Catalog, result.Err = result.Server.toolsOrOlder(ctx, limits)
		result.Server.unresponsive.Store(fault.Is(result.Err, fault.Timeout))
	})
	return results
}

// Relist asks the running servers among results for their tools once more, and updates results. It skips a list that
// is newer than since, or whose server gave it a time to live. It starts no server, and returns the names of those that
// it could therefore not ask.
func Relist(ctx context.Context, results []ListResult, since time.Time) (notRunning []string) {
	var group sync.WaitGroup
	for i, result := range results {
		switch {
		case result.Catalog == nil || result.Catalog.TTL != nil || !result.Catalog.ListedAt.Before(since):
		case result.Server.ready() == nil:
			notRunning = append(notRunning, result.Server.Name)
		default:
			group.Go(func() {
				defer fault.Recover(&results[i].Err)
				if listed, err := result.Server.List(ctx, RequestOptions{StartTimeout: relistTimeout}); err == nil {
					results[i].Catalog = listed
				}
			})
		}
	}
	group.Wait()
	return notRunning
}

// RefreshAll restarts servers and lists their tools, a few at a time. One that is running is spared the restart if
// keepRunning reports true for it, or if a principal other than that of the options has a call under way on it.
func RefreshAll(ctx context.Context, servers []*Server, options func(*Server) RequestOptions, keepRunning func(*Server) bool) []ListResult {
	results := make([]ListResult, len(servers))
	all := make([]*ListResult, len(servers))
	for i, server := range servers {
		results[i].Server, all[i] = server, &results[i]
	}
	forEachLimited(ctx, all, func(result *ListResult) {
		*result = result.Server.refresh(ctx, options(result.Server), keepRunning(result.Server))
	})
	return results
}

// forEachLimited runs list for each result in a goroutine, and waits for all. Only a few servers start at a time,
// because many starts at once make each of them slow.
func forEachLimited(ctx context.Context, results []*ListResult, list func(*ListResult)) {
	slots, holdTime := make(chan struct{}, maxParallelStarts), slotHoldTime(ctx, len(results))
	listAndRecover := func(result *ListResult) {
		defer fault.Recover(&result.Err)
		list(result)
	}
	var group sync.WaitGroup
	for _, result := range results {
		if state, _ := result.Server.Status(); state == Starting || result.Server.unresponsive.Load() && state == Ready {
			group.Go(func() { listAndRecover(result) }) // it is slow, and already has its process
			continue
		}
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			result.Err = fault.New(fault.Interrupted(ctx).Code, "other servers took all the time before this one's turn. Try again, or name this server.")
			continue
		}
		group.Go(func() {
			freeSlot := sync.OnceFunc(func() { <-slots })
			defer freeSlot()
			defer time.AfterFunc(holdTime, freeSlot).Stop()
			listAndRecover(result)
		})
	}
	group.Wait()
}

// slotHoldTime is how long one start may keep others waiting. Even if every server hangs, the last one is started
// before half of the time is gone.
func slotHoldTime(ctx context.Context, servers int) time.Duration {
	deadline, limited := ctx.Deadline()
	if !limited {
		return maxSlotHoldTime
	}
	rounds := servers/maxParallelStarts + 1
	return min(maxSlotHoldTime, time.Until(deadline)/2/time.Duration(rounds))
}
