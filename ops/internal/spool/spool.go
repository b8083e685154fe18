// Package spool keeps files for a while, in a folder of bounded size that several tenants, such as Workspaces,
// share. When it is full, the tenant that has most loses its oldest file. There is no index, so processes can share it too.
package spool

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/state"
)

// A Folder is created on the first write.
type Folder struct {
	Dir      string
	Lifetime time.Duration // from a file's last write
	MaxBytes int64         // of all tenants together
	MaxFiles int64         // zero for any number
	// FilesPerListing is how many files may be written between two listings. Zero means a small part of MaxFiles.
	FilesPerListing int64
	// Pinned has, as its keys, the names of files that this process must not evict.
	Pinned sync.Map

	firstSweep sync.WaitGroup

	reserving sync.Mutex // guards spare. Writers who find no room wait for one listing, and do not each make their own.
	spare     room       // what Reserve may grant before it lists the folder again

	mu     sync.Mutex  // guards the fields below
	expiry *time.Timer // runs removeExpired when the oldest file is due
	closed bool
}

// A room is space in the folder.
type room struct{ bytes, files int64 }

// A listing frees 1/spareShare of the folder for later writes. Each other process that writes may overfill it by as much.
const spareShare = 50

// A File is waiting to be saved.
type File struct {
	Path string
	Data []byte
}

// Hash is state.Hash of several texts. A file name that is made of hashes lets a caller's text neither shape a path nor
// reach another tenant's file.
func Hash(size int, texts ...string) string {
	hash := sha256.New()
	stream := bufio.NewWriterSize(hash, 512) // a text may be a whole result, which io.WriteString would copy
	for _, text := range texts {
		_, _ = fmt.Fprintf(stream, "%d:", len(text))
		_, _ = stream.WriteString(text)
	}
	_ = stream.Flush() // a hash takes every write
	return hex.EncodeToString(hash.Sum(nil)[:size])
}

// Path returns the place of one of a tenant's files. Its name starts with its tenant, for eviction to read.
func (f *Folder) Path(tenant, name string) string {
	return filepath.Join(f.Dir, Hash(4, tenant)+"-"+name)
}

// tenantOf returns what stands for the tenant in a file's name, or "" if the name has no such part.
func tenantOf(path string) string {
	if tenant, _, found := strings.Cut(filepath.Base(path), "-"); found {
		return tenant
	}
	return ""
}

// Open opens a file. If that has expired, the error is fs.ErrNotExist.
func (f *Folder) Open(path string) (file *os.File, size int, err error) {
	if file, err = os.Open(path); err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && f.expired(info) {
		err = fs.ErrNotExist
	}
	if err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, int(info.Size()), nil
}

// Add writes files whose names stand for their content: all of them, or none. One that is there already starts its
// lifetime again.
func (f *Folder) Add(files ...File) error {
	needed := make([]entry, len(files))
	for i, file := range files {
		needed[i] = entry{name: file.Path, size: int64(len(file.Data))}
	}
	return f.write(slices.DeleteFunc(slices.Clone(files), renew), func() { f.makeRoom(needed) })
}

// Replace writes a file in place of any of that name.
func (f *Folder) Replace(file File) error {
	return f.write([]File{file}, func() { f.Reserve(file.Path, int64(len(file.Data))) })
}

// Reserve makes room for a file that the caller writes itself, or has written. Listing a full folder costs many times
// as much as a write, so several files share the room that one listing found.
func (f *Folder) Reserve(path string, size int64) {
	f.reserving.Lock()
	defer f.reserving.Unlock()
	f.spare = room{f.spare.bytes - size, f.spare.files - 1}
	if f.spare.bytes < 0 || f.spare.files < 0 {
		f.removeExpiredIn(f.Lifetime) // the listing sets an earlier time, unless the folder is still empty
		f.spare = f.makeRoom([]entry{{name: path, size: size}})
	}
}

// write writes files, and then makes room for them, so that another process that lists the folder counts them too.
func (f *Folder) write(files []File, makeRoom func()) error {
	if len(files) == 0 {
		return nil
	}
	var size int64
	for _, file := range files {
		size += int64(len(file.Data))
	}
	if size > f.MaxBytes {
		return fmt.Errorf("it has %d bytes, and the store holds %d", size, f.MaxBytes)
	}
	err := writeAll(files)
	makeRoom()
	if err != nil { // on a disk that is nearly full, the room that was just made may be enough
		err = writeAll(files)
	}
	return err
}

func writeAll(files []File) error {
	for i, file := range files {
		if err := state.WriteFile(file.Path, file.Data); err != nil {
			for _, written := range files[:i] {
				_ = os.Remove(written.Path)
			}
			return err
		}
	}
	return nil
}

// renew reports whether the file is on disk whole, and if so marks it as new.
func renew(file File) bool {
	info, err := os.Stat(file.Path)
	return err == nil && info.Size() == int64(len(file.Data)) && os.Chtimes(file.Path, time.Time{}, time.Now()) == nil
}

