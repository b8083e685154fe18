package files

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
)

func TestWindowsSpellings(t *testing.T) {
	home := newHome(t, "A long folder/A long name.json")
	drive, rest := home[:1], home[2:]
	short := make([]uint16, windows.MAX_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(filepath.Join(home, `A long folder\A long name.json`)), &short[0], windows.MAX_PATH)
	must(t, err)
	checkPaths(t, home, home, map[string]string{
		windows.UTF16ToString(short):          "~/A long folder/A long name.json",
		strings.ToLower(drive) + ":" + rest:   "~",
		rest + `\x`:                           "~/x",
		`\\?\` + home + `\x`:                  "~/x",
		`//./` + home + `/x`:                  "~/x",
		`\??\` + home + `\x`:                  "~/x",
		`\\?\Volume{1}` + rest + `\x`:         "~/x",
		`xy::$DATA`:                           "~/xy",
		`folder::$INDEX_ALLOCATION\xy:stream`: "~/folder/xy",
		`folder.\x. .`:                        "~/folder/x",
		`~\folder\..\x`:                       "~/x",
		"file://" + home + `\x`:               "~/x",
		`NUL`:                                 "",
		home + `\com1`:                        "",
		`\\.\pipe\name`:                       "",
		`\\.\` + drive + ":":                  "",
	})
	for _, path := range []string{"/mnt/" + drive + rest + "/x", "/" + drive + rest + "/x", drive + ":x"} {
		if got := describe(home, Named(asPath(path), []string{home})); !strings.HasPrefix(got, "~/x") {
			t.Errorf("%s names %q", path, got)
		}
	}
}

// The resolver is not run on these, so that a fault in it cannot make the test reach for the network.
func TestNetworkPathsAreKnownByTheirNames(t *testing.T) {
	for _, path := range []string{`\\host\share\x`, `//host/share/x`, `\\?\UNC\host\share\x`, `file://host/share/x`, `file:////host/share/x`} {
		found := readings(path, nil, false)
		if len(found) != 1 || found[0] != `\\host\share\x` {
			t.Errorf("%s is read as %q", path, found)
		}
	}
	if found := readings(`\\host\C$\x`, nil, false); len(found) != 2 || found[0] != `C:\x` {
		t.Errorf("an administrative share is read as %q", found)
	}
	if target := linkTarget(`C:\`, `\??\UNC\host\share`); target != `\\host\share` {
		t.Errorf("a link to a share leads to %q", target)
	}
	if root := (resolver{}).root(`\\host\share`, new(maxLinks)); root.kind != remote {
		t.Errorf("a share is %v", root)
	}
}

func TestNothingUnderARemoteDriveIsExamined(t *testing.T) {
	home := newHome(t, "x")
	links := resolver{home[:3]: {home[:3], remote}}
	if file, _ := links.file(filepath.Join(home, "x")); !file.IsRemote {
		t.Errorf("%+v is not remote", file)
	}
}
