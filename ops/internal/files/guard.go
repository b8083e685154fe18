package files

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// A Guard keeps the files that hold the owner's rules and credentials out of a tool's reach.
type Guard struct {
	home string
	// areas are in the order in which they decide.
	areas []area
}

// An area is a file, or a folder with all that it holds.
type area struct {
	path string
	// what describes a path in the area, for the refusal. It is empty if tools may use the area.
	what string
	// isConfig marks a file that is guarded even inside the caller's own folders.
	isConfig bool
}

// NewGuard returns the Guard of a config file and a state folder, and of Queqiao's own files.
func NewGuard(configPath string, dir state.Dir) *Guard {
	const config, ours, hosts = "is queqiao-mcp's config", "is among queqiao-mcp's own files", "is among Queqiao's own files"
	home, _ := os.UserHomeDir()
	g := &Guard{home: home}
	add := func(a area, elements ...string) {
		if a.path != "" {
			a.path = paths.Absolute(filepath.Join(a.path, filepath.Join(elements...)))
			g.areas = append(g.areas, a)
		}
	}
	usualConfig, _ := paths.UsualConfigFile()
	add(area{configPath, config, true})
	add(area{usualConfig, config, true})
	add(area{os.Getenv("QUEQIAO_CONFIG_FILE"), "is Queqiao's config", true})
	add(area{path: string(dir.Data())}, "servers")
	add(area{path: string(dir), what: ours})
	add(area{path: string(dir.Data()), what: ours})
	add(area{path: usualConfig}, "..") // people keep servers' files beside the config
	add(area{path: os.Getenv("QUEQIAO_CONFIG_DIR"), what: hosts}, "config.yaml")
	add(area{path: os.Getenv("QUEQIAO_DATA_DIR"), what: hosts}, "secrets")
	add(area{path: os.Getenv("QUEQIAO_DATA_DIR"), what: hosts}, "gateway")
	if onWindows {
		add(area{path: cmp.Or(os.Getenv("LOCALAPPDATA"), filepath.Join(home, "AppData", "Local")), what: hosts}, "Queqiao")
	} else { // Queqiao uses these on macOS too
		add(area{path: cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), what: hosts}, "queqiao")
		add(area{path: cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), what: hosts}, "queqiao")
	}
	return g
}

// Check returns a Forbidden fault if a call names one of our files, or if a write names a folder that holds one.
// exempt may be nil. It is asked about resolved paths, which Within can compare with a folder's
// Resolve(folder).Target.
func (g *Guard) Check(named []File, isWrite bool, exempt func(path string) bool) error {
	if len(named) == 0 {
		return nil
	}
	const otherFile = "If another file was meant, give its absolute path."
	now := g.survey()
	for _, file := range named {
		for _, path := range slices.Compact([]string{file.Path, file.Target}) {
			in := now.areaOf(path, file.IsRemote)
			if in != nil && in.what != "" && (in.isConfig || exempt == nil || !exempt(path)) {
				return fault.New(fault.Forbidden, "%s %s, which no tool may read or change, so nothing was sent. "+
					"Only the owner can, with the queqiao-mcp command or an editor. %s", path, in.what, otherFile)
			}
			if held := now.heldBy(path, file.Stays); isWrite && held != "" {
				return fault.New(fault.Forbidden, "the folder %s holds %s, which no tool may change, so nothing was sent. "+
					"Name the files or folders in it that you mean, by their absolute paths. If the tool needs the whole folder, the owner has to keep that elsewhere.", path, held)
			}
		}
	}
	return nil
}

// A survey is where a Guard's areas are at one moment. Links change, so each check makes its own.
type survey struct {
	home  string
	areas []locatedArea
	// found remembers the index of the first area that holds a path.
	found map[string]int
}

type locatedArea struct {
	area
	// names are the area's path as it was given, and with its links resolved.
	names []string
	// info is nil if the area does not exist, or is on the network.
	info fs.FileInfo
}

func (g *Guard) survey() *survey {
	links := resolver{}
	s := &survey{found: map[string]int{}}
	if filepath.IsAbs(g.home) {
		home, _ := links.file(g.home)
		s.home = home.Target
	}
	for _, a := range g.areas {
		file, _ := links.file(a.path)
		located := locatedArea{area: a, names: slices.Compact([]string{Fold(a.path), Fold(file.Path), Fold(file.Target)})}
		if !file.IsRemote {
			located.info, _ = os.Lstat(file.Target)
		}
		s.areas = append(s.areas, located)
	}
	return s
}

// areaOf returns the first area that holds a resolved path, or nil.
func (s *survey) areaOf(path string, isRemote bool) *area {
	if index := s.indexOf(path, isRemote); index < len(s.areas) {
		return &s.areas[index].area
	}
	return nil
}

// indexOf compares a path and each folder above it with the areas, by name and by identity. Identity finds what names
// cannot: a hard link, a second mount, or a short name on a Windows drive under WSL.
func (s *survey) indexOf(path string, isRemote bool) int {
	if index, known := s.found[path]; known {
		return index
	}
	index := len(s.areas)
	if parent := filepath.Dir(path); parent != path {
		index = s.indexOf(parent, isRemote)
	}
	var info fs.FileInfo
	if !isRemote {
		info, _ = os.Lstat(path)
	}
	name := Fold(path)
	if own := slices.IndexFunc(s.areas[:index], func(a locatedArea) bool {
		return slices.Contains(a.names, name) || info != nil && a.info != nil && os.SameFile(info, a.info)
	}); own >= 0 {
		index = own
	}
	s.found[path] = index
	return index
}

// heldBy returns a guarded path that a folder holds, or "". A root, the home folder and those above it never count,
// since ordinary work names them. A folder outside the home folder, such as /tmp, counts only if the call may delete, move
// or copy it.
func (s *survey) heldBy(folder string, stays bool) string {
	isInHome := s.home != "" && Within(s.home, folder)
	if folder == filepath.Dir(folder) || Within(folder, s.home) || stays && !isInHome {
		return ""
	}
	for _, a := range s.areas {
		if a.what != "" && slices.ContainsFunc(a.names, func(name string) bool { return Within(folder, name) }) {
			return a.path
		}
	}
	return ""
}
