package session

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/internal/web"
	"queqiao-mcp/mcpclient/internal/wire"
	"queqiao-mcp/mcpclient/jsonenc"
)

const (
	maxItems         = 10_000
	maxPages         = 1_000
	maxLoggedEntries = 20

	minResubscribeDelay = 250 * time.Millisecond
	maxResubscribeDelay = time.Minute
)

// A Kind is one of the lists that a server keeps.
type Kind struct {
	method     string // the request for a page
	capability string // under which a server advertises the list
	member     string // of a page, that holds the items
	key        string // the member of an item that identifies it
}

// The kinds of list.
var (
	Tools     = Kind{wire.ListTools, "tools", "tools", "name"}
	Prompts   = Kind{"prompts/list", "prompts", "prompts", "name"}
	Resources = Kind{"resources/list", "resources", "resources", "uri"}
	Templates = Kind{"resources/templates/list", "resources", "resourceTemplates", "uriTemplate"}
)

// List reads all the pages of a list. A server that has no such list gives an empty one. Malformed entries are logged
// and left out, and secrets in the others are redacted.
func (s *Session) List(ctx context.Context, options CallOptions, kind Kind) (list catalog.List, failure *fault.Failure) {
	c := &call{CallOptions: CallOptions{Principal: options.Principal}, method: kind.method}
	if kind != Tools { // tools are listed for all principals, so that listing is nobody's call
		s.calls.add(c)
		defer func() { s.calls.end(c, failure) }()
	}
	seenKeys, seenCursors := map[string]bool{}, map[string]bool{}
	size, malformed := 0, 0
	for cursor := (*string)(nil); ; {
		page, isExcluded, failure := s.readPage(ctx, &wire.ClientRequest{Call: c.token, Timeout: options.InactivityTimeout}, kind, cursor)
		switch {
		case failure == nil:
		case cursor == nil && s.lacksList(kind, failure), cursor != nil && *cursor == "" && failure.RPC.Code != 0:
			return list, nil // in the second case, the server meant that there is no next page
		default:
			return catalog.List{}, failure
		}
		s.hasListed.Store(true)
		if !utf8.ValidString(page.Raw) {
			s.Log.Note("its answer to %s is not UTF-8, so some text in it is lost", kind.method)
		}
		for item := range jsonenc.Elements(page.Get(kind.member)) {
			switch key, definition := item.Get(kind.key).Str, jsonenc.Compact(item.Raw); {
			case key == "" || definition == nil || isExcluded(item):
				malformed++
				if malformed <= maxLoggedEntries {
					s.Log.Note("left out a malformed entry of %s: %s", kind.method, s.Log.Excerpt(item.Raw))
				}
			case !seenKeys[key]:
				seenKeys[key] = true
				list.Items = append(list.Items, catalog.Item{Key: strings.Clone(key), Definition: s.Log.RedactDefinition(definition, kind.key)})
			}
			if len(list.Items)+malformed > maxItems {
				return catalog.List{}, listTooLong(kind, "10,000 entries")
			}
		}
		size += len(page.Raw)
		list.TTL, cursor = s.shortestTTL(list.TTL, page.Get("ttlMs")), s.nextCursor(page)
		switch {
		case size > wire.MaxMessageBytes:
			return catalog.List{}, listTooLong(kind, "64 MiB")
		case cursor == nil || seenCursors[*cursor]:
			return list, nil
		case len(seenCursors)+1 == maxPages:
			return catalog.List{}, listTooLong(kind, "1,000 pages")
		}
		seenCursors[*cursor] = true
	}
}

// nextCursor returns the cursor of the page after this one, or nil after the last. Revision 2026-07-28 makes the empty
// string a cursor like any other; before it, servers send that for none.
func (s *Session) nextCursor(page gjson.Result) *string {
	next := page.Get("nextCursor")
	if next.String() != "" || next.Type == gjson.String && s.info.IsStateless() {
		return new(next.String())
	}
	return nil
}

