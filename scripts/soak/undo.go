package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
)

// This file has the phase that kills the executable while a script changes a tree of files, and again while that is undone.

const (
	killRounds     = 10
	foldersPerTree = 20
	// largeFile takes long enough to restore that a kill can meet it half written.
	largeFile = 8 << 20
)

// fileServer takes no part in the load.
var fileServer = server{name: "files", transport: "stdio", flags: "-files"}

// A round is one tree, and the writes that change it.
type round struct {
	*rig
	random *rand.Rand
	root   string
	first  tree
	writes []write
	// wholeContents has the sums of all that a file may hold.
	wholeContents map[[sha256.Size]byte]bool
	// large is the folder with the large file. Undo is killed when it gets there.
	large string

	handle string
	// inDoubt is the folder of the write that the kill left without an outcome, if there is one.
	inDoubt string
}

// killDuringWork runs the rounds. Each check has the first error that it met.
func (r *rig) killDuringWork(seed uint64) ([]check, error) {
	if err := r.configure([]server{fileServer}); err != nil {
		return nil, err
	}
	var whole, journalled, restored error
	writesCut, undosCut := 0, 0
	for n := range killRounds {
		k := &round{rig: r, random: rand.New(rand.NewPCG(uint64(n), seed)), root: r.path(fmt.Sprint("tree-", n))}
		received, err := k.killDuringWrites(n%2 == 0)
		if err != nil {
			return nil, err
		}
		if received < len(k.writes) {
			writesCut++
		}
		whole, journalled = cmp.Or(whole, k.checkWhole()), cmp.Or(journalled, k.checkJournal(received))
		if err := k.killDuringUndo(); err != nil {
			return nil, err
		}
		whole = cmp.Or(whole, k.checkWhole())
		left, err := k.undoAgain()
		if left > 0 {
			undosCut++
		}
		restored = cmp.Or(restored, err, k.checkRestored())
	}
	log.Printf("of %d kills each, %d cut a script's writes short, and %d an undo", killRounds, writesCut, undosCut)
	return []check{
		atLeast("some kills came during writes", writesCut, 1),
		atLeast("some kills came during undo", undosCut, 1),
		{"a kill leaves every file whole", whole},
		{"every write that left before a kill is in the journal", journalled},
		{"undo, run again after a kill, gives the first tree", restored},
	}, r.configure(servers)
}

// plant makes the first tree, and plans the writes. Those in one folder depend on their order.
func (k *round) plant() (err error) {
	k.wholeContents = map[[sha256.Size]byte]bool{}
	content := func(size int) string {
		text := strings.Repeat(fmt.Sprintf("%016x", k.random.Uint64()), size/16)
		k.wholeContents[sha256.Sum256([]byte(text))] = true
		return text
	}
	for i := range foldersPerTree {
		in := func(name string) string { return filepath.Join(k.root, fmt.Sprint(i), name) }
		size := 4096
		if i == foldersPerTree/2-1 { // the script always gets past it
			k.large, size = in(""), largeFile
		}
		err = errors.Join(err, os.MkdirAll(in("old"), 0o755),
			os.WriteFile(in("edited"), []byte(content(4096)), 0o600),
			os.WriteFile(in("old/inner"), []byte(content(4096)), 0o755),
			os.WriteFile(in("deleted"), []byte(content(size)), 0o644))
		k.writes = append(k.writes,
			write{"write_file", map[string]string{"path": in("edited"), "content": content(512)}},
			write{"create_directory", map[string]string{"path": in("new")}},
			write{"move_file", map[string]string{"source": in("edited"), "destination": in("new/moved")}},
			write{"write_file", map[string]string{"path": in("new/moved"), "content": content(512)}},
			write{"write_file", map[string]string{"path": in("created"), "content": content(512)}},
			write{"delete_file", map[string]string{"path": in("old")}},
			write{"delete_file", map[string]string{"path": in("deleted")}})
	}
	if err == nil {
		k.first, err = readTree(k.root)
	}
	return err
}

// killDuringWrites kills the bridge once the server has a write in the script's second half. With stall the server does
// not answer that write, and otherwise the kill comes wherever the script has got to. It returns how many writes arrived.
func (k *round) killDuringWrites(stall bool) (received int, err error) {
	if err := k.plant(); err != nil {
		return 0, err
	}
	last := len(k.writes)/2 + k.random.IntN(len(k.writes)/4)
	if stall {
		k.writes[last].Arguments["until"] = k.path("never")
	}
	journal := watchJournal(k.journal(fileServer), k.root)
	input := startingAll(fileServer, k.writes)
	input["background"] = true
	answer, err := await(k.send("run", input))
	if err != nil {
		return 0, err
	}
	k.handle = handleOf(answer)
	if !spinUntil(func() bool { return journal.runs() > last }) {
		return 0, fmt.Errorf("only %d of a script's %d writes arrived", journal.runs(), len(k.writes))
	}
	if err := errors.Join(k.killBridge(), k.awaitEnd(fileServer)); err != nil {
		return 0, err
	}
	// The server writes beside a file and renames, and it too was killed.
	for _, w := range k.writes {
		if w.Tool == "write_file" {
			_ = os.Remove(w.Arguments["path"] + ".tmp")
		}
	}
	return journal.runs(), nil
}

