package results

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/caller"
)

// A document is the text of a stored result, which "read" pages and searches. Its file is a header on one line,
// then the document, then any structured content that the document leaves out, and the outline.
//
// A file of format 1 has only the page size for a header, and no owner in its name.
const documentFormat = 2

// A header describes a document's file. Offsets count from the end of the header.
type header struct {
	Format    int `json:"format"`
	PageBytes int `json:"pageBytes"` // the bound on an answer that holds one page
	BodyBytes int `json:"bodyBytes"` // all that follows the header, by which a file that was cut short is known
	Size      int `json:"size"`      // of the document

	Root string `json:"root,omitempty"`

	Text       span `json:"text"`                // the text blocks
	Structured span `json:"structured,omitzero"` // the structured content, unless that only wraps the text
	Embedded   span `json:"embedded,omitzero"`   // the appendix, if it holds the text of an embedded resource
	Outline    span `json:"outline,omitzero"`    // the rest of the result, for Load
}

// A span is a range of bytes.
type span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

func (s span) size() int { return s.End - s.Start }

func (s span) of(text string) string { return text[s.Start:s.End] }

func (s span) within(size int) bool { return 0 <= s.Start && s.Start <= s.End && s.End <= size }

// A draft is a document that is not stored yet.
type draft struct {
	header
	body string
}

// plainDraft returns a document that is all text.
func plainDraft(text string) draft {
	return draft{header{Size: len(text), Text: span{0, len(text)}}, text}
}

func (d draft) encode(l Limits) []byte {
	d.Format, d.PageBytes, d.BodyBytes, d.Root = documentFormat, l.pageBytes(), len(d.body), l.Owner.Root
	line, _ := jsonenc.Marshal(d.header) // numbers can always be encoded
	return append(append(line, '\n'), d.body...)
}

// A document is an open file, read a piece at a time.
type document struct {
	header
	body io.ReaderAt
}

var errDamaged = errors.New("its file is damaged")

// withDocument opens a Workspace's document for the time that use runs. Every error is a fault.
func (s *Store) withDocument(owner caller.Identity, handle string, use func(document) error) error {
	f, size, err := s.openDocument(owner, handle)
	if err == nil {
		defer f.Close()
		var d document
		if d, err = readHeader(f, size); err == nil && !owner.Owns(caller.Identity{Name: owner.Name, Root: d.Root}) {
			err = fs.ErrNotExist
		} else if err == nil {
			err = use(d)
		}
	}
	switch {
	case err == nil, fault.Is(err, fault.InvalidRequest):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.HandleNotFound, "This Workspace has no stored result %.40q. Results last "+
			"an hour, those of work with a handle a day, and less when newer ones need the room. Check the handle, or repeat the request if that is safe.", handle)
	}
	return fault.New(fault.HandleNotFound,
		"The stored result %.40q cannot be read (%v). Repeat the request if that is safe.", handle, err)
}

func readHeader(f *os.File, size int) (document, error) {
	line, err := bufio.NewReader(f).ReadSlice('\n')
	if err != nil {
		return document{}, errDamaged
	}
	bodyBytes := size - len(line)
	h, err := parseHeader(line, bodyBytes)
	return document{h, io.NewSectionReader(f, int64(len(line)), int64(bodyBytes))}, err
}

// parseHeader reads a header of either format, and checks it against the bytes that follow it.
func parseHeader(line []byte, bodyBytes int) (h header, err error) {
	switch err := json.Unmarshal(line, &h); {
	case err == nil && h.Format > documentFormat:
		return h, errors.New("a newer version of queqiao-mcp wrote it")
	case err == nil && bodyBytes < h.BodyBytes:
		return h, fmt.Errorf("%w: it was cut short, at %d of %d bytes", errDamaged, bodyBytes, h.BodyBytes)
	case err != nil, h.Format != documentFormat, h.BodyBytes != bodyBytes, h.PageBytes < 0:
		return h, errDamaged
	}
	for _, part := range []span{{0, h.Size}, h.Text, h.Structured, h.Embedded, h.Outline} {
		if !part.within(bodyBytes) {
			return h, errDamaged
		}
	}
	return h, nil
}
