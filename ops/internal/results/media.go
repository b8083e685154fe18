package results

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"slices"
	"strings"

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
	root := parseResult(asString(result))
	for _, kind := range []resultKind{toolCall, resourceRead, prompt} {
		for _, b := range kind.resultOf(root).blocks {
			if b.isMedium() {
				media = append(media, b.medium())
			}
		}
	}
	return media
}

// holder returns the object that has a block's body, and beside it the MIME type and any URI.
func (b block) holder() node { return b.element.get(b.path[:len(b.path)-1]...) }

// medium decodes a block of media.
func (b block) medium() Medium {
	mimeType := b.holder().get("mimeType").text
	m := Medium{MIMEType: cmp.Or(mimeType, "application/octet-stream"), Extension: extension(mimeType)}
	var err error
	if m.Data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(b.text, "=\r\n")); err != nil {
		m.Data, m.Extension, m.Undecoded = []byte(b.text), ".txt", true
	}
	return m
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
		if b.isMedium() {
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
		if !b.isMedium() || count == maxMedia {
			continue
		}
		if count++; len(b.body()) <= room && l.Media != "file" {
			room -= len(b.body())
			continue
		}
		m := b.medium()
		path := s.mediaPath(l, newName(l.Key, b.body())+m.Extension)
		files = append(files, spool.File{Path: path, Data: m.Data})
		placed[i] = block{element: r.kind.asText(b, savedNote(m, b.holder().get("uri").text, path, l.lifetime()))}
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

// asText returns an element with a note in place of a block's medium. It keeps the other members.
func (k resultKind) asText(b block, note string) node {
	content := b.element.get(k.contentPath()...)
	if caption := content.get("text").text; caption != "" {
		note += "\n" + caption
	}
	text := []member{field("type", quoted("text")), field("text", quoted(note))}
	switch {
	case k == resourceRead:
		return content.without("blob").with(quoted("text/plain"), "mimeType").with(quoted(note), "text")
	case content.get("type").text == "resource":
		content = content.with(b.holder().without("blob"), "resource")
	default:
		content = content.without("data", "mimeType")
	}
	return b.element.with(object(append(text, content.without("type", "text").members...)...), k.contentPath()...)
}
