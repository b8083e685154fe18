package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// ConfigFile returns QUEQIAO_MCP_CONFIG, or else UsualConfigFile. It is absolute.
func ConfigFile() (string, error) {
	// cmd.exe keeps the quotes of set NAME="…" in the value.
	path := strings.Trim(os.Getenv("QUEQIAO_MCP_CONFIG"), `" `)
	if path == "" {
		return UsualConfigFile()
	}
	path, err := ExpandHome(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// UsualConfigFile returns the config file's usual place on this platform.
func UsualConfigFile() (string, error) {
	variable, inHome := "XDG_CONFIG_HOME", ".config"
	file := "queqiao/extensions/mcp/config.json"
	if runtime.GOOS == "windows" {
		variable, inHome = "LOCALAPPDATA", "AppData/Local"
		file = "Queqiao/extensions/mcp/config.json"
	}
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, file), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no place for the config file (%w); set QUEQIAO_MCP_CONFIG", err)
	}
	return filepath.Abs(filepath.Join(home, inHome, file))
}