// killDuringUndo kills the bridge when undo begins to restore the large file, or up to 20 ms later.
func (k *round) killDuringUndo() error {
	count := func() int {
		entries, _ := os.ReadDir(k.large) // checkRestored misses a folder that is gone
		return len(entries)
	}
	before, delay := count(), time.Duration(k.random.IntN(2)*k.random.IntN(20_000))*time.Microsecond
	request := k.send("undo", map[string]any{"handle": k.handle})
	spinUntil(func() bool { return count() != before || isClosed(request.Done) })
	time.Sleep(delay)
	return k.killBridge()
}

// spinUntil reports whether the moment came before patience ran out. It does not sleep, since the moment is short.
func spinUntil(hasCome func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if hasCome() {
			return true
		}
	}
	return false
}

// checkJournal compares the history with the writes that the server received, and sets inDoubt.
func (k *round) checkJournal(received int) error {
	var calls []gjson.Result
	for isLastPage := false; !isLastPage; {
		page, err := await(k.send("history", map[string]any{"handle": k.handle, "offset": len(calls)}))
		if err != nil {
			return err
		}
		more := gjson.GetBytes(page, "calls").Array()
		calls, isLastPage = append(calls, more...), len(more) == 0 || !gjson.GetBytes(page, "nextOffset").Exists()
	}
	if len(calls) < received || len(calls) > received+1 { // one may have been about to leave
		return fmt.Errorf("the server got %d writes, and the journal has %d", received, len(calls))
	}
	for i, call := range calls {
		path := cmp.Or(k.writes[i].Arguments["path"], k.writes[i].Arguments["source"])
		outcome := call.Get("outcome").Str
		if i == len(calls)-1 && outcome == string(fault.OutcomeUnknown) {
			k.inDoubt = fmt.Sprintf("%s/%d/", k.root, i*foldersPerTree/len(k.writes))
		} else if outcome != "done" {
			return fmt.Errorf("write %d of %d is %s", i+1, len(calls), call.Raw)
		}
		if call.Get("tool").Str != k.writes[i].Tool || !strings.Contains(call.Get("arguments").Raw, path) {
			return fmt.Errorf("write %d was %s of %s, and the journal has %s", i+1, k.writes[i].Tool, path, call.Raw)
		}
	}
	return nil
}

// undoAgain returns how many files the killed undo had left. What hangs on a write of unknown outcome may be skipped,
// and is then forced, as its owner would.
func (k *round) undoAgain() (restored int, err error) {
	text, err := k.follow(k.send("undo", map[string]any{"handle": k.handle}), nil)
	if err != nil {
		return 0, err
	}
	var answer ops.UndoAnswer
	if err := json.Unmarshal(text, &answer); err != nil || len(answer.Skipped) == 0 {
		return answer.Restored, err
	}
	for _, skipped := range answer.Skipped {
		if k.inDoubt == "" || !strings.HasPrefix(skipped.Path, k.inDoubt) {
			return answer.Restored, fmt.Errorf("it skipped %s: %s", skipped.Path, skipped.Reason)
		}
	}
	if output, err := k.command("undo", k.handle, "--force").CombinedOutput(); err != nil {
		return answer.Restored, fmt.Errorf("undo --force: %w\n%s", err, output)
	}
	return answer.Restored, nil
}

// checkWhole passes over the file that undo fills before it gives it its name. checkRestored does not.
func (k *round) checkWhole() error {
	now, err := readTree(k.root)
	for path, file := range now {
		if file.mode.IsRegular() && !k.wholeContents[file.sum] && !strings.HasPrefix(filepath.Base(path), ".queqiao-undo-") {
			return fmt.Errorf("%s holds what nobody wrote", path)
		}
	}
	return err
}

func (k *round) checkRestored() error {
	now, err := readTree(k.root)
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(k.first)), slices.Sorted(maps.Keys(now))) {
		if now[path] != k.first[path] {
			return fmt.Errorf("%s was %v, and is %v", path, k.first[path], now[path])
		}
	}
	return err
}

// A tree has files and folders by their paths.
type tree map[string]node

// A node is a file, or a folder, which has only a mode.
type node struct {
	mode fs.FileMode
	sum  [sha256.Size]byte
	time int64
}

func (n node) String() string {
	if n == (node{}) {
		return "missing"
	}
	return fmt.Sprintf("%v, sum %.4x, time %d", n.mode, n.sum, n.time)
}

func readTree(root string) (tree, error) {
	all := tree{}
	return all, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
		case info.IsDir():
			all[path] = node{mode: info.Mode()}
		default:
			var content []byte
			content, err = os.ReadFile(path)
			all[path] = node{info.Mode(), sha256.Sum256(content), info.ModTime().UnixNano()}
		}
		return err
	})
}
