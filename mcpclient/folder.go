package mcpclient

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// This file chooses the working folder of a stdio server whose entry has no cwd. Many servers write files there under
// names that the model picks, and whoever writes the config file runs commands, so it should not be the config's
// folder. Each gets a folder of its own:
//
//	DATA/servers/CONFIG/SERVER/default     for a shared server, and for the owner
//	DATA/servers/CONFIG/SERVER/WORKSPACE   with perWorkspace
//
// Version 0.1.0 ran such servers in the config's folder. One that may rely on that stays there, until SERVER exists.

const sharedFolderName = "default"

// A WorkingFolder is where a stdio server runs.
type WorkingFolder struct {
	Path string
	// OwnPath is the folder that is meant for this instance alone, or "" if its entry has a cwd. It may not exist yet.
	OwnPath string
	// KeptBecause is set if the server has no cwd and yet runs in the config's folder. It completes "because it …".
	KeptBecause string
}

// IsOwn reports whether the server runs in its own folder.
func (f WorkingFolder) IsOwn() bool { return f.Path == f.OwnPath }

// WorkingFolder returns where the server would run if it started now with this launch. It creates nothing.
func (s *Server) WorkingFolder(launch *config.Launch) WorkingFolder {
	return s.workingFolder(s.Config(), launch)
}

func (s *Server) workingFolder(entry *config.Server, launch *config.Launch) WorkingFolder {
	if entry.HasCwd() {
		return WorkingFolder{Path: launch.Dir}
	}
	options, name := s.pool.options, sharedFolderName
	if s.workspace.ID != "" {
		name = state.FileName(s.workspace.ID)
	}
	own := filepath.Join(serverFolder(options, s.Name), name)
	if reason := keptBecause(options, entry, launch); reason != "" {
		return WorkingFolder{Path: launch.Dir, OwnPath: own, KeptBecause: reason}
	}
	return WorkingFolder{Path: own, OwnPath: own}
}

// keptBecause says why a server without a cwd stays in the config's folder, or returns "" if it does not.
func keptBecause(options Options, entry *config.Server, launch *config.Launch) string {
	if paths.Exists(serverFolder(options, entry.Name)) {
		return ""
	}
	if entry.HasRelativeCommand() || len(RelativePaths(launch)) > 0 {
		return "names a path that starts there"
	}
	if file := foreignFile(launch.Dir, options); file != "" {
		return fmt.Sprintf("may use other files there, such as %q", file)
	}
	return ""
}

// KeptInConfigFolder reports whether an entry has no cwd and yet runs in the config's folder.
func KeptInConfigFolder(options Options, entry *config.Server) bool {
	if entry.Transport != config.Stdio || entry.HasCwd() {
		return false
	}
	launch, err := entry.ResolveFor("")
	if err != nil { // the Worker may have a variable that this process lacks
		launch = &config.Launch{Dir: filepath.Dir(options.ConfigPath)}
	}
	return keptBecause(options, entry, launch) != ""
}

// prepareFolder returns the working folder, and creates it if it is the server's own. If that fails, the server gets a
// temporary one, because most keep nothing there. cleanUp is never nil, and removes such a folder if it stayed empty.
func (s *Server) prepareFolder(entry *config.Server, launch *config.Launch) (path string, cleanUp func(), err error) {
	folder, cleanUp := s.workingFolder(entry, launch), func() {}
	if !folder.IsOwn() {
		return folder.Path, cleanUp, nil
	}
	cause := state.MakeDir(folder.Path)
	if cause == nil {
		return folder.Path, cleanUp, nil
	}
	temporary, err := os.MkdirTemp("", "queqiao-mcp-server-")
	if err != nil {
		return "", cleanUp, fault.New(fault.ServerUnavailable, `cannot create the server's folder: %v. Correct that, or set "cwd" in its entry.`, cause)
	}
	s.log.Note("its own folder cannot be created (%v), so it runs in %s", cause, temporary)
	return temporary, func() { _ = os.Remove(temporary) }, nil
}

// ReserveFolder gives a server a folder of its own, so that it never runs in the config's folder unless its cwd says
// so. It is for an entry that has just been written, which cannot rely on that folder yet. It returns the folder of
// the instance that the owner uses.
func ReserveFolder(options Options, server string) (string, error) {
	folder := filepath.Join(serverFolder(options, server), sharedFolderName)
	return folder, state.MakeDir(folder)
}

