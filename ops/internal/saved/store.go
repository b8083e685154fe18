package saved

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/state"
)

// Owner is the identity whose scripts everyone sees.
const Owner = "owner"

const (
	maxScripts = 200 // of one identity
	extension  = ".js"
)

// A Store has the scripts of one config file. It is safe for concurrent use, also by several processes.
type Store struct {
	folder string

	mu     sync.Mutex
	caches map[string]map[string]*state.FileCache[Script] // by folder, and then by file
}

// Folder returns the folder of all saved scripts.
func Folder(dir state.Dir) string { return dir.Data().Path("scripts") }

// NewStore touches no file. configPath is canonical.
func NewStore(dir state.Dir, configPath string) *Store {
	return &Store{folder: filepath.Join(Folder(dir), state.FileName(configPath)), caches: map[string]map[string]*state.FileCache[Script]{}}
}

func (s *Store) folderOf(identity string) string {
	return filepath.Join(s.folder, state.FileName(identity))
}

// Scripts are in the order of their names.
type Scripts []Script

// Find returns the script with this name, or nil. A broken file has the name under which it was saved.
func (all Scripts) Find(name string) *Script { return all.byName().find(name) }

// A lookup has each script under its folded name or, if it is broken, under a NUL and its file's name.
type lookup map[string]*Script

func (all Scripts) byName() lookup {
	scripts := lookup{}
	for i, script := range all {
		if script.Err == nil {
			scripts[fold(script.Name)] = &all[i]
		} else {
			scripts["\x00"+filepath.Base(script.Path)] = &all[i]
		}
	}
	return scripts
}

func (l lookup) find(name string) *Script {
	files := usualFiles(name)
	return cmp.Or(l[fold(name)], l["\x00"+files[0]], l["\x00"+files[1]])
}

var unsafeInFileName = lazy.Regexp(`[^\pL\pM\pN_-]+`)

// usualFiles returns the file that a new script of this name gets, and the one that release 0.3 gave it, which has
// ASCII only. The hash at the end keeps names apart, and off those that Windows reserves.
func usualFiles(name string) []string {
	plain := state.FileName(fold(name)) + extension
	return []string{fmt.Sprintf("%.40s%s", unsafeInFileName().ReplaceAllString(fold(name), "_"), plain[strings.LastIndex(plain, "-"):]), plain}
}

// Visible returns the owner's scripts, and those of an identity that these do not hide. Broken ones are among them.
func (s *Store) Visible(identity string) Scripts {
	shared := s.list(s.folderOf(Owner))
	if identity == Owner {
		return shared
	}
	taken := shared.byName()
	own := slices.DeleteFunc(s.list(s.folderOf(identity)), func(script Script) bool { return len(taken) > 0 && taken.find(script.Name) != nil })
	return slices.Concat(shared, own)
}

// All returns the scripts of every identity, for the owner. SavedBy is that of the folder in which each lies.
func (s *Store) All() (all Scripts) {
	folders, _ := os.ReadDir(s.folder) // without the folder there are none
	for _, folder := range folders {
		scripts, identity := s.list(filepath.Join(s.folder, folder.Name())), folder.Name()
		for _, script := range append(scripts, Script{SavedBy: Owner}) {
			if state.FileName(script.SavedBy) == folder.Name() {
				identity = script.SavedBy
			}
		}
		for _, script := range scripts {
			script.SavedBy = identity
			all = append(all, script)
		}
	}
	return all
}

