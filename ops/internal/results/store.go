package results

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/spool"
)

const (
	// capacity is the most that the files of all Workspaces take together, in each of a store's folders.
	capacity = 256 << 20

	handlePrefix = "r_"
)

// A Store keeps documents and media as files, which processes can share.
type Store struct {
	configPath string
	brief      *spool.Folder
	lasting    *spool.Folder // for the results of work, which can be collected for a day
}

// OpenStore returns the store of a config file in dir, and creates nothing. From now until Close it removes files as
// they expire.
func OpenStore(dir state.Dir, configPath string) *Store {
	s := storeIn(dir, configPath)
	s.brief.StartSweeping()
	s.lasting.StartSweeping()
	return s
}

func storeIn(dir state.Dir, configPath string) *Store {
	return &Store{
		configPath: configPath,
		brief:      &spool.Folder{Dir: dir.Path("results-v1"), Lifetime: time.Hour, MaxBytes: capacity},
		lasting:    &spool.Folder{Dir: dir.Path("work-v1", "results"), Lifetime: 24 * time.Hour, MaxBytes: capacity},
	}
}

// Close stops the removal of expired files. The files stay, so that handles outlast the process.
func (s *Store) Close() {
	s.brief.Close()
	s.lasting.Close()
}

// folder returns where a result's files go.
func (s *Store) folder(l Limits) *spool.Folder {
	if l.Lasting {
		return s.lasting
	}
	return s.brief
}

// lifetime words how long a result's files stay.
func (l Limits) lifetime() string {
	if l.Lasting {
		return "a day"
	}
	return "an hour"
}

// path returns the place of one of a caller's files.
func (s *Store) path(folder *spool.Folder, who caller.Identity, name string) string {
	return folder.Path(s.configPath+"\n"+who.Name, name)
}

func (s *Store) documentPath(folder *spool.Folder, who caller.Identity, handle string) string {
	return s.path(folder, who, spool.Hash(16, s.configPath, who.Name, handle)+".result")
}

// mediaPath returns the place of a medium. Its name tells the caller's root, as a document's header does.
func (s *Store) mediaPath(l Limits, name string) string {
	return s.path(s.folder(l), l.Caller, rootMark(l.Caller)+"-"+name)
}

// rootMark stands for a caller's root in a file's name. It is empty if that is not known.
func rootMark(who caller.Identity) string {
	if who.Root == "" {
		return ""
	}
	return spool.Hash(4, who.Root)
}

// OwnsFile reports whether path, which is absolute, names one of the caller's saved media.
func (s *Store) OwnsFile(who caller.Identity, path string) bool {
	for _, folder := range []*spool.Folder{s.brief, s.lasting} {
		rest, isOwn := strings.CutPrefix(filepath.Base(path), filepath.Base(s.path(folder, who, "")))
		root, _, isMedium := strings.Cut(rest, "-")
		if isOwn && isMedium && (root == "" || who.Root == "" || root == rootMark(who)) && paths.Same(filepath.Dir(path), folder.Dir) {
			return true
		}
	}
	return false
}

// newName returns a name for content that nobody can guess. With a key, the same content gets the same name.
func newName(key string, content ...string) string {
	if key == "" {
		return strings.ToLower(rand.Text())
	}
	return spool.Hash(13, append(content, key)...)
}

const documentFormat = 3

// A document is a stored result. Its file is a header on one line, the text, and the outline.
type document struct {
	header
	text    string // which Read pages and searches
	outline string // the result's JSON without its long text blocks, for Load
}

type header struct {
	Format       int        `json:"format"`
	Root         string     `json:"root,omitempty"` // the caller's; the file's name is a hash of the rest of its identity
	Kind         resultKind `json:"kind"`
	PageBytes    int        `json:"pageBytes"` // the bound on an answer that holds one page
	TextBytes    int        `json:"textBytes"`
	OutlineBytes int        `json:"outlineBytes"`
	// Cuts are the blocks whose text the outline lacks: each one's index, and its start and end in the text.
	Cuts [][3]int `json:"cuts,omitempty"`
}

