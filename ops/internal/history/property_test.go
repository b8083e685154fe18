package history

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// seeds is lower for Windows, where the tests run under Wine and each use of a file is far slower.
var seeds = cmp.Or(map[string]uint64{"windows": 2}[runtime.GOOS], 8)

// A player does random things to a small tree. Each content that it writes is new, and all have one size, so that only
// the content tells two versions apart within a tick of the clock.
type player struct {
	*world
	random   *rand.Rand
	contents int
}

func newPlayer(t *testing.T, seed uint64) *player {
	w := newWorld(t, "a=first-1", "b=first-2", "c/a=first-3", "c/c/b=first-4", "d/d=first-5")
	return &player{world: w, random: rand.New(rand.NewPCG(seed, 0))}
}

func (p *player) content(author string) string {
	p.contents++
	return fmt.Sprintf("%s%03d", author, p.contents)
}

// existing returns the name of a file or folder, unless the tree is empty.
func (p *player) existing() string {
	var names []string
	p.must(fs.WalkDir(os.DirFS(p.root), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	names = append(names[1:], "a")
	return names[p.random.IntN(len(names))]
}

// anywhere returns a name that may exist, mostly in a folder that does.
func (p *player) anywhere() string {
	parent := p.existing()
	if look(p.path(parent)).Kind != folder {
		parent = filepath.Dir(parent)
	}
	return filepath.Join(parent, string(rune('a'+p.random.IntN(4))))
}

func (p *player) anyWrite(j *Journal) {
	switch p.random.IntN(8) {
	case 0, 1:
		p.write(j, p.anywhere(), p.content("tool"))
	case 2:
		p.edit(j, p.existing(), p.content("tool"))
	case 3, 4, 5:
		p.move(j, p.existing(), p.anywhere())
	case 6:
		p.remove(j, p.existing())
	default:
		p.mkdir(j, p.anywhere())
	}
}

func (p *player) byHand() {
	switch p.random.IntN(5) {
	case 0:
		_ = os.RemoveAll(p.path(p.existing()))
	case 1:
		_ = os.Rename(p.path(p.existing()), p.path(p.anywhere()))
	case 2:
		_ = os.WriteFile(p.path(p.anywhere()), []byte(p.content("hand")), 0o666)
	default:
		_ = os.WriteFile(p.path(p.existing()), []byte(p.content("hand")), 0o666)
	}
}

// keepsContent checks that what an action takes out of the tree is in a copy that a line of its own journal names.
func (p *player) keepsContent(action func() (handle string)) (taken []string) {
	before := p.tree(false)
	handle := action()
	kept := slices.Collect(maps.Values(p.tree(false)))
	var copied []string
	for _, write := range p.find(handle).writes {
		for _, c := range write.changes {
			if content, err := os.ReadFile(p.store.copyPath(c.Copy)); err == nil {
				copied = append(copied, string(content))
			}
		}
	}
	for name, content := range before {
		if content == "/" || slices.Contains(kept, content) {
			continue
		}
		if taken = append(taken, content); !slices.Contains(copied, content) {
			p.Fatalf("%s lost %s, which held %s", handle, name, content)
		}
	}
	return taken
}

func TestNoWriteOrUndoLosesContent(t *testing.T) {
	restored, skipped := 0, 0
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := newPlayer(t, seed)
			var handles []string
			isUndo := map[string]bool{}
			for range 10 {
				handles = append(handles, p.work(func(j *Journal) {
					for range 1 + p.random.IntN(4) {
						p.keepsContent(func() string { p.anyWrite(j); return j.header.Handle })
						if p.random.IntN(4) == 0 {
							p.byHand()
						}
					}
				}))
				if p.random.IntN(3) == 0 {
					continue
				}
				target, force := handles[p.random.IntN(len(handles))], p.random.IntN(5) == 0
				taken := p.keepsContent(func() string {
					undone, own := p.undo(target, force)
					restored, skipped = restored+undone.Restored, skipped+len(undone.Skipped)
					handles, isUndo[own] = append(handles, own), true
					return own
				})
				if !force && !isUndo[target] && slices.ContainsFunc(taken, func(text string) bool { return strings.HasPrefix(text, "hand") }) {
					t.Fatalf("the undo of %s took away a person's edit: %q", target, taken)
				}
			}
		})
	}
	if uint64(min(restored, skipped)) < seeds {
		t.Errorf("only %d files were restored and %d skipped, which shows little", restored, skipped)
	}
}

func TestUndoingAllInReverseGivesTheFirstTree(t *testing.T) {
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := newPlayer(t, seed)
			// goBack undoes work, checks that each undo gives the tree from before it, and returns the undos.
			goBack := func(handles []string, trees []map[string]string) (undos []string, treesBefore []map[string]string) {
				for i, handle := range slices.Backward(handles) {
					treesBefore = append(treesBefore, p.tree(true))
					undone, own := p.undo(handle, false)
					if got := p.tree(true); len(undone.Skipped) > 0 || !maps.Equal(got, trees[i]) {
						t.Fatalf("the undo of %s skipped %+v, and gave\n%q, not\n%q", handle, undone.Skipped, got, trees[i])
					}
					undos = append(undos, own)
				}
				return undos, treesBefore
			}
			var handles []string
			var trees []map[string]string
			for range 6 {
				trees = append(trees, p.tree(true))
				handles = append(handles, p.work(func(j *Journal) {
					for range 1 + p.random.IntN(5) {
						p.anyWrite(j)
					}
				}))
			}
			goBack(goBack(handles, trees))
		})
	}
}