// readPage requests one page. isExcluded reports whether an item on it must not be offered.
func (s *Session) readPage(ctx context.Context, r *wire.ClientRequest, kind Kind, at *string) (page gjson.Result, isExcluded func(gjson.Result) bool, _ *fault.Failure) {
	var accepted *mcp.ListToolsResult // the tools whose header annotations the SDK found valid
	raw, failure := s.request(ctx, r, func(ctx context.Context) (err error) {
		ctx, cursor := steer.Cursor(ctx, at)
		switch kind {
		case Tools:
			accepted, err = s.sdk.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		case Prompts:
			_, err = s.sdk.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
		case Resources:
			_, err = s.sdk.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cursor})
		case Templates:
			_, err = s.sdk.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: cursor})
		}
		return err
	})
	if resultType := s.resultType(raw); resultType != resultComplete && resultType != resultInputRequired {
		failure = &fault.Failure{Cause: s.unknownResultType(resultType), Stage: fault.Answered}
	}
	if kind == Tools {
		s.noteTaskTools(raw)
	}
	// Where arguments travel as headers, the specification excludes a tool whose annotations the SDK refused.
	isExcluded = func(tool gjson.Result) bool {
		return accepted != nil && s.argumentsTravelAsHeaders() && strings.Contains(tool.Get("inputSchema").Raw, steer.HeaderAnnotation) &&
			!slices.ContainsFunc(accepted.Tools, func(kept *mcp.Tool) bool { return kept.Name == tool.Get("name").Str })
	}
	return gjson.ParseBytes(raw), isExcluded, failure
}

// lacksList reports whether a failure means that the server has no such list. We ask even for a list that it did not
// advertise, because some servers forget to.
func (s *Session) lacksList(kind Kind, failure *fault.Failure) bool {
	if failure.RPC.Code == 0 || failure.Ended != nil || failure.Status == http.StatusTooManyRequests {
		return false
	}
	return failure.RPC.Code == jsonrpc.CodeMethodNotFound || !gjson.GetBytes(s.info.Capabilities, kind.capability).Exists()
}

// shortestTTL returns the shorter of the time to live so far and a page's. Under an older revision a zero is ignored,
// because there it is only an SDK's unset field.
func (s *Session) shortestTTL(shortest *time.Duration, milliseconds gjson.Result) *time.Duration {
	const year = 365 * 24 * time.Hour
	ttl := time.Duration(min(max(milliseconds.Num, 0), float64(year.Milliseconds()))) * time.Millisecond
	if milliseconds.Type != gjson.Number || ttl == 0 && !s.info.IsStateless() || shortest != nil && *shortest < ttl {
		return shortest
	}
	return &ttl
}

func listTooLong(kind Kind, limit string) *fault.Failure {
	tooLong := fault.New(fault.TooLarge, "the server's list of %s has more than %s. Configure it to offer fewer.", kind.member, limit)
	return &fault.Failure{Cause: tooLong, Stage: fault.Answered}
}

// A subscription announces changes of tools under revision 2026-07-28.
type subscription struct {
	id       atomic.Int64 // of the request that the server last acknowledged
	cancel   atomic.Pointer[context.CancelFunc]
	reopened atomic.Bool
}

// keepListening opens the subscription again and again, since a proxy's idle limit or a server's deployment ends it
// sooner or later.
func (s *Session) keepListening(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		for delay := minResubscribeDelay; ; delay = min(2*delay, maxResubscribeDelay) {
			opened := time.Now()
			listening, cancel := context.WithCancel(ctx)
			s.subscription.cancel.Store(&cancel)
			result, err := next(listening, method, request)
			cancel()
			if refusesSubscription(err) {
				return result, err
			}
			if time.Since(opened) > web.HealthyStreamAge {
				delay = minResubscribeDelay
			}
			select {
			case <-time.After(delay):
				s.subscription.reopened.Store(true)
			case <-ctx.Done():
				return result, err
			case <-s.Done():
				return result, err
			}
		}
	}
}

// refusesSubscription reports whether the server would refuse the same subscription again.
func refusesSubscription(err error) bool {
	if failure, ok := errors.AsType[*fault.Failure](err); ok && failure.Status != 0 {
		return failure.Stage != fault.Unknown && failure.Status >= http.StatusBadRequest && failure.Status != http.StatusTooManyRequests
	}
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (rpc.Code == jsonrpc.CodeMethodNotFound || rpc.Code == jsonrpc.CodeInvalidParams)
}

func (s *Session) subscriptionOpened(id int64) {
	s.subscription.id.Store(id)
	if s.subscription.reopened.Swap(false) {
		s.OnToolsChanged() // nobody was listening for a while
	}
}

// cancelIfNamed acts on the server's notifications/cancelled.
func (s *subscription) cancelIfNamed(id int64) {
	if cancel := s.cancel.Load(); cancel != nil && id == s.id.Load() {
		(*cancel)()
	}
}
