package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/session"
	"queqiao-mcp/mcpclient/internal/wire"
)

const (
	// maxUnreadListings ends the loop with a server that announces a change whenever it is listed. After this many
	// listings that nobody has looked at, the next one waits until it is needed.
	maxUnreadListings = 3
	// minListingTimeout is the least time that a listing gets, however short the server's timeoutMs is.
	minListingTimeout = 10 * time.Second
)

// A listing is one reading of a connection's tools, shared by all who wait for it.
type listing struct {
	// The fields after done are set before it is closed.
	done    chan struct{}
	catalog *catalog.Catalog
	err     error
	endedAt time.Time
}

func (l *listing) finished() bool { return wire.IsClosed(l.done) }

// wasCutOff reports whether a finished listing failed because its request or the answer broke off on the way.
func (l *listing) wasCutOff() bool {
	failure, ok := errors.AsType[*fault.Failure](l.err)
	return ok && failure.Stage == fault.Unknown && failure.Status < http.StatusMultipleChoices && failure.RPC.Code == 0 && failure.Coded() == nil
}

// isFresh is the rule of freshness for a running server, for searches and calls alike. The latest listing must have
// succeeded, within the time to live that the server gave it, or else within runningListMaxAge.
func (l *listing) isFresh() bool {
	return l.finished() && l.err == nil && !l.catalog.Expired() && (l.catalog.TTL != nil || time.Since(l.catalog.ListedAt) <= runningListMaxAge)
}

// await returns the outcome of a listing, which goes on for the next caller if this one gives up.
func (l *listing) await(ctx context.Context, options RequestOptions) (*catalog.Catalog, error) {
	if err := wait(ctx, l.done, options.StartTimeout); err != nil {
		return nil, fault.New(err.Code, "%s The server has not listed its tools yet.", err.Message).WithAdvice("Nothing else was sent. Try again shortly, or refresh it.")
	}
	return l.catalog, l.err
}

// A lister runs a connection's listings, one at a time.
type lister struct {
	mu       sync.Mutex
	latest   *listing
	queued   bool // latest has not been sent yet, so it will see any change up to now
	outdated bool // the server announced a change after latest was sent
	unread   int  // listings that were started by an announcement since somebody last asked for one
	closed   bool
}

// startListing returns a listing that is sent no earlier than now.
func (c *connection) startListing() *listing {
	c.lister.mu.Lock()
	defer c.lister.mu.Unlock()
	return c.startListingLocked()
}

func (c *connection) startListingLocked() *listing {
	l := &c.lister
	if l.queued || l.closed {
		return l.latest
	}
	previous, next := l.latest, &listing{done: make(chan struct{})}
	l.latest, l.queued, l.outdated = next, true, false
	go func() {
		defer close(next.done)
		if previous != nil {
			<-previous.done
		}
		l.mu.Lock()
		l.queued = false
		l.mu.Unlock()
		next.catalog, next.err = c.listTools()
		next.endedAt = time.Now()
	}()
	return next
}

// currentListing returns the latest listing, or a new one if the server has announced a change since.
func (c *connection) currentListing() *listing {
	l := &c.lister
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unread = 0
	if l.outdated {
		return c.startListingLocked()
	}
	return l.latest
}

// toolsChanged handles the server's announcement that its tools have changed.
func (c *connection) toolsChanged() {
	l := &c.lister
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil || l.queued {
		return
	}
	l.outdated = true
	if l.unread < maxUnreadListings {
		l.unread++
		c.startListingLocked()
	}
}

// close waits for the last listing, so that nothing is written after the pool has closed.
func (l *lister) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	<-l.latest.done
}

// listTools asks the server for its tools, and caches them in memory and on disk.
func (c *connection) listTools() (_ *catalog.Catalog, err error) {
	defer fault.Recover(&err)
	s := c.server
	// Like the start, a listing is shared, and goes on when a caller gives up.
	ctx, cancel := context.WithTimeout(context.Background(), maxStartTime)
	defer cancel()
	tools, failure := c.session.List(ctx, session.CallOptions{InactivityTimeout: max(s.Config().Timeout, minListingTimeout)}, session.Tools)
	if failure != nil {
		if c.ctx.Err() == nil { // a listing that we cut short is no failure of the server's
			s.log.Note("listing its tools failed: %v", fault.From(failure))
		}
		return nil, failure
	}
	s.unresponsive.Store(false)
	listed := catalog.New(s.catalogKey(c.launch), c.session.Info(), tools)
	if s.tools.remember(listed) {
		if err := s.pool.catalogs.Save(s.catalogID(), listed, s.log.Redact); err != nil {
			s.log.Note("its tool list is not cached: %v", err)
		}
	}
	return listed, nil
}

func sameTools(a, b []catalog.Item) bool {
	return slices.EqualFunc(a, b, func(a, b catalog.Item) bool { return bytes.Equal(a.Definition, b.Definition) })
}
