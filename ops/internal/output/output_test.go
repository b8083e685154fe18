package output

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/fault"
)

func TestAFileIsMadeOnce(t *testing.T) {
	workspace := t.TempDir()
	for _, folder := range []string{workspace, filepath.Join(workspace, "a", "b"), filepath.Join(t.TempDir(), "c")} {
		path, err := Write(folder, workspace, "報告 1.console.txt", []byte("first"))
		if err != nil || filepath.Dir(path) != folder {
			t.Fatal(path, err)
		}
		_, err = Write(folder, workspace, filepath.Base(path), []byte("second"))
		if content, _ := os.ReadFile(path); string(content) != "first" || !fault.Is(err, fault.InvalidRequest) {
			t.Errorf("the file has %q after %v", content, err)
		}
	}
}

func TestOnlyAPlainNameIsTaken(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "out")
	for _, name := range []string{"", ".", "..", ".npmrc", "../a", "a/b", `a\b`, "C:a", "a:stream", "NUL", "con.txt", "Com1 .x", "a.", "a ", "a\n", "a\x00", "a\u202Etxt.exe", "a?", "\xff", strings.Repeat("北", 86)} {
		if _, err := Write(folder, "", name, nil); !fault.Is(err, fault.InvalidRequest) {
			t.Errorf("%q gave %v", name, err)
		}
	}
	if _, err := os.Stat(folder); err == nil {
		t.Error("the folder was made")
	}
}

func TestAFullFolderTakesNoMore(t *testing.T) {
	folder := t.TempDir()
	path, err := Write(folder, "", "large", nil)
	if err != nil || os.Truncate(path, fullAt-1) != nil {
		t.Fatal(err)
	}
	if _, err := Write(folder, "", "last", []byte("x")); err != nil {
		t.Error(err)
	}
	if _, err := Write(folder, "", "more", nil); !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
}
