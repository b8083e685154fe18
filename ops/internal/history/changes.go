package history

import (
	"cmp"
	"iter"
	"maps"
	"path/filepath"
	"slices"
)

// A change is what one write did to one path.
type change struct {
	entry
	// to is where it was moved, or is empty.
	to string
	// after is the stat of to, or else of the path.
	after stat
	// isMerged says that undo reverses it along with an earlier change.
	isMerged bool
}

// isEdit reports whether the path was a file both before and after.
func (c change) isEdit() bool { return c.to == "" && c.Kind == plainFile && c.after.Kind == plainFile }

// paths returns the one or two paths that a change concerns.
func (c change) paths() []string {
	return slices.Compact([]string{c.Path, cmp.Or(c.to, c.Path)})
}

// changesOf compares the entries of a write with what lookAgain found. They come in the order in which undo takes
// them: moves, then what it restores (a folder before its content), then what it removes (a folder after its content).
func changesOf(w *beginning, after map[int]stat) []change {
	moves := movesOf(w, after)
	var moved, restored, created []change
	isMoveEnd, isArrival := map[string]bool{}, map[int]bool{}
	for _, from := range slices.Sorted(maps.Keys(moves)) {
		to := moves[from]
		c := change{entry: w.Entries[from], to: cmp.Or(after[to].Spelling, w.Entries[to].Path), after: after[to]}
		moved = append(moved, c)
		isMoveEnd[c.Path], isMoveEnd[c.to], isArrival[to] = true, true, true
	}
	for i, now := range after {
		c := change{entry: w.Entries[i], after: now}
		if isArrival[i] { // what was there before has been replaced
			c.after = stat{}
		}
		_, hasMoved := moves[i]
		switch {
		case hasMoved, c.after.equals(c.stat), c.Kind == other, isBelowAny(isMoveEnd, c.Path):
		case c.Kind == missing:
			created = append(created, c)
		default:
			restored = append(restored, c)
		}
	}
	slices.SortFunc(restored, func(a, b change) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortFunc(created, func(a, b change) int { return cmp.Compare(b.Path, a.Path) })
	return slices.Concat(moved, restored, created)
}

// movesOf maps the index of each entry that was moved to that of its new place.
func movesOf(w *beginning, after map[int]stat) map[int]int {
	type shape struct {
		kind kind
		size int64
		name string
	}
	moves, arrivals := map[int]int{}, map[string]int{}
	var gone []int
	for _, i := range slices.Sorted(maps.Keys(after)) {
		switch before, now := w.Entries[i], after[i]; {
		case now.Spelling != "":
			moves[i] = i
		case now.Kind == missing:
			gone = append(gone, i)
		case now.ID != before.ID:
			arrivals[now.ID] = i
		}
	}

	// The system may give a deleted file's identity to a new one, so more than that must agree.
	var unmatched []int
	for _, from := range gone {
		before := w.Entries[from].stat
		to, found := arrivals[before.ID]
		isLikely := w.IsMove || before.Kind != folder || !w.IsDelete && before.Time == after[to].Time
		if found && before.ID != "" && before.equals(after[to]) && isLikely {
			moves[from] = to
			delete(arrivals, before.ID)
		} else {
			unmatched = append(unmatched, from)
		}
	}
	if !w.IsMove {
		return moves
	}

	// A move to another drive changes the identity. It keeps the size and, if several files move, their names.
	shapeOf := func(i int, s stat) shape {
		if len(unmatched) == 1 {
			return shape{s.Kind, s.Size, ""}
		}
		return shape{s.Kind, s.Size, filepath.Base(w.Entries[i].Path)}
	}
	byShape := map[shape][]int{}
	for _, to := range arrivals {
		key := shapeOf(to, after[to])
		byShape[key] = append(byShape[key], to)
	}
	for _, from := range unmatched {
		if key := shapeOf(from, w.Entries[from].stat); len(byShape[key]) == 1 {
			moves[from] = byShape[key][0]
			delete(byShape, key)
		}
	}
	return moves
}

// above yields the folders above a path.
func above(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for child, parent := path, filepath.Dir(path); parent != child && yield(parent); {
			child, parent = parent, filepath.Dir(parent)
		}
	}
}

func isBelowAny(folders map[string]bool, path string) bool {
	for parent := range above(path) {
		if folders[parent] {
			return true
		}
	}
	return false
}

// The values of File.Change.
const (
	Created  = "created"
	Modified = "modified"
	Moved    = "moved"
	Deleted  = "deleted"
)

// A File is what all the writes of a piece of work did to one file or folder.
type File struct {
	Path   string `json:"path"`
	Change string `json:"change"`
	// To is where a moved file went.
	To string `json:"to,omitempty"`
}

// A tally follows each file through the writes of a piece of work. The zero value is ready to use.
type tally struct {
	files []*File
	at    map[string]*File // by the path that each has now, or had last
}

// add takes the changes of one write.
func (t *tally) add(changes []change) {
	if t.at == nil {
		t.at = map[string]*File{}
	}
	for _, c := range slices.Backward(changes) { // what a move replaced comes before the move
		file := t.at[c.Path]
		if file == nil {
			file = &File{Path: c.Path, Change: Modified}
			if c.Kind == missing {
				file.Change = Created
			}
			t.files, t.at[c.Path] = append(t.files, file), file
		}
		switch {
		case c.to != "":
			delete(t.at, c.Path)
			t.at[c.to] = file
			if file.Change == Created {
				file.Path = c.to
			} else {
				file.Change, file.To = Moved, c.to
			}
		case c.after.Kind == missing && file.Change == Created:
			file.Change = ""
			delete(t.at, c.Path)
		case c.after.Kind == missing:
			if file.Change, file.To = Deleted, ""; file.Path != c.Path {
				delete(t.at, c.Path)
			}
		case file.Change == Deleted:
			file.Change = Modified
		}
	}
}

// list leaves out what was created and then deleted.
func (t *tally) list() []File {
	list := []File{}
	for _, file := range t.files {
		if file.Change != "" {
			list = append(list, *file)
		}
	}
	return list
}

// Count returns how many files a list has. A folder counts only if nothing in it does.
func Count(list []File) (count int) {
	holders := map[string]bool{}
	for _, file := range list {
		for _, path := range []string{file.Path, file.To} {
			for parent := range above(path) {
				holders[parent] = true
			}
		}
	}
	for _, file := range list {
		if !holders[file.Path] || file.Change == Moved {
			count++
		}
	}
	return count
}
