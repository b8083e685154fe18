package importer

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"queqiao-mcp/ops/internal/lazy"
)

const onWindows = runtime.GOOS == "windows"

func underWSL() bool { return !onWindows && os.Getenv("WSL_DISTRO_NAME") != "" }

// profilePath finds a Windows profile as WSL mounts it, such as /mnt/c/Users/me, and the folder that holds the drives.
var profilePath = lazy.Regexp(`(?i)^(.*/)[a-z]/Users/[^/]+`)

// windowsProfile returns the user's home folder in Windows, or "" outside WSL. It starts no Windows program to ask:
// WSL appends the Windows PATH to ours, and that has folders in the user's AppData.
func windowsProfile() string {
	if !underWSL() {
		return ""
	}
	if profile := os.Getenv("USERPROFILE"); profilePath().MatchString(profile) { // passed on by WSLENV
		return profile
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if profile := profilePath().FindString(folder); profile != "" && strings.HasPrefix(folder, profile+"/AppData/") {
			return profile
		}
	}
	// Appending the PATH can be turned off. Windows lets us look into our own profile and the default one only.
	profiles, _ := filepath.Glob("/mnt/c/Users/*/AppData/Roaming")
	profiles = slices.DeleteFunc(profiles, func(path string) bool { return strings.HasPrefix(path, "/mnt/c/Users/Default") })
	if len(profiles) != 1 {
		return ""
	}
	return profilePath().FindString(profiles[0])
}

// windowsAccounts returns the user's account in Windows, if we run under WSL.
func windowsAccounts() []account {
	home := windowsProfile()
	if home == "" {
		return nil
	}
	a := newAccount(home, filepath.Join(home, "AppData", "Roaming"), filepath.Join(home, "AppData", "Local"), func(string) string { return "" })
	a.windowsSide = true
	return []account{a}
}

var (
	drivePath = lazy.Regexp(`^([A-Za-z]):([\\/][^;]*)$`)
	sharePath = lazy.Regexp(`(?i)^[\\/]{2}wsl(?:\$|\.localhost)[\\/]([^\\/]+)(.*)$`)
)

// fromWindowsPath returns the name that WSL has for a Windows path. Any other text, and any text outside WSL, is
// returned as it is.
func fromWindowsPath(path string) string {
	if !underWSL() {
		return path
	}
	if match := sharePath().FindStringSubmatch(path); match != nil && strings.EqualFold(match[1], os.Getenv("WSL_DISTRO_NAME")) {
		return cmp.Or(strings.ReplaceAll(match[2], `\`, "/"), "/")
	}
	match := drivePath().FindStringSubmatch(path)
	if match == nil {
		return path
	}
	drives := "/mnt/"
	if profile := profilePath().FindStringSubmatch(windowsProfile()); profile != nil {
		drives = profile[1]
	}
	return drives + strings.ToLower(match[1]) + strings.ReplaceAll(match[2], `\`, "/")
}
