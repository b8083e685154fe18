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

// guideFormat takes the bound on an answer in KB, and what is to be said of writeFile's folder.
const guideFormat = `run(code, arguments?): code is the body of an async JavaScript function. Only what it returns reaches you, up to %d KB. It has:
- await call(server, tool, args): {text, data, bytes}. text is all the text, never cut; data is its JSON, else undefined; bytes is its one image or file. A failure throws {code, message}. An id above 2^53 is a BigInt.
- input: the arguments.
- readTable(result or text or bytes, {sheet?, encoding?, header?}): objects keyed by the header, from CSV, an HTML table or xlsx. Fetch a workbook or a Big5 file as bytes, with a tool like read_media_file. CSV and HTML cells are text, such as "1,234". toCSV(rows) gives text.
- await writeFile(name, data): makes a new file %s. data is text, bytes, a result, rows for .csv or .xlsx, or {SHEET: rows} for .xlsx. It writes nowhere else: for a CSV in another folder, give toCSV(rows) to a server's tool.
- await search(query), await describe(server, tool), await read(handle): the whole of a cut result.
- show(result) adds its images to the answer. console.log, await sleep(ms), TextDecoder, URL, Intl.
No fetch, Buffer, imports or TypeScript. Limits: 5,000 calls, 20 s of computing, 256 MiB. A failure lists the calls that were done: do not repeat those writes.
Start calls together (Promise.all): reads overlap, writes keep their order, and one approval covers all that need it, such as deletes.
save(name, description, code?, arguments?) keeps a script for later chats: without code, the last one that succeeded.
history(handle?) lists what was changed, also in earlier chats. undo(handle) puts those files back.`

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
	where := "(this is turned off)"
	if folder, _ := now.Config.OutputFolderFor(now.Caller.WorkspaceID, now.Caller.Root); folder != "" { // writeFile explains an error
		where = fmt.Sprintf("in %.300s, and gives its path", folder)
	}
	text := fmt.Sprintf(guideFormat, now.Config.Client.MaxAnswerBytes/1000, where)
	return text + fitLists(maxGuideBytes-len(text), servers, scripts, unfinished)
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
{"operation":"search","query":"read file, take screenshot"} finds tools and saved scripts
{"operation":"call","server":"…","tool":"…","arguments":{}} Saved scripts: server saved, not within run
{"operation":"run","code":"…","arguments":{}} JavaScript for several calls or tables. Return under %d KB. It has:
- await call(server, tool, args) gives {text, data, bytes} or throws; input is the arguments; Promise.all needs one approval
- readTable(result or text, {sheet, encoding}) gives objects from CSV, HTML or xlsx, and finds the header. Fetch xlsx or Big5 as bytes (read_media_file). CSV cells are text
- await writeFile("a.xlsx" or .csv, rows or {sheet: rows}, or text) gives a path, only in my output folder. To save elsewhere, give toCSV(rows) to a tool
{"operation":"wait","handle":"…"} if status is running; never resend
{"operation":"history"} lists past changes; {"operation":"undo","handle":"…"} reverts files
{"operation":"save","name":"…","description":"…"} keeps the last good script
{"operation":"describe"} gives the guide`

// Instructions returns a text for the custom instructions of the AI client that works in a Workspace. Without an id it
// suits a host that has only one, and names the servers that every Workspace sees.
func (s *Service) Instructions(workspaceID string) string {
	workspace, who := "", caller.Caller{Kind: caller.Workspace, WorkspaceID: "\x00"} // an id that no entry lists
	if workspaceID != "" {
		workspace, who.WorkspaceID = `"workspaceId":`+jsonenc.Quote(workspaceID)+",", workspaceID
	}
	now := s.scope(who)
	text := fmt.Sprintf(instructionsFormat, workspace, now.Config.Client.MaxAnswerBytes/1000)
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
	return text + serversLine + namesWithin(room-utf8.RuneCountInString(serversLine), "\nSaved scripts: ", scripts)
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