// documentFile gives a divided result its handle.
func (s *Store) documentFile(d *division, l Limits) (handle string, file spool.File) {
	r, text := d.result, d.document.String()
	if len(r.structured.raw) >= longText && r.wrapper() != nil {
		r.structured = node{}
	}
	r, cuts := r.withoutLongTexts(func(b block) bool { return b.kind == textKind }, func(text string) int { return len(text) })
	r.root = r.root.without("isError") // loading a failed result must not fail too
	outline := r.encode()
	line, _ := jsonenc.Marshal(header{documentFormat, l.Caller.Root, r.kind, cmp.Or(l.PageBytes, l.MaxBytes), len(text), len(outline), cuts})
	handle = handlePrefix + newName(l.Key, text, outline)
	data := slices.Concat(line, []byte("\n"), asBytes(text), asBytes(outline))
	return handle, spool.File{Path: s.documentPath(s.folder(l), l.Caller, handle), Data: data}
}

// Load returns the whole of a stored result, with the text and data that it had when it arrived.
func (s *Store) Load(who caller.Identity, handle string) (Value, error) {
	d, err := s.openDocument(who, handle)
	if err != nil {
		return Value{}, err
	}
	if !isJSON(d.outline) {
		return Value{}, unreadable(handle, errDamaged)
	}
	r := decode(d.outline, d.Kind)
	for _, cut := range d.Cuts {
		index, start, end := cut[0], cut[1], cut[2]
		if index < 0 || index >= len(r.blocks) || start < 0 || start > end || end > len(d.text) {
			return Value{}, unreadable(handle, errDamaged)
		}
		r.blocks[index].text = d.text[start:end]
	}
	return r.value(), nil
}

// openDocument reads a caller's document, wherever that is.
func (s *Store) openDocument(who caller.Identity, handle string) (document, error) {
	d, err := readDocument(s.lasting, s.documentPath(s.lasting, who, handle))
	if errors.Is(err, fs.ErrNotExist) {
		d, err = readDocument(s.brief, s.documentPath(s.brief, who, handle))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), !who.Owns(caller.Identity{Name: who.Name, Root: d.Root}):
		return document{}, fault.New(fault.HandleNotFound, "This Workspace has no stored result %.40q. Results last "+
			"an hour, those of work with a handle a day, and less when newer ones need the room. Check the handle, or repeat the request if that is safe.", handle)
	case err != nil:
		return document{}, unreadable(handle, err)
	}
	return d, nil
}

var errDamaged = errors.New("its file is damaged")

func unreadable(handle string, cause error) error {
	return fault.New(fault.HandleNotFound, "The stored result %.40q cannot be read (%v). Repeat the request if that is safe.", handle, cause)
}

func readDocument(folder *spool.Folder, path string) (d document, err error) {
	f, size, err := folder.Open(path)
	if err != nil {
		return d, err
	}
	defer f.Close()
	data := make([]byte, size)
	if _, err := io.ReadFull(f, data); err != nil {
		return d, err
	}
	line, body, _ := bytes.Cut(data, []byte("\n"))
	switch err := json.Unmarshal(line, &d.header); {
	case d.Format > documentFormat:
		return d, errors.New("a newer version of queqiao-mcp wrote it")
	case err != nil, d.Format != documentFormat, min(d.PageBytes, d.TextBytes, d.OutlineBytes) < 0:
		return d, errDamaged
	case len(body)-d.TextBytes < d.OutlineBytes:
		return d, fmt.Errorf("%w: it was cut short, at %d of %d bytes", errDamaged, len(body), d.TextBytes+d.OutlineBytes)
	}
	d.text, d.outline = asString(body[:d.TextBytes]), asString(body[d.TextBytes:])
	return d, nil
}
