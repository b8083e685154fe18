package wire

import (
	"bytes"
	stdjson "encoding/json"

	"github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
)

// maxBatchMessages bounds the messages in one line, event or body. An envelope is many times larger than the
// shortest JSON that it can be read from, so without a bound a long line could take gigabytes.
const maxBatchMessages = 1000

// An envelope is a JSON-RPC message whose members still point into the bytes that were read.
type envelope struct {
	Version json.RawMessage `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  json.RawMessage `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   json.RawMessage `json:"error"`
}

// findMessages returns the messages in a line, an event or a body, and the junk: the part that is no message.
func findMessages(data []byte) (messages []envelope, junk []byte) {
	const maxAttempts = 16
	releaseMemoryLater(len(data))
	messages, junk = parseMessages(data)
	// A banner that lacks a line break runs into the next message, so look for a response at the end of the junk.
	// A request in that place is the server's log of one of ours.
	for start, attempts := 0, 0; attempts < maxAttempts && start < len(junk); attempts++ {
		next := bytes.IndexByte(junk[start+1:], '{')
		if next < 0 {
			break
		}
		start += 1 + next
		if last, rest := parseMessages(junk[start:]); len(last) == 1 && len(rest) == 0 && last[0].Version != nil && last[0].Method == nil {
			return append(messages, last...), junk[:start]
		}
	}
	return messages, junk
}

// parseMessages reads messages and batches from the start of data. rest begins with the first thing that is neither.
func parseMessages(data []byte) (messages []envelope, rest []byte) {
	rest = bytes.TrimSpace(data)
	if tooDeep(rest) {
		return nil, rest
	}
	for len(messages) < maxBatchMessages {
		if message, after, ok := parseMessage(rest); ok {
			messages, rest = append(messages, message), after
		} else if batch, after := parseBatch(rest); batch != nil {
			messages, rest = append(messages, batch...), after
		} else {
			break
		}
	}
	return messages, rest
}

// parseMessage reads the message at the start of data, and returns what follows it without leading white space. With
// the standard library's decoder, delivering a result of 4 MB takes more than twice as long.
func parseMessage(data []byte) (message envelope, rest []byte, ok bool) {
	if len(data) == 0 || data[0] != '{' {
		return envelope{}, data, false
	}
	rest, err := json.Parse(data, &message, json.DontCopyRawMessage|json.DontMatchCaseInsensitiveStructFields)
	hasCompoundID := len(message.ID) > 0 && (message.ID[0] == '[' || message.ID[0] == '{') // invalid, and costly to decode
	if err != nil || hasCompoundID || message.Version == nil && !isBareResponse(&message, data[:len(data)-len(rest)]) {
		return envelope{}, data, false
	}
	return message, bytes.TrimSpace(rest), true
}

// parseBatch reads the array of messages at the start of data. It gives up at the first element that is no message.
func parseBatch(data []byte) (batch []envelope, rest []byte) {
	rest, more := bytes.CutPrefix(data, []byte("["))
	for more && len(batch) < maxBatchMessages {
		message, after, ok := parseMessage(bytes.TrimSpace(rest))
		if !ok {
			break
		}
		batch = append(batch, message)
		if after, closed := bytes.CutPrefix(after, []byte("]")); closed {
			return batch, bytes.TrimSpace(after)
		}
		rest, more = bytes.CutPrefix(after, []byte(","))
	}
	return nil, data
}

// isBareResponse tells a response without the member "jsonrpc", as some servers send, from a log line in JSON:
// a response has an id, a result or an error, and nothing else.
func isBareResponse(message *envelope, raw []byte) bool {
	if message.ID == nil || !bytes.HasPrefix(message.Result, []byte("{")) && !gjson.GetBytes(message.Error, "code").Exists() {
		return false
	}
	members := 0
	gjson.ParseBytes(raw).ForEach(func(_, _ gjson.Result) bool {
		members++
		return members <= 2
	})
	return members == 2
}

// tooDeep reports whether data might overflow the stack of the fast parser, which recurses without limit. The standard
// parser has a limit but is slow, so it checks only data with very many brackets.
func tooDeep(data []byte) bool {
	const safeDepth = 100_000
	return len(data) > safeDepth && bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > safeDepth && !stdjson.Valid(data)
}
