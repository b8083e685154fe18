package script

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

// LogHeading begins the block that holds a script's log, which is the last of its result.
const LogHeading = "[Log]\n"

// NoValue is the first block of a script that returned undefined.
const NoValue = "[The script returned no value.]"

// partKey is the member of _meta that marks those two blocks, since a script may return the same text.
const partKey = "dev.queqiao.mcp/script"

// IsLog reports whether a block of a script's result is its log.
func IsLog(block gjson.Result) bool { return partOf(block) == "log" }

// IsNoValue reports whether a block of a script's result only says that it returned no value.
func IsNoValue(block gjson.Result) bool { return partOf(block) == "noValue" }

func partOf(block gjson.Result) string { return block.Get("_meta." + gjson.Escape(partKey)).Str }

func markedBlock(part, text string) []byte {
	block := textBlock(text)
	return fmt.Appendf(block[:len(block)-1], `,"_meta":{%q:%q}}`, partKey, part)
}

// returnedResult puts together the returned value's blocks, what was shown, and the log.
func (r *run) returnedResult() ToolResult {
	returned := gjson.ParseBytes(r.returned).Map()
	structured, isError := returned["structuredContent"].Raw, returned["isError"].Type == gjson.True
	var blocks [][]byte
	if content := returned["content"]; content.IsArray() {
		for _, block := range content.Array() {
			blocks = append(blocks, []byte(block.Raw))
		}
	}
	hasNoValue := len(blocks) == 0 && structured == ""
	isEmpty := hasNoValue || len(blocks) == 1 && structured == "" && slices.Contains([]string{"null", "[]", "{}"}, gjson.GetBytes(blocks[0], "text").Str)
	if hasNoValue {
		blocks = append(blocks, markedBlock("noValue", NoValue))
	}
	blocks = append(blocks, r.shown...)
	if r.queue.withdrawn > 0 {
		fmt.Fprintf(&r.log, "[The script returned while %d of its calls waited for approval. They were not sent.]\n", r.queue.withdrawn)
	}
	r.logNotes(hasNoValue && r.log.Len() == 0 && len(r.shown) == 0)
	if isEmpty {
		if lines := r.host.ExplainEmptyValue(); lines != "" {
			r.log.WriteString(lines + "\n")
		}
	}
	if r.log.Len() > 0 {
		blocks = append(blocks, markedBlock("log", LogHeading+r.logText()))
	}
	result := newResult(blocks, structured, isError)
	result.EndsInLog = r.log.Len() > 0
	return result
}

// failedResult reports a failure, the calls so far, what was shown, and the log. It is kept short, so that no part of
// it is cut from the answer.
func (r *run) failedResult(explanation string) ToolResult {
	blocks := append([][]byte{textBlock(explanation + "\n\n" + r.calls.report(r.host))}, r.shown...)
	r.logNotes(false)
	if log := r.logText(); r.log.Len() > 0 {
		const head, tail = 1000, 3000
		if len(log) > 2*(head+tail) {
			log = fmt.Sprintf("%s\n[… The whole log has %d bytes: %s]\n%s", log[:head], len(log), storeText(r.host, log), log[len(log)-tail:])
		}
		blocks = append(blocks, markedBlock("log", LogHeading+log))
	}
	return newResult(blocks, "", true)
}

func (r *run) logNotes(isSilent bool) {
	r.notes.addForCode(r.script, isSilent)
	r.log.WriteString(r.notes.text())
}

func (r *run) logText() string { return strings.TrimSuffix(r.log.String(), "\n") }

// newResult joins parts that are valid JSON. structured may be empty.
func newResult(blocks [][]byte, structured string, isError bool) ToolResult {
	raw := fmt.Appendf(nil, `{"content":[%s]`, bytes.Join(blocks, []byte(",")))
	if structured != "" {
		raw = append(append(raw, `,"structuredContent":`...), structured...)
	}
	if isError {
		raw = append(raw, `,"isError":true`...)
	}
	return ToolResult{Raw: append(raw, '}'), IsError: isError}
}

// textBlock drops what is left of a character that was cut in two.
func textBlock(text string) []byte {
	return []byte(`{"type":"text","text":` + jsonenc.Quote(strings.ToValidUTF8(text, "")) + "}")
}

// store returns the code with which a script reads a result again, or why it cannot.
func store(host Host, result []byte) string {
	handle, err := host.Put(result)
	if err != nil {
		return "(it could not be stored)"
	}
	return fmt.Sprintf("await read(%q)", handle)
}

func storeText(host Host, text string) string {
	return store(host, newResult([][]byte{textBlock(text)}, "", false).Raw)
}
