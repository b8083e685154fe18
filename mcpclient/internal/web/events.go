package web

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/internal/wire"
)

// This file opens and reads event streams.

const (
	// HealthyStreamAge tells a stream that a proxy's idle limit has cut from one that the server does not keep open.
	HealthyStreamAge = 10 * time.Second
	// maxEmptyStreams is how many optional streams in a row may close without a message before we stop asking.
	maxEmptyStreams = 5
	// streamOpenTimeout bounds the wait for the optional stream, since some servers send its headers only with an event.
	streamOpenTimeout = 2 * time.Second
	// minRetryMillis keeps a stream that closes again and again from becoming a busy loop.
	minRetryMillis = 100
	// misplacedEndpointGrace is how long an answer may still follow an SSE endpoint in the response to a POST.
	misplacedEndpointGrace = time.Second
)

var (
	// ErrEndpointLate is the cause for an SSE server that stays silent for Options.EndpointTimeout.
	ErrEndpointLate error = wrongTransport{errors.New("the server did not name its SSE endpoint in time")}

	errNoEndpoint   = wrongTransport{errors.New("the server ended its event stream without naming an SSE endpoint")}
	errEndpointSent = wrongTransport{errors.New("the server answered a POST with an SSE endpoint")}
)

// openStream sends a GET, and fails unless the response is an event stream.
func (l *Link) openStream(request *http.Request, r *wire.ClientRequest) (*eventFilter, *fault.Failure) {
	send := l.do
	if l.isSSE { // the stream opens the session
		send = l.doSetup
	}
	upstream, failure := send(request, r)
	switch {
	case failure != nil:
	case upstream.StatusCode >= http.StatusMultipleChoices:
		failure = l.explainRefusal(request, upstream)
		if failure.Coded() == nil { // even with a JSON-RPC error, which is how Streamable HTTP refuses a GET
			failure.Cause = wrongTransport{failure.Cause}
		}
	case !isEventStream(upstream):
		_ = upstream.Body.Close()
		failure = l.describe(upstream, nil)
		failure.Cause = fmt.Errorf("%w and no event stream", failure.Cause)
	}
	if failure != nil {
		return nil, failure
	}
	events := l.filterEvents(upstream, r)
	if l.retryMillis.Load() > 0 { // a server that names a delay wants to be polled, also after a stream with nothing new
		events.resumeFrom(request.Header.Get("Last-Event-ID"))
	}
	return events, nil
}

// WantStream says that the optional GET stream could bring something that we act on. Without that it is not opened,
// since some servers handle one request at a time.
func (l *Link) WantStream() { l.wantsStream.Store(true) }

// AwaitStream returns once the optional stream is open, has been refused, or is slow.
func (l *Link) AwaitStream(ctx context.Context) {
	select {
	case <-l.streamTried:
	case <-time.After(streamOpenTimeout):
	case <-ctx.Done():
	}
}

// openOptionalStream returns nil if there is to be no such stream.
func (l *Link) openOptionalStream(request *http.Request) io.ReadCloser {
	if !l.wantsStream.Load() || l.emptyStreams >= maxEmptyStreams {
		return nil
	}
	defer l.markStreamTried()
	opened := time.Now()
	events, failure := l.openStream(request, nil)
	if failure != nil {
		return nil
	}
	events.onClose = func() {
		l.emptyStreams++
		if events.hadMessage || time.Since(opened) > HealthyStreamAge {
			l.emptyStreams = 0
		}
	}
	return events
}

// An eventFilter is the stream that the SDK reads in place of a server's. Each message goes through Receive first, and
// the SDK gets only well-formed events.
type eventFilter struct {
	link     *Link
	request  *wire.ClientRequest // nil for a stream that answers no single request
	upstream *http.Response
	reader   *bufio.Reader
	forSDK   bytes.Buffer // events that the SDK has not read yet

	resumable     bool // the SDK gets the ids of events, from which it resumes a stream that ends
	isHandshake   bool // it answers the POST that opens a session
	needsEndpoint bool // it is an SSE session's stream, and has not yet said where requests go

	started    bool
	ended      bool
	hadMessage bool
	onClose    func() // may be nil
}

func (l *Link) filterEvents(upstream *http.Response, r *wire.ClientRequest) *eventFilter {
	return &eventFilter{
		link: l, request: r, upstream: upstream, reader: bufio.NewReader(&newlineReader{source: upstream.Body}),
		resumable: !l.isSSE, needsEndpoint: l.isSSE,
	}
}

func (f *eventFilter) Close() error {
	if f.onClose != nil {
		f.onClose()
	}
	return f.upstream.Body.Close()
}

