//go:build unix

package files

import "path/filepath"

func (resolver) root(string, *int) place { return place{"/", present} }

func join(parent place, name string) string { return filepath.Join(parent.path, name) }

func isDeviceName(string) bool { return false }

// linkTarget returns the absolute path that a link in folder leads to.
func linkTarget(folder, target string) string {
	if filepath.IsAbs(target) {
		return target
	}
	return folder + "/" + target
}
