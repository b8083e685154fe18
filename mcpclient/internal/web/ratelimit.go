package web

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/wire"
)

const (
	// maxRateLimitWait bounds the time that one message of a handshake waits for a rate limit in all.
	maxRateLimitWait = 10 * time.Second
	// minRateLimitWait also serves for a 429 that names no delay.
	minRateLimitWait    = time.Second
	maxRateLimitRetries = 3
)

// setupMethods open a session and read its tools. They change nothing, so they may be sent again after a rate limit.
// A call never is: its caller can decide whether to wait.
var setupMethods = []string{wire.Discover, wire.Initialize, wire.Initialized, wire.ListTools}

// retryDelay returns how long a refusal asks us to wait, in whole seconds, or zero if it does not say.
func retryDelay(response *http.Response) time.Duration {
	header := response.Header
	value := header.Get("Retry-After")
	// Many servers put these on every response, so they count only when the limit has been reached.
	if response.StatusCode == http.StatusTooManyRequests || header.Get("X-RateLimit-Remaining") == "0" {
		value = cmp.Or(value, header.Get("RateLimit-Reset"), header.Get("X-RateLimit-Reset"))
	}
	now, err := http.ParseTime(header.Get("Date")) // the server's clock, which may differ from ours
	if err != nil {
		now = time.Now()
	}
	var delay time.Duration
	if date, err := http.ParseTime(value); err == nil {
		delay = date.Sub(now)
	} else if number, err := strconv.ParseFloat(value, 64); err != nil || !(number >= 0 && number < 1e13) {
		return 0
	} else if number > 1e12 { // a Unix time in milliseconds
		delay = time.UnixMilli(int64(number)).Sub(now)
	} else if number > 1e9 { // a Unix time in seconds
		delay = time.Unix(int64(number), 0).Sub(now)
	} else {
		delay = time.Duration(number * float64(time.Second))
	}
	return max(delay+time.Second-1, 0).Truncate(time.Second)
}

// doSetup is do for a message that may be repeated. It waits out a short rate limit and sends the message again.
func (l *Link) doSetup(request *http.Request, r *wire.ClientRequest) (*http.Response, *fault.Failure) {
	var waited time.Duration
	for retries := 0; ; retries++ {
		response, failure := l.do(request, r)
		if failure != nil {
			return nil, failure
		}
		limited := response.StatusCode == http.StatusTooManyRequests ||
			response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != ""
		if !limited {
			return response, nil
		}
		delay := max(retryDelay(response), minRateLimitWait)
		waited += delay
		if waited > maxRateLimitWait || retries == maxRateLimitRetries {
			return response, nil
		}
		_ = response.Body.Close()
		l.conn.Log.Note("the server answered with HTTP %d, so we ask again in %v", response.StatusCode, delay)
		if r != nil { // a wait of our own is not the server's silence
			r.Silence.Pause()
			time.AfterFunc(delay, r.Silence.Resume)
		} else if l.endpointTimer != nil && l.endpointTimer.Stop() {
			l.endpointTimer.Reset(delay + l.EndpointTimeout)
		}
		select {
		case <-time.After(delay):
		case <-request.Context().Done():
			return nil, noAnswer(request.Context().Err())
		case <-l.conn.Aborted().Done():
			return nil, noAnswer(l.conn.Err())
		}
		request = rewind(request)
	}
}

// rewind returns a request with its body, if any, ready to be read again.
func rewind(request *http.Request) *http.Request {
	if request.GetBody != nil {
		request = request.Clone(request.Context())
		request.Body, _ = request.GetBody() // our bodies are in memory
	}
	return request
}