// StartSweeping removes files as they expire, in the background, starting with those that an earlier process left.
func (f *Folder) StartSweeping() { f.firstSweep.Go(f.removeExpired) }

// SweepLater is StartSweeping after a minute, so that a short command does not pay for listing a large folder.
func (f *Folder) SweepLater() { f.removeExpiredIn(0) }

// Close stops the removal of expired files. The files stay, so that they outlast the process.
func (f *Folder) Close() {
	f.firstSweep.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	if f.expiry != nil {
		f.expiry.Stop()
	}
}

func (f *Folder) removeExpired() {
	f.Files()
	f.reserving.Lock()
	defer f.reserving.Unlock()
	f.spare = room{} // if no file is left, the next write has to set the timer
}

// Files removes the expired files and returns the others, the oldest first.
func (f *Folder) Files() (files []fs.FileInfo) {
	entries, _ := os.ReadDir(f.Dir) // if the folder cannot be used, a write says so
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() && (!f.expired(info) || !f.remove(info)) {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	if len(files) > 0 {
		f.removeExpiredIn(f.Lifetime - time.Since(files[0].ModTime()))
	}
	return files
}

// removeExpiredIn sets the timer. It waits at least a minute, so that a file that cannot be removed causes no loop.
func (f *Folder) removeExpiredIn(delay time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.expiry != nil {
		f.expiry.Stop()
	}
	if !f.closed {
		f.expiry = time.AfterFunc(max(delay, 0)+time.Minute, f.removeExpired)
	}
}

// An entry is a file as eviction sees it.
type entry struct {
	name string
	size int64
	info fs.FileInfo // nil for a file that must stay
}

func (e entry) bytes() int64 { return e.size }

// makeRoom evicts files until the folder is within its bounds with the needed ones, which it never evicts. It returns the
// room that it left for later writes. It takes no lock, because processes that race here choose the same files.
func (f *Folder) makeRoom(needed []entry) room {
	entries, isNeeded := needed, map[string]bool{}
	for _, e := range needed {
		isNeeded[filepath.Base(e.name)] = true
	}
	for _, info := range f.Files() {
		switch _, isPinned := f.Pinned.Load(info.Name()); {
		case isNeeded[info.Name()] || beingWritten(info):
		case isPinned:
			entries = append(entries, entry{name: info.Name(), size: info.Size()})
		default:
			entries = append(entries, entry{info.Name(), info.Size(), info})
		}
	}
	if f.MaxFiles == 0 {
		f.evict(entries, f.MaxBytes, entry.bytes)
		return room{}
	}
	spare := room{f.MaxBytes / spareShare, cmp.Or(f.FilesPerListing, f.MaxFiles/spareShare)}
	size := f.evict(entries, f.MaxBytes-spare.bytes, entry.bytes)
	f.evict(entries, f.MaxFiles-spare.files, func(entry) int64 { return 1 })
	return room{min(f.MaxBytes-size, spare.bytes), spare.files}
}

// A usage is one tenant's files, and their cost in bytes or in number.
type usage struct {
	tenant    string
	cost      int64
	evictable []entry // the oldest first
}

// evict removes the oldest file of the tenant who holds most, until the cost of all is within limit. It returns
// the cost of what is left.
func (f *Folder) evict(entries []entry, limit int64, cost func(entry) int64) (total int64) {
	usages := map[string]*usage{}
	for _, e := range entries {
		tenant := tenantOf(e.name)
		if usages[tenant] == nil {
			usages[tenant] = &usage{tenant: tenant}
		}
		usages[tenant].cost += cost(e)
		total += cost(e)
		if e.info != nil {
			usages[tenant].evictable = append(usages[tenant].evictable, e)
		}
	}
	for candidates := slices.Collect(maps.Values(usages)); total > limit; {
		candidates = slices.DeleteFunc(candidates, func(u *usage) bool { return len(u.evictable) == 0 })
		if len(candidates) == 0 {
			break
		}
		largest := slices.MaxFunc(candidates, func(a, b *usage) int {
			return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.tenant, b.tenant))
		})
		oldest := largest.evictable[0]
		largest.evictable = largest.evictable[1:]
		if f.remove(oldest.info) {
			largest.cost -= cost(oldest)
			total -= cost(oldest)
		}
	}
	return total
}

// remove reports whether the file is gone. Windows keeps one that is being read.
func (f *Folder) remove(info fs.FileInfo) bool {
	err := os.Remove(filepath.Join(f.Dir, info.Name()))
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// beingWritten tells a partial file that its writer will rename from one that a killed process left.
func beingWritten(info fs.FileInfo) bool {
	return strings.HasPrefix(info.Name(), ".") && time.Since(info.ModTime()) < time.Minute
}

func (f *Folder) expired(info fs.FileInfo) bool { return time.Since(info.ModTime()) > f.Lifetime }
