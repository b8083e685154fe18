package paths

import (
	"cmp"
	"os"
	"runtime"
	"strings"

	"queqiao-mcp/mcpclient/lazy"
)

// UnderWSL reports whether this process runs in the Windows Subsystem for Linux.
func UnderWSL() bool { return runtime.GOOS != "windows" && os.Getenv("WSL_DISTRO_NAME") != "" }

var windowsRoot = lazy.Regexp(`^(?:([A-Za-z]):/|//(?i:wsl\$|wsl\.localhost)/([^/]+))`)

// FromWindows returns the name that WSL has for a path on a Windows drive, which it mounts under /mnt, or for a path in
// the share of a distribution, such as \\wsl$\Ubuntu\home. For any other text, local is empty.
func FromWindows(path string) (local, distribution string) {
	path = strings.ReplaceAll(path, `\`, "/")
	root := windowsRoot().FindStringSubmatch(path)
	if root == nil {
		return "", ""
	}
	rest := path[len(root[0]):]
	if drive := root[1]; drive != "" {
		return "/mnt/" + strings.ToLower(drive) + "/" + rest, ""
	}
	return cmp.Or(rest, "/"), root[2]
}
