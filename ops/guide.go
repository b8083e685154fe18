package ops

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/scope"
	"queqiao-mcp/ops/internal/signature"
)

// This file has the two texts that tell a new chat more than the description can. Neither starts a server.

const (
	maxGuideBytes         = 4000
	maxInstructionsLength = 1500 // in characters, which is what ChatGPT's custom instructions take
	guideLineLength       = 140  // in characters
)

const scriptGuide = `run(code, arguments?, background?): code is the body of an async JavaScript function. Only what it returns reaches you, so return a small value. It has:
- await call(server, tool, args) or tools.SERVER.TOOL(args): {text, data, bytes, content}. text is all the text, never cut; data is the structured content or the JSON in the text, else undefined; bytes is its one image or file. A failure throws {code, message}. Promise.all runs calls together.
- input: the arguments.
- await search(query): an array of matches. await describe(server, tool): a schema.
- await read(handle): the whole of a cut result. await read(server, uri): a resource.
- show(result): adds its images or text to the answer. console.log, await sleep(ms).
- await writeFile(name, text or bytes or result): makes a new file in the owner's outputFolder, and gives its path.
- new TextDecoder("big5").decode(bytes), TextEncoder, Uint8Array.fromBase64, atob, URL, crypto.randomUUID, Intl.
No fetch, Buffer, imports or TypeScript. Limits: 5,000 calls, 20 s of computing, 256 MiB. A failure lists the calls that were done: do not repeat those writes.
Calls that need the owner's approval are approved together if they are started together.
save(name, description, code?, arguments?) keeps a script for later chats: without code, the last one that succeeded. arguments is an example of its input.`

// A guideList is a part of the guide that may be too long for it.
type guideList struct {
	heading string
	lines   []string
	more    string // says where the lines that do not fit are found
}

// guide returns all that a script has, and what the caller has.
func guide(s *Service, now scope.Scope) string {
	servers := guideList{heading: "Servers:", more: `"servers" lists them`}
	for _, server := range now.Enabled() {
		servers.lines = append(servers.lines, guideLine(server.Name, serverStatus(now, server).Description))
	}
	if len(servers.lines) == 0 {
		servers.lines = []string{"none. The owner adds them with: queqiao-mcp add"}
	}
	scripts := guideList{heading: `Saved scripts, for the operation "call" with the server "saved". A script cannot call one:`, more: `"search" with that server lists them`}
	for _, tool := range savedTools(savedScripts(s.saved, now)) {
		scripts.lines = append(scripts.lines, guideLine(signature.Of(tool.Definition), signature.Summary(tool.Definition)))
	}
	unfinished := guideList{heading: `Unfinished work, for "wait":`, more: `"wait" without a handle lists them`}
	for _, work := range listWork(s.jobs, now) {
		if work.isUnfinished {
			what := advice.Join(work.Operation, work.Server, work.Tool)
			unfinished.lines = append(unfinished.lines, guideLine(work.Handle, fmt.Sprintf("%s, %s since %s", what, work.Status, work.StartedAt.Format(time.RFC3339))))
		}
	}
	return scriptGuide + fitLists(maxGuideBytes-len(scriptGuide), servers, scripts, unfinished)
}

// guideLine keeps a text that a user or a server wrote on one short line.
func guideLine(name, text string) string {
	if text == "" {
		return name
	}
	line := name + ": " + strings.Join(strings.Fields(text), " ")
	if length := max(guideLineLength, utf8.RuneCountInString(name)); utf8.RuneCountInString(line) > length {
		return fmt.Sprintf("%.*s…", length, line)
	}
	return line
}

// fitLists joins lists within room bytes. Each takes a line in turn, so that a long one cannot crowd out the others.
func fitLists(room int, lists ...guideList) string {
	const moreFormat = "\n- and %d more: %s"
	shown := make([]int, len(lists))
	for _, list := range lists {
		room -= len("\n\n"+list.heading) + len(fmt.Sprintf(moreFormat, len(list.lines), list.more))
	}
	for grew := true; grew; {
		grew = false
		for i, list := range lists {
			if shown[i] < len(list.lines) && len("\n- "+list.lines[shown[i]]) <= room {
				room -= len("\n- " + list.lines[shown[i]])
				shown[i]++
				grew = true
			}
		}
	}
	var text strings.Builder
	for i, list := range lists {
		if len(list.lines) > 0 {
			text.WriteString("\n\n" + strings.Join(append([]string{list.heading}, list.lines[:shown[i]]...), "\n- "))
		}
		if left := len(list.lines) - shown[i]; left > 0 {
			fmt.Fprintf(&text, moreFormat, left, list.more)
		}
	}
	return text.String()
}

const instructionsFormat = `For my machine's MCP servers, call Queqiao's extension tool directly, without listing first:
{%s"operation":"call","extensionId":"dev.queqiao.mcp","capability":"mcp","arguments":X}
X is one of:
{"operation":"search","query":"read file, take screenshot"} gives tools' signatures
{"operation":"call","server":"…","tool":"…","arguments":{}}
{"operation":"run","code":"…","arguments":{}} for several calls or large data. In this JavaScript, await call(server, tool, args) gives {text, data} (all the text, its JSON parsed) or throws; input is the arguments; return a small value. Start independent calls together (Promise.all): one approval covers them.
{"operation":"wait","handle":"…"} if status is running; never resend. Without handle it lists recent work.
{"operation":"save","name":"…","description":"…"} keeps the last good script.
{"operation":"describe"} gives the guide.`

// Instructions returns a text for the custom instructions of the AI client that works in a Workspace. Without an id it
// suits a host that has only one, and names the servers that every Workspace sees.
func (s *Service) Instructions(workspaceID string) string {
	workspace, who := "", caller.Caller{Kind: caller.Workspace, WorkspaceID: "\x00"} // an id that no entry lists
	if workspaceID != "" {
		workspace, who.WorkspaceID = `"workspaceId":`+jsonenc.Quote(workspaceID)+",", workspaceID
	}
	text := fmt.Sprintf(instructionsFormat, workspace)
	now := s.scope(who)
	var servers, scripts []string
	for _, server := range now.Enabled() {
		servers = append(servers, server.Name)
	}
	for _, tool := range savedTools(savedScripts(s.saved, now)) {
		scripts = append(scripts, signature.Of(tool.Definition))
	}
	room := maxInstructionsLength - utf8.RuneCountInString(text) - len("\n")
	serversRoom := room
	if len(scripts) > 0 {
		serversRoom = room / 2
	}
	serversLine := namesWithin(serversRoom, "\nServers: ", servers)
	return text + serversLine + namesWithin(room-utf8.RuneCountInString(serversLine), "\nSaved scripts, for the operation call with server saved (not within run): ", scripts)
}

// namesWithin lists as many names as fit in room characters.
func namesWithin(room int, heading string, names []string) string {
	for count := len(names); count > 0; count-- {
		list := heading + strings.Join(names[:count], ", ")
		if count < len(names) {
			list += ", …"
		}
		if utf8.RuneCountInString(list) <= room {
			return list
		}
	}
	return ""
}
