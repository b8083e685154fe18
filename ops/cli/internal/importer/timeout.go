package importer

import (
	"strconv"
	"time"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
)

// Our one timeout bounds both the start and each call, so a short limit on the start must not lower it.
const (
	minCallTimeout  = config.MinTimeout
	minStartTimeout = 30 * time.Second
	maxTimeout      = config.MaxTimeout
)

// timeoutKeys gives the unit of each key, and the least timeout that it may set.
var timeoutKeys = map[string][2]time.Duration{
	"timeoutMs": {time.Millisecond, minCallTimeout}, "timeout_ms": {time.Millisecond, minCallTimeout}, "tool_timeout_sec": {time.Second, minCallTimeout},
	"startup_timeout_ms": {time.Millisecond, minStartTimeout}, "startup_timeout_sec": {time.Second, minStartTimeout},
}

func (c *candidate) convertTimeoutKey(n *jsonc.Node) bool {
	key, isKnown := timeoutKeys[n.Key]
	return isKnown && c.raiseTimeout(n, key[0], key[1]) || n.Key == "timeout" && c.convertTimeout(n)
}

// convertTimeout reads the key "timeout", which is in seconds for some clients and in milliseconds for others.
func (c *candidate) convertTimeout(n *jsonc.Node) bool {
	if c.client == opencode { // a number bounds the listing of tools; an object has a number for each phase
		for _, phase := range n.Members() {
			c.raiseTimeout(phase, time.Millisecond, minStartTimeout)
		}
		return n.Kind == jsonc.Object || c.raiseTimeout(n, time.Millisecond, minStartTimeout)
	}
	unit := c.client.timeoutUnit
	// Nobody means a call to have less than a second, or more than an hour.
	switch number, _ := strconv.ParseFloat(n.Text, 64); {
	case number > 0 && (unit == 0 && number <= 3600 || unit == time.Millisecond && number < 1000):
		unit = time.Second
		c.note(`Its "timeout" of %g was taken for seconds.`, number)
	case unit == 0:
		unit = time.Millisecond
	}
	return c.raiseTimeout(n, unit, minCallTimeout)
}

// takeTimeoutVariables reads Trae's timeouts, which stand among a server's variables or headers but are not meant for it.
func (c *candidate) takeTimeoutVariables() {
	for name, least := range map[string]time.Duration{"START_MCP_TIMEOUT_MS": minStartTimeout, "RUN_MCP_TIMEOUT_MS": minCallTimeout} {
		for key, values := range map[string]map[string]any{"env": c.entry.Env, "headers": c.entry.Headers} {
			if n := c.node.Get(key, name); n != nil && c.raiseTimeout(n, time.Millisecond, least) {
				delete(values, name)
			}
		}
	}
}

// inheritTimeout applies the timeout that opencode or Zed has for all its servers.
func (c *candidate) inheritTimeout() {
	for _, shared := range []*jsonc.Node{c.root.Get("mcp", "timeout"), c.root.Get("context_server_timeout")} {
		if shared != nil && c.entry.TimeoutMs == 0 {
			c.convertTimeout(shared)
		}
	}
}

// raiseTimeout makes the entry's timeout at least as long as n, within our limits. It reports whether n is a length of time.
func (c *candidate) raiseTimeout(n *jsonc.Node, unit, least time.Duration) bool {
	number, _ := strconv.ParseFloat(n.Text, 64)
	if !(number > 0) { // also NaN
		return false
	}
	wanted := number * float64(unit)
	if wanted > float64(maxTimeout) {
		c.note("Its timeout was lowered to the limit of %g s. A background call may take longer.", maxTimeout.Seconds())
	}
	timeout := max(least, time.Duration(min(wanted, float64(maxTimeout))))
	c.entry.TimeoutMs = max(c.entry.TimeoutMs, int(timeout.Milliseconds()))
	return true
}
