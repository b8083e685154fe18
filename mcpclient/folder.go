package mcpclient

import (
	"net/url"
	"os"
	"slices"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// A stdio server whose entry has no cwd runs in a folder of its own. Many servers write files there under names that
// the model picks, and whoever writes the config file runs commands, so it must not be the config's folder.
//
//	DATA/servers/CONFIG/SERVER/default     for a shared server, and for the owner
//	DATA/servers/CONFIG/SERVER/WORKSPACE   with perWorkspace

// WorkingFolder returns where the server runs, and creates nothing. It is "" for a remote server, and for an entry with
// a cwd that cannot be resolved.
func (s *Server) WorkingFolder() string {
	entry := s.Config()
	if entry.Transport != config.Stdio {
		return ""
	}
	if !entry.HasCwd() {
		return s.ownFolder()
	}
	launch, err := s.resolve(entry)
	if err != nil {
		return ""
	}
	return launch.Dir
}

func (s *Server) ownFolder() string {
	instance := "default"
	if s.workspace.ID != "" {
		instance = state.FileName(s.workspace.ID)
	}
	ofConfig := state.Hash(6, paths.Canonical(s.pool.options.ConfigPath))
	return s.pool.options.State.Data().Path("servers", ofConfig, state.FileName(s.Name), instance)
}

// makeOwnFolder creates the server's own folder. If that fails, the server gets a temporary one, because most keep
// nothing there. cleanUp is never nil, and removes such a folder if it stayed empty.
func (s *Server) makeOwnFolder() (path string, cleanUp func(), err error) {
	path, cleanUp = s.ownFolder(), func() {}
	cause := state.MakeDir(path)
	if cause == nil {
		return path, cleanUp, nil
	}
	temporary, err := os.MkdirTemp("", "queqiao-mcp-server-")
	if err != nil {
		return "", cleanUp, fault.New(fault.ServerUnavailable, `cannot create the server's folder: %v. Correct that, or set "cwd" in its entry.`, cause)
	}
	s.log.Note("its own folder cannot be created (%v), so it runs in %s", cause, temporary)
	return temporary, func() { _ = os.Remove(temporary) }, nil
}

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
		known = newPathBases(entry, launch, s.WorkingFolder())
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
	for _, path := range launch.FoldersInArgs(workingFolder) {
		if !slices.Contains(folders, path) {
			folders = append(folders, path)
		}
	}
	return &pathBases{entry, slices.Clip(folders), true}
}
