package config

import (
	"bytes"
	"errors"
	"io/fs"
	"time"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// renameGap is how long a file may be missing while an editor saves it by moving the old one away first.
const renameGap = 50 * time.Millisecond

// A Source follows the config file. It is safe for concurrent use.
type Source struct {
	path string
	file state.FileCache[snapshot]
}

// A snapshot is the outcome of one reading of the file.
type snapshot struct {
	config *Config
	err    *fault.Error
	data   []byte // nil if no file was read
}

// NewSource returns a Source for the file at path, without reading it yet.
func NewSource(path string) *Source { return &Source{path: paths.Absolute(path)} }

// Path returns the file's absolute path.
func (s *Source) Path() string { return s.path }

// Current returns the config in force, never nil. While the file stays the same it costs one stat and returns the
// same pointer. If the file cannot be read or parsed, it returns the last good Config (at first an empty one) and why.
func (s *Source) Current() (*Config, *fault.Error) {
	now, _ := s.file.Get(s.path, s.read) // the snapshot has the error in the user's words
	return now.config, now.err
}

// read keeps the last config in force unless the file parses or is gone. Its error is one that may pass, as when
// another program holds the file.
func (s *Source) read(last snapshot) (snapshot, error) {
	if last.config == nil {
		last.config = newConfig(s.path)
	}
	hadServers := len(last.config.Servers) > 0
	data, err := jsonc.ReadFile(s.path, MaxFileBytes)
	if errors.Is(err, fs.ErrNotExist) && hadServers {
		time.Sleep(renameGap)
		data, err = jsonc.ReadFile(s.path, MaxFileBytes)
	}
	next := snapshot{config: last.config, data: data}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if last.data != nil || hadServers {
			next.config = newConfig(s.path)
		}
	case err != nil:
		next.err = fault.New(fault.ConfigInvalid,
			"cannot read the config file %s: %v. Mend that, or name another file in QUEQIAO_MCP_CONFIG.", s.path, err)
		return next, err
	case last.data != nil && bytes.Equal(data, last.data):
		next.err = last.err
	default:
		next.parse(jsonc.Decode(data))
	}
	return next, nil
}

// parse replaces the snapshot's config, unless the text is broken or looks half-saved.
func (s *snapshot) parse(text string) {
	config, blank, err := parseInto(newConfig(s.config.Path), text)
	switch {
	case err != nil:
		s.err = err
	case blank && len(s.config.Servers) > 0:
		s.err = fault.New(fault.ConfigInvalid,
			"%s is empty, as if half-saved, so its last servers stay in force. To have none, write {} in it.", config.Path)
	default:
		s.config = config
	}
}