// serverFolder returns the parent of the own folders of a server's instances.
func serverFolder(options Options, server string) string {
	path := paths.Canonical(options.ConfigPath)
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(ServerFolders(options), fmt.Sprintf("%x", sum[:6]), state.FileName(server))
}

// ServerFolders returns the parent of all servers' own folders, whichever config they belong to.
func ServerFolders(options Options) string { return options.State.Data().Path("servers") }

// pathBases is what PathBases found for one reading of an entry.
type pathBases struct {
	entry   *config.Server
	folders []string
	isLocal bool
}

// PathBases returns the folders from which the server may start a relative path: its working folder, its roots and the
// folders in its args. isLocal says that it runs on this machine, as a program or on a loopback address. The answer is
// kept until the entry changes or the server starts again, and the caller must not modify it.
func (s *Server) PathBases() (bases []string, isLocal bool) {
	entry, known := s.Config(), s.bases.Load()
	if known == nil || known.entry.LaunchKey() != entry.LaunchKey() {
		launch, err := s.resolve(entry)
		if err != nil {
			return nil, true // it cannot start now, and nothing shows that it is remote
		}
		known = newPathBases(entry, launch, s.workingFolder(entry, launch).Path)
		s.bases.Store(known)
	}
	return known.folders, known.isLocal
}

func newPathBases(entry *config.Server, launch *config.Launch, workingFolder string) *pathBases {
	if launch.Transport != config.Stdio {
		address, err := url.Parse(launch.URL)
		if err == nil && !config.IsThisMachine(address.Hostname()) {
			return &pathBases{entry: entry}
		}
		return &pathBases{entry, launch.Roots, true}
	}
	folders := append([]string{workingFolder}, launch.Roots...)
	for _, path := range config.PossiblePaths(launch.Args...) {
		if expanded, err := paths.ExpandHome(path); err == nil {
			path = expanded
		}
		path = filepath.Clean(paths.From(workingFolder, path))
		if paths.IsNetwork(path) || slices.Contains(folders, path) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			folders = append(folders, path)
		}
	}
	return &pathBases{entry, slices.Clip(folders), true}
}

// RelativePaths returns the relative paths among a launch's arguments and variables that exist from launch.Dir.
func RelativePaths(launch *config.Launch) []string {
	texts := slices.AppendSeq(slices.Clone(launch.Args), maps.Values(launch.Env))
	return slices.DeleteFunc(config.PossiblePaths(texts...), func(path string) bool {
		return !paths.IsRelative(path) || !paths.Exists(filepath.Join(launch.Dir, path))
	})
}

// systemFiles are what file managers leave in a folder, in lower case.
var systemFiles = []string{".ds_store", ".directory", "desktop.ini", "thumbs.db"}

// foreignFile returns the name of a file in the config's folder that a server may have written or may read, or "".
func foreignFile(folder string, options Options) string {
	configNames := []string{filepath.Base(options.ConfigPath), filepath.Base(paths.Real(options.ConfigPath))}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		switch {
		case slices.ContainsFunc(configNames, func(configName string) bool { return isCompanion(name, configName) }):
		case state.IsPartial(name), slices.Contains(systemFiles, strings.ToLower(name)):
		case paths.Same(path, string(options.State)), paths.Same(path, string(options.State.Data())):
		default:
			return name
		}
	}
	return ""
}

var copyMark = regexp.MustCompile(`(?i)^( .+|[._-](old|bak|backup|orig|copy))$`)

// isCompanion reports whether a file is the config, its lock, or a backup or swap file of it.
func isCompanion(name, configName string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(name, ".#"), strings.TrimLeft(configName, ".#"))
	if found && (rest == "" || strings.ContainsAny(rest[:1], ".~#:")) {
		return true
	}
	// File managers and people mark a copy before the extension, as in "config - Copy.json" and "config.old.json".
	extension := filepath.Ext(configName)
	mark, sameStem := strings.CutPrefix(name, strings.TrimSuffix(configName, extension))
	mark, sameExtension := strings.CutSuffix(mark, extension)
	return sameStem && sameExtension && copyMark.MatchString(mark)
}