// list reads only the files that have changed. Of two with one name, the one in the name's usual file wins.
func (s *Store) list(folder string) (scripts Scripts) {
	for path, cache := range s.cachesOf(folder) {
		script, _ := cache.Get(path, func(Script) (Script, error) {
			script, _ := read(path)
			return script, script.Err
		})
		scripts = append(scripts, script)
	}
	order := map[string]string{}
	for _, script := range scripts {
		order[script.Path] = fmt.Sprint(fold(script.Name), "\x00", !slices.Contains(usualFiles(script.Name), filepath.Base(script.Path)), script.Path)
	}
	slices.SortFunc(scripts, func(a, b Script) int { return strings.Compare(order[a.Path], order[b.Path]) })
	pathOf := map[string]string{}
	for i, script := range scripts {
		switch first := pathOf[fold(script.Name)]; {
		case script.Err != nil:
		case first != "":
			scripts[i].Definition, scripts[i].Err = nil, fmt.Errorf("%s has the same name", filepath.Base(first))
		default:
			pathOf[fold(script.Name)] = script.Path
		}
	}
	return scripts
}

// cachesOf returns a cache for each script's file in a folder. The map never changes.
func (s *Store) cachesOf(folder string) map[string]*state.FileCache[Script] {
	files, _ := os.ReadDir(folder) // without the folder there are none
	s.mu.Lock()
	defer s.mu.Unlock()
	caches := map[string]*state.FileCache[Script]{}
	for _, file := range files {
		if path := filepath.Join(folder, file.Name()); strings.HasSuffix(path, extension) && !strings.HasPrefix(file.Name(), ".") {
			caches[path] = cmp.Or(s.caches[folder][path], &state.FileCache[Script]{})
		}
	}
	if len(caches) == 0 {
		delete(s.caches, folder)
	} else {
		s.caches[folder] = caches
	}
	return caches
}

// Code returns the code that the script's file holds now.
func (s *Script) Code() (string, error) {
	now, code := read(s.Path)
	if err := cmp.Or(s.Err, now.Err); err != nil {
		return "", fault.New(fault.ConfigInvalid, "the saved script in %s cannot be used: %v. Its owner can mend that file, or it can be saved again.", s.Path, err)
	}
	return code, nil
}

// Save stores code for the identity script.SavedBy, and returns the script as it was stored. replaced says that it
// had one of that name, whose file is kept beside the new one. A failure changes nothing.
func (s *Store) Save(ctx context.Context, script Script, code string) (stored Script, replaced bool, err error) {
	if err := script.tidy(); err != nil {
		return Script{}, false, fault.New(fault.InvalidRequest, "%v. Nothing was saved.", err)
	}
	data := script.encode(code)
	if !isText(string(data)) {
		return Script{}, false, fault.New(fault.InvalidRequest, `the script has a NUL, or another character that a text file cannot hold. Write it as an escape, such as \0. Nothing was saved.`)
	}
	folder := s.folderOf(script.SavedBy)
	unlock, err := state.Lock(ctx, filepath.Join(folder, ".lock"))
	if err != nil {
		return Script{}, false, notSaved(err)
	}
	defer unlock()

	own := s.list(folder)
	earlier := own.Find(script.Name)
	switch {
	case script.SavedBy != Owner && s.Visible(Owner).Find(script.Name) != nil:
		return Script{}, false, fault.New(fault.InvalidRequest, "the owner has a script named %q, which only they can replace. Choose another name.", script.Name)
	case earlier != nil:
		script.Path, err = earlier.Path, earlier.replace(data)
	case len(own) >= maxScripts:
		return Script{}, false, fault.New(fault.TooLarge, "%d scripts are saved already, so this one was not. Replace one, or have the owner delete some: the command scripts lists their files.", maxScripts)
	default:
		script.Path = freePath(folder, script.Name)
		err = state.WriteDurably(script.Path, data)
	}
	if err != nil {
		return Script{}, false, notSaved(err)
	}
	script.describe(code)
	return script, earlier != nil, nil
}

func notSaved(err error) error {
	return fault.New(fault.TooLarge, "the script could not be saved (%v). The ones that were saved before are unchanged.", err)
}

// freePath returns the name's usual file, or a numbered one if that holds a script which the owner has renamed.
func freePath(folder, name string) string {
	path := filepath.Join(folder, usualFiles(name)[0])
	for attempt, stem := 2, strings.TrimSuffix(path, extension); ; attempt++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = fmt.Sprint(stem, "-", attempt, extension)
	}
}