// Read ends with io.EOF however the server's stream ended, so that the SDK treats every end alike.
func (f *eventFilter) Read(buffer []byte) (int, error) {
	if !f.started {
		f.started = true
		f.checkReadable()
	}
	for f.forSDK.Len() == 0 && !f.ended {
		next, err := readEvent(f.reader, wire.MaxMessageBytes)
		f.ended = err != nil
		switch {
		case errors.Is(err, wire.ErrTooLarge):
			f.fail(wire.ErrTooLarge)
		case next.name == "endpoint":
			f.handleEndpoint(next)
		case f.needsEndpoint:
		default:
			f.handleEvent(next)
		}
	}
	if f.ended && f.needsEndpoint {
		f.fail(errNoEndpoint)
	}
	return f.forSDK.Read(buffer)
}

// checkReadable fails a stream that is compressed. Read as text, it would only look silent.
func (f *eventFilter) checkReadable() {
	if undecodedEncoding(f.upstream) == "" {
		return
	}
	_, _ = f.reader.Peek(1)
	if start, _ := f.reader.Peek(f.reader.Buffered()); whyUnreadable(f.upstream, start) != "" {
		f.fail(f.link.describe(f.upstream, start).Cause)
	}
}

// handleEndpoint takes the event in which an SSE server says where requests go.
func (f *eventFilter) handleEndpoint(next event) {
	if f.needsEndpoint {
		f.needsEndpoint = false
		steer.WriteEndpoint(&f.forSDK, next.data)
	} else if f.isHandshake { // some SSE servers take any request for the GET that opens a session
		time.AfterFunc(misplacedEndpointGrace, func() { f.request.Abort(errEndpointSent) })
	}
}

// handleEvent passes on an event's messages, and the point from which the stream can be resumed.
func (f *eventFilter) handleEvent(next event) {
	conn := f.link.conn
	if (next.name == "" || next.name == "message") && len(next.data) > 0 {
		messages, junk := conn.Receive(next.data, f.request)
		if len(junk) > 0 && f.ended {
			return // the event was cut off, so its id is withheld and resuming fetches it again
		} else if len(junk) > 0 {
			conn.Log.Note("skipped an event that is no MCP message: %s", junk)
			messages = append(messages, conn.FailUnreadable(junk)...)
		}
		f.hadMessage = true
		steer.WriteMessages(&f.forSDK, messages)
	}
	// If the stream ended between an id and its data, resuming from that id would skip the data.
	lostData := f.ended && len(next.data) == 0 && next.retry == ""
	if !f.resumable || lostData {
		return
	}
	if retry, err := strconv.ParseInt(next.retry, 10, 32); err == nil {
		f.link.retryMillis.Store(max(retry, 1))
	}
	if next.id != "" || next.retry != "" {
		f.resumeFrom(next.id)
	}
}

func (f *eventFilter) resumeFrom(id string) {
	steer.WriteResumption(&f.forSDK, id, max(f.link.retryMillis.Load(), minRetryMillis))
}

// fail ends the stream and what depends on it: its request, or the whole of an SSE session.
func (f *eventFilter) fail(cause error) {
	f.ended = true
	if f.request != nil {
		f.request.Abort(cause)
	} else if f.link.isSSE {
		f.link.conn.End(cause)
	}
}

func isEventStream(response *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return mediaType == "text/event-stream"
}

// An event is one server-sent event. The SDK's parser is not exported.
type event struct {
	name, id, retry string
	data            []byte
}

// readEvent returns the next event, whose data may have up to limit bytes. If the stream ends before the event's blank
// line, what was read is returned together with the error.
func readEvent(reader *bufio.Reader, limit int) (event, error) {
	var e event
	for {
		line, err := wire.ReadLine(reader, limit+len("data: ")-len(e.data))
		line = bytes.TrimSuffix(wire.TrimBOM(line), []byte("\n"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			e.name = string(value)
		case "id":
			e.id = string(value)
		case "retry":
			e.retry = string(value)
		case "data":
			if e.data == nil {
				e.data = value
			} else {
				e.data = append(append(e.data, '\n'), value...)
			}
		}
		if err != nil || len(line) == 0 {
			return e, err
		}
	}
}

// A newlineReader turns CR and CRLF into LF, since an event stream may end its lines with any of the three.
// A CR is passed on at once: waiting to see whether an LF follows would hold back the last event.
type newlineReader struct {
	source  io.Reader
	afterCR bool
}

func (r *newlineReader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	if !r.afterCR && bytes.IndexByte(buffer[:n], '\r') < 0 {
		return n, err
	}
	kept := buffer[:0]
	for _, c := range buffer[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !r.afterCR {
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept), err
}
