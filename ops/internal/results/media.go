package results

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/spool"
)

const (
	// maxMedia bounds the files and notes that one result can cause.
	maxMedia = 100
	// noMedia, as an amount of room, means that every medium goes to a file, even an empty one.
	noMedia = -1
)

// A Medium is an image, a sound or a blob from a result.
type Medium struct {
	Data      []byte
	MIMEType  string // the server's own text
	Extension string // with its dot, and safe in a file name
	Undecoded bool   // the server's base64 was not valid, so Data is its text
}

// Media returns the media of a tool's result, a resource or a prompt, in order.
func Media(result []byte) []Medium {
	var media []Medium
	for _, kind := range []resultKind{toolCall, resourceRead, prompt} {
		for _, b := range decode(asString(result), kind).blocks {
			if b.kind == mediaKind {
				m, _ := kind.medium(b)
				media = append(media, m)
			}
		}
	}
	return media
}

// medium decodes a block of media. A blob also has a URI.
func (k resultKind) medium(b block) (m Medium, uri string) {
	f := fieldsOf(k.content(gjson.Parse(b.withBody(`""`))))
	if k != resourceRead && f["type"].Str == "resource" {
		f = fieldsOf(f["resource"])
	}
	m = Medium{MIMEType: cmp.Or(f["mimeType"].Str, "application/octet-stream"), Extension: extension(f["mimeType"].Str)}
	var err error
	if m.Data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(b.text, "=\r\n")); err != nil {
		m.Data, m.Extension, m.Undecoded = []byte(b.text), ".txt", true
	}
	return m, f["uri"].Str
}

// extension returns the file extension for a MIME type. It has a list of its own, because the system's
// would let a server choose .exe or .bat.
func extension(mimeType string) string {
	mimeType, _, _ = mime.ParseMediaType(mimeType)
	family, format, _ := strings.Cut(mimeType, "/")
	switch mimeType {
	case "image/png", "image/gif", "image/webp", "image/avif", "image/bmp", "image/tiff", "image/heic",
		"audio/wav", "audio/ogg", "audio/flac", "audio/aac", "audio/opus", "audio/webm", "audio/mp3",
		"video/mp4", "video/webm", "application/pdf", "application/zip", "application/json":
		return "." + format
	case "image/jpeg", "image/jpg":
		return ".jpg"
	case "image/svg+xml":
		return ".svg"
	case "audio/mpeg":
		return ".mp3"
	case "audio/mp4":
		return ".m4a"
	case "audio/x-wav", "audio/wave":
		return ".wav"
	case "application/gzip":
		return ".gz"
	}
	if family == "text" {
		return ".txt"
	}
	return ".bin"
}

func (r result) mediaCount() (count int) {
	for _, b := range r.blocks {
		if b.kind == mediaKind {
			count++
		}
	}
	return count
}

// placeMedia returns a result's blocks. Each of its first media stays inline while its base64 fits in room, and
// otherwise becomes a file and a note.
func (s *Store) placeMedia(r result, room int, l Limits) (placed []block, files []spool.File) {
	placed = slices.Clone(r.blocks)
	count := 0
	for i, b := range placed {
		if b.kind != mediaKind || count == maxMedia {
			continue
		}
		if count++; len(b.body) <= room && l.Media != "file" {
			room -= len(b.body)
			continue
		}
		m, uri := r.kind.medium(b)
		path := s.mediaPath(l, newName(l.Key, b.body)+m.Extension)
		files = append(files, spool.File{Path: path, Data: m.Data})
		placed[i] = block{before: r.kind.asText(b, savedNote(m, uri, path, l.lifetime()))}
	}
	return placed, files
}

func savedNote(m Medium, uri, path, lifetime string) string {
	facts := fmt.Sprintf("%s, %d bytes", m.MIMEType, len(m.Data))
	if uri != "" {
		facts = uri + ", " + facts
	}
	if m.Undecoded {
		facts += ", as sent: not valid base64"
	}
	return fmt.Sprintf("Saved for %s (%s) at %s", lifetime, facts, path)
}

// asText returns the JSON of a text block that takes the place of a medium, and keeps its other fields.
func (k resultKind) asText(b block, note string) string {
	element := gjson.Parse(b.withBody(`""`))
	content := k.content(element)
	f := fieldsOf(content)
	if f["text"].Str != "" {
		note += "\n" + f["text"].Str
	}
	text := `"text":` + jsonenc.Quote(note)
	var members []string
	switch {
	case k == resourceRead:
		members = append(membersExcept(content, "mimeType", "text", "blob"), `"mimeType":"text/plain"`, text)
	case f["type"].Str == "resource":
		members = append([]string{`"type":"text"`, text, `"resource":` + object(membersExcept(f["resource"], "blob"))},
			membersExcept(content, "type", "text", "resource")...)
	default:
		members = append([]string{`"type":"text"`, text}, membersExcept(content, "type", "text", "data", "mimeType")...)
	}
	if k == prompt {
		members = append(membersExcept(element, "content"), `"content":`+object(members))
	}
	return object(members)
}
