package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// A resolver follows links one element at a time, so that it can stop before a network path, which
// filepath.EvalSymlinks would enter. It remembers each path that it has looked at.
type resolver map[string]place

// A place is where a path leads.
type place struct {
	path string
	kind kind
}

type kind int

const (
	present kind = iota
	missing
	remote
	device // or a pipe, or what the kernel shows as files
)

// file resolves an absolute path. ok is false for a device or a pipe.
func (r resolver) file(path string) (_ File, ok bool) {
	links := maxLinks
	folder, name := filepath.Split(path)
	var target place
	if name == "" || name == "." || name == ".." {
		target = r.walk(path, &links)
		path = target.path
	} else {
		parent := r.walk(folder, &links)
		path = join(parent, name)
		target = r.step(parent, name, &links)
	}
	isKernels := !onWindows && (Within("/proc", target.path) || Within("/sys", target.path))
	return File{Path: path, Target: target.path, IsRemote: target.kind == remote}, target.kind != device && !isKernels
}

// walk follows every link in an absolute path.
func (r resolver) walk(path string, links *int) place {
	if known, found := r[path]; found {
		return known
	}
	volume := filepath.VolumeName(path)
	at, found := r[volume+separator]
	if !found {
		at = r.root(volume, links)
		r[volume+separator] = at
	}
	for name := range strings.SplitSeq(path[len(volume):], separator) {
		switch name {
		case "", ".":
		case "..":
			at = r.walk(filepath.Dir(at.path), links)
		default:
			at = r.step(at, name, links)
		}
	}
	if *links > 0 {
		r[path] = at
	}
	return at
}

// step goes from a resolved folder to its child, and on to the child's target if it is a link.
func (r resolver) step(parent place, name string, links *int) place {
	path := join(parent, name)
	switch {
	case isDeviceName(name):
		return place{path, device}
	case parent.kind != present:
		return place{path, parent.kind}
	case path == "/net": // the automounter would call the host that the next element names
		return place{path, remote}
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return place{path, missing}
	case info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0:
		return place{path, device}
	case info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0: // a junction is irregular
		return place{path, present}
	}
	target, err := os.Readlink(path)
	if err != nil { // another kind of reparse point, such as a file in OneDrive
		return place{path, present}
	}
	if *links--; *links <= 0 {
		return place{path, missing}
	}
	if target = linkTarget(parent.path, target); target == "" {
		return place{path, device}
	}
	return r.walk(target, links)
}
