package script

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// notes are our own lines at the end of a script's log. They say what would otherwise go wrong in silence.
// They are safe for concurrent use.
type notes struct {
	mu    sync.Mutex
	about []string
	lines []string
	// failures are the calls whose answers read like a failure, though they had no isError.
	failures []string
}

// add keeps the first note about each subject, and only a few in all.
func (n *notes) add(about, note string) {
	const most = 8
	n.mu.Lock()
	defer n.mu.Unlock()
	if note != "" && len(n.lines) < most && !slices.Contains(n.about, about) {
		n.about, n.lines = append(n.about, about), append(n.lines, "["+note+"]\n")
	}
}

// noteIfGarbled takes the text of a result. server is empty for a stored one.
func (r *run) noteIfGarbled(server, source, text string) {
	r.notes.add("garbled", GarbledAdvice(source, text, func() []string { return r.host.ToolNames(server) }))
}

// GarbledAdvice says how to read a text that a server has decoded as UTF-8, though it was something else. It returns ""
// for any other text. The text may still have the escapes of JSON. toolNames gives that server's tools.
func GarbledAdvice(source, text string, toolNames func() []string) string {
	const fewest = 4 // fewer are mostly characters that were cut in two
	var cause, encoding, otherCure string
	switch encoding = utf16In(text); {
	case encoding != "":
		cause = "is UTF-16 that was read as UTF-8, so searching it finds nothing"
		otherCure = `In a script, text.replaceAll("\0", "") mends its ASCII. For other characters, have its source saved as UTF-8.`
	case strings.Count(text, "\uFFFD")+strings.Count(text, `\ufffd`) >= fewest:
		cause, encoding = "has unreadable characters (U+FFFD), so its source is probably not UTF-8 but Big5, GBK or the like", "big5"
		otherCure = "They cannot be recovered from this text. Give the tool the encoding if it takes one, or have the source saved as UTF-8."
	default:
		return ""
	}
	advice := fmt.Sprintf("The text from %s %s. ", clip.Text(source, 200), cause)
	for _, name := range toolNames() {
		if matches(`(?i)^[\w-]{0,30}(?:read|get|download)[\w-]{0,20}(?:media_?file|binary|bytes|base64|blob)[\w-]{0,20}$`, name) {
			return advice + fmt.Sprintf("In a script, fetch the bytes with %s, and decode them: new TextDecoder(%q).decode(result.bytes).", name, encoding)
		}
	}
	return advice + otherCure
}

// utf16In returns the name of the encoding if a text begins like UTF-16, in which every other byte of ASCII is 0.
func utf16In(text string) string {
	start := strings.ReplaceAll(text[:min(len(text), 2<<10)], `\u0000`, "\x00")
	switch {
	case !strings.Contains(start, "\x00"):
		return ""
	case matches(`(?:^|"|\x{FFFD}{2}|\\ufffd)(?:\x00[ -~]){4}`, start):
		return "utf-16be"
	case matches(`(?:[ -~]\x00){4}|(?:^|")(?:\x{FFFD}|\\ufffd){2}`, start): // the second is a byte order mark
		return "utf-16le"
	}
	return ""
}

// addIfFailure notes a short answer that says in its own way that the call failed. The script may take it for success.
func (n *notes) addIfFailure(entry *callEntry, value results.Value) {
	const longest = 16 << 10
	answer := cmp.Or(value.Data, value.Text)
	if len(answer) > longest || !readsLikeFailure(answer, value.Data != "") {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	answer = clip.Text(strings.Join(strings.Fields(answer), " "), 300)
	n.failures = append(n.failures, fmt.Sprintf("%s %s answered: %s", entry.name(), clip.Text(string(entry.Arguments), 200), answer))
}

func readsLikeFailure(answer string, isJSON bool) bool {
	if !isJSON {
		return strings.HasPrefix(answer, "Error:") || strings.HasPrefix(answer, "Error executing ") || strings.HasPrefix(answer, "Failed to ")
	}
	for key, value := range jsonenc.Members(gjson.Parse(answer)) {
		isEmpty := slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, value.Raw)
		switch strings.ToLower(key.Str) {
		case "ok", "success":
			if value.Type == gjson.False {
				return true
			}
		case "error", "errors":
			if !isEmpty && value.Type != gjson.Number { // which is a count or a measure
				return true
			}
		case "status":
			if value.Str == "error" {
				return true
			}
		}
	}
	return false
}

// text returns all the notes, once no call is under way.
func (n *notes) text() string {
	const mostQuoted = 3
	lines := slices.Clone(n.lines)
	for _, failure := range n.failures[:min(len(n.failures), mostQuoted)] {
		lines = append(lines, "[This call did not throw, but may have failed. "+failure+"]\n")
	}
	if more := len(n.failures) - mostQuoted; more > 0 {
		lines = append(lines, fmt.Sprintf("[So may %d more.]\n", more))
	}
	return strings.Join(lines, "")
}

// addForCode notes what is legal JavaScript, but hardly what the author meant. isSilent says that the script ended well
// and gave nothing: no value, no log and no image.
func (n *notes) addForCode(script wire.Script, isSilent bool) {
	code := script.Code
	if strings.Contains(code, "arguments") {
		key := submatch(`(?s)\bfunction\b.*[^.\w$]arguments\??\.([\w$]+)`, code)
		if _, isInput := gjson.ParseBytes(script.Input).Map()[key]; isInput {
			n.add("arguments", "Within a function, arguments is that function's own. Write input."+key+" for the request's.")
		}
	}
	if !isSilent {
		return
	}
	if name := uncalledFunction(code); name != "" {
		n.add("silent", fmt.Sprintf("The script declares %[1]s, and never calls it. To run it, end with: return %[1]s(input)", clip.Text(name, 100)))
	}
	n.add("silent", "To see a value, write return before it, outside any callback.")
}

// uncalledFunction returns the last function whose name stands only in its declaration, if any.
func uncalledFunction(code string) string {
	const name = `[\p{L}_$][\p{L}\p{N}_$]*`
	uses := map[string]int{}
	for _, word := range regexp.MustCompile(name).FindAllString(code, -1) {
		uses[word]++
	}
	declaration := regexp.MustCompile(`\bfunction\s+(` + name + `)|\b(?:const|let|var)\s+(` + name + `)\s*=\s*(?:async\b|function\b|(?:\([^()]*\)|\w+)\s*=>)`)
	for _, match := range slices.Backward(declaration.FindAllStringSubmatch(code, -1)) {
		if declared := match[1] + match[2]; uses[declared] == 1 {
			return declared
		}
	}
	return ""
}
