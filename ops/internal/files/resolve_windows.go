package files

import (
	"cmp"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// root returns where a drive or a share starts. A drive that subst made is a link to a folder.
func (r resolver) root(volume string, links *int) place {
	if !hasDrive(volume) {
		return place{volume + `\`, remote}
	}
	volume = strings.ToUpper(volume)
	buffer := make([]uint16, maxPathBytes)
	if _, err := windows.QueryDosDevice(windows.StringToUTF16Ptr(volume), &buffer[0], uint32(len(buffer))); err == nil {
		if target := windows.UTF16ToString(buffer); devicePrefix().MatchString(target) && *links > 0 {
			*links--
			if target = linkTarget(volume+`\`, target); target != "" {
				return r.walk(target, links)
			}
		}
	}
	if windows.GetDriveType(windows.StringToUTF16Ptr(volume+`\`)) == windows.DRIVE_REMOTE {
		return place{volume + `\`, remote}
	}
	return place{volume + `\`, present}
}

// join names a folder's child as Windows does: without a stream or trailing dots and spaces, and by its long name.
func join(parent place, name string) string {
	path := filepath.Join(parent.path, plainName(name))
	if parent.kind == present && strings.Contains(name, "~") {
		// This reads the folder, and does not follow the child if it is a link.
		var found windows.Win32finddata
		if pattern, err := windows.UTF16PtrFromString(path); err == nil && !strings.ContainsAny(name, `*?<>"`) {
			if search, err := windows.FindFirstFile(pattern, &found); err == nil {
				_ = windows.FindClose(search)
				return filepath.Join(parent.path, windows.UTF16ToString(found.FileName[:]))
			}
		}
	}
	return path
}

func plainName(name string) string {
	file, _, _ := strings.Cut(name, ":")
	return cmp.Or(strings.TrimRight(file, ". "), name)
}

// isDeviceName reports whether a name is reserved in every folder, as NUL and COM1 are.
func isDeviceName(name string) bool { return !filepath.IsLocal(plainName(name)) }

// linkTarget returns the absolute path that a link in folder leads to, or "" for a device or a pipe.
func linkTarget(folder, target string) string {
	if found := absoluteOnWindows(filepath.FromSlash(target), []string{folder}, true); len(found) > 0 {
		if filepath.IsAbs(target) && !devicePrefix().MatchString(target) {
			return filepath.Clean(target)
		}
		return filepath.Clean(found[0])
	}
	return ""
}
