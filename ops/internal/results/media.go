package results

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"strings"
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
		for e := range open(result, kind).all() {
			if e.kind == mediaEntry {
				media = append(media, e.medium())
			}
		}
	}
	return media
}

func (e entry) medium() Medium {
	m := Medium{MIMEType: cmp.Or(e.mimeType, "application/octet-stream"), Extension: extension(e.mimeType)}
	var err error
	if m.Data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(e.body.Str, "=\r\n")); err != nil {
		m.Data, m.Extension, m.Undecoded = []byte(e.body.Str), ".txt", true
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

// A placedMedium is what stands in the answer for one of result.media: the entry itself, or a note on its file.
type placedMedium struct {
	json        string
	base64Bytes int // how much of json is base64
}

// noMedia is the room in which not even an empty medium stays inline.
const noMedia = -1

// placeMedia keeps each medium inline while its base64 fits in room, and makes a file and a note of each other one.
func (s *Store) placeMedia(r *result, room int, l Limits) (media []placedMedium, files []file) {
	for _, e := range r.media {
		if size := len(e.body.Raw); size <= room && l.Media != "file" {
			room -= size
			media = append(media, placedMedium{e.json.Raw, size})
			continue
		}
		m := e.medium()
		f := file{Path: s.mediaPath(l, newName(l.Key, e.json.Raw)+m.Extension), Data: m.Data}
		files = append(files, f)
		media = append(media, placedMedium{json: r.asText(e, savedNote(m, e.uri, f.Path, l.lifetime()))})
	}
	return media, files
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

// asText turns a media entry into a text entry that keeps its other fields.
func (k resultKind) asText(e entry, note string) string {
	f := fieldsOf(e.block)
	if f.text.Str != "" {
		note += "\n" + f.text.Str
	}
	text := `"text":` + quote(note)
	var block []string
	switch {
	case k == resourceRead:
		block = append(membersExcept(e.block, "mimeType", "text", "blob"), `"mimeType":"text/plain"`, text)
	case f.blockType == "resource":
		block = append([]string{`"type":"text"`, text, `"resource":` + object(membersExcept(f.resource, "blob"))},
			membersExcept(e.block, "type", "text", "resource")...)
	default:
		block = append([]string{`"type":"text"`, text}, membersExcept(e.block, "type", "text", "data", "mimeType")...)
	}
	return frameOf(e.json, e.block).around(object(block))
}

// replaceMedia returns the result with each medium as it was placed, and every other byte as it was.
func replaceMedia(r *result, media []placedMedium) []byte {
	var answer []byte
	done := 0
	for i, e := range r.media {
		answer = append(append(answer, r.root.Raw[done:e.json.Index]...), media[i].json...)
		done = e.json.Index + len(e.json.Raw)
	}
	return append(answer, r.root.Raw[done:]...)
}
