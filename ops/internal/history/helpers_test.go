package history

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/files"
)

const secret = "s3cret-of-16-bytes"

var someone = caller.Identity{Name: "workspace main", Root: "/home/main"}

type redactor struct{}

func (redactor) Text(text string) string     { return strings.ReplaceAll(text, secret, "[redacted KEY]") }
func (r redactor) Result(json []byte) []byte { return []byte(r.Text(string(json))) }

// processes has one process, which a test can declare dead.
type processes struct{ isDead bool }

func (*processes) Announce() (string, error) { return "process", nil }
func (p *processes) IsAlive(string) bool     { return !p.isDead }

// A world is a folder of the user's, and a store.
type world struct {
	testing.TB
	root      string
	store     *Store
	processes processes
	locks     files.Locks
	handles   int
}

func newWorld(t testing.TB, contents ...string) *world {
	w := &world{TB: t, root: files.Resolve(t.TempDir()).Target}
	w.store = Open(state.Dir(t.TempDir()), "config.json", &w.processes)
	t.Cleanup(w.store.Close)
	for _, content := range contents {
		name, text, _ := strings.Cut(content, "=")
		w.put(name, text)
	}
	return w
}

func (w *world) must(err error) {
	if err != nil {
		w.Helper()
		w.Fatal(err)
	}
}

func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.root, name)
}

// put writes a file in place, as a person's editor may.
func (w *world) put(name, text string) {
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o777))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o666))
}

// tree has each file's content, and "/" for a folder. With details it adds a file's mode and time.
func (w *world) tree(details bool) map[string]string {
	tree := map[string]string{}
	w.must(filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.ToSlash(strings.TrimPrefix(path, w.root+string(filepath.Separator)))
		switch {
		case path == w.root:
		case entry.IsDir():
			tree[name] = "/"
		case entry.Type() == fs.ModeSymlink:
			tree[name] = "-> " + look(path).Link
		case entry.Type().IsRegular():
			content, _ := os.ReadFile(path)
			if tree[name] = string(content); details {
				s := look(path)
				tree[name] += fmt.Sprintf(" %v %d", s.Mode, s.Time)
			}
		}
		return err
	}))
	return tree
}

// has checks the whole tree, which is given as to newWorld. The folders above a file need no mention.
func (w *world) has(contents ...string) {
	w.Helper()
	want := map[string]string{}
	for _, content := range contents {
		name, text, _ := strings.Cut(content, "=")
		want[name] = text
		for parent := range above(name) {
			want[filepath.ToSlash(parent)] = "/"
		}
	}
	delete(want, ".")
	if got := w.tree(false); !maps.Equal(got, want) {
		w.Fatalf("the tree is %q, not %q", got, want)
	}
}

func (w *world) begin() *Journal {
	w.handles++
	return w.store.Begin(fmt.Sprint("c_", w.handles), someone, "")
}

// work runs writes as one piece of work, and returns its handle.
func (w *world) work(writes func(*Journal)) string {
	j := w.begin()
	writes(j)
	j.Close("done")
	return j.header.Handle
}

// before starts a write whose arguments are keys, each followed by the name of a file.
func (w *world) before(j *Journal, tool string, keysAndNames ...string) *Write {
	arguments := map[string]string{}
	for i := 0; i < len(keysAndNames); i += 2 {
		arguments[keysAndNames[i]] = w.path(keysAndNames[i+1])
	}
	raw, _ := json.Marshal(arguments)
	return j.Before(w.Context(), Call{
		Server: "files", Tool: tool, Arguments: raw, IsDelete: strings.HasPrefix(tool, "delete"), Files: files.Named(raw, nil), Redactor: redactor{},
	})
}

// write replaces a file by a rename, as the real filesystem server does.
func (w *world) write(j *Journal, name, text string) {
	write := w.before(j, "write_file", "path", name)
	err := os.WriteFile(w.path(name)+".tmp", []byte(text), 0o666)
	if err == nil {
		err = os.Rename(w.path(name)+".tmp", w.path(name))
		_ = os.Remove(w.path(name) + ".tmp")
	}
	write.After(err != nil, nil)
}

func (w *world) edit(j *Journal, name, text string) {
	w.before(j, "edit_file", "path", name).After(os.WriteFile(w.path(name), []byte(text), 0o666) != nil, nil)
}

// move puts a file into a destination that is a folder, as mv does.
func (w *world) move(j *Journal, from, to string) {
	write := w.before(j, "move_file", "source", from, "destination", to)
	if look(w.path(to)).Kind == folder {
		to = filepath.Join(to, filepath.Base(from))
	}
	isIntoItself := files.Within(w.path(from), w.path(to)) // Wine would delete what is there before it fails
	write.After(isIntoItself || os.Rename(w.path(from), w.path(to)) != nil, nil)
}

func (w *world) remove(j *Journal, name string) {
	w.before(j, "delete_file", "path", name).After(os.RemoveAll(w.path(name)) != nil, nil)
}

func (w *world) mkdir(j *Journal, name string) {
	w.before(j, "create_directory", "path", name).After(os.Mkdir(w.path(name), 0o777) != nil, nil)
}

// undo returns what an undo did, and its own handle.
func (w *world) undo(handle string, force bool) (undone Undone, own string) {
	w.Helper()
	var err error
	own = w.work(func(j *Journal) {
		undone, err = j.Undo(w.Context(), handle, UndoOptions{Force: force, Locks: &w.locks, Redactor: redactor{}})
	})
	w.must(err)
	return undone, own
}

// undoes checks the count of an undo, and each skipped path as NAME=a part of its reason. It returns the undo's handle.
func (w *world) undoes(handle string, restored int, skipped ...string) string {
	w.Helper()
	undone, own := w.undo(handle, false)
	isRight := undone.Restored == restored && len(undone.Skipped) == len(skipped)
	for i := 0; isRight && i < len(skipped); i++ {
		name, reason, _ := strings.Cut(skipped[i], "=")
		isRight = undone.Skipped[i].Path == w.path(name) && strings.Contains(undone.Skipped[i].Reason, reason)
	}
	if !isRight {
		w.Fatalf("undo did %+v, but should restore %d and skip %q", undone, restored, skipped)
	}
	return own
}

func (w *world) forces(handle string) string {
	w.Helper()
	undone, own := w.undo(handle, true)
	if len(undone.Skipped) > 0 {
		w.Fatalf("a forced undo skipped %+v", undone.Skipped)
	}
	return own
}

func (w *world) find(handle string) *Past { return w.store.Find(&someone, handle)[handle] }

// copies returns the paths of the stored copies.
func (w *world) copies() []string {
	paths, _ := filepath.Glob(w.store.copyPath("*.copy"))
	return paths
}
