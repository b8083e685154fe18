package output

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"queqiao-mcp/mcpclient/fault"
)

func TestANameThatIsTakenGetsANumber(t *testing.T) {
	workspace := t.TempDir()
	for _, folder := range []string{workspace, filepath.Join(workspace, "a", "b"), filepath.Join(t.TempDir(), "c")} {
		path, err := Write(folder, workspace, "報告 1.console.txt", []byte("first"))
		if err != nil || filepath.Dir(path) != folder {
			t.Fatal(path, err)
		}
		for number := 2; number < 12; number++ {
			next, err := Write(folder, workspace, filepath.Base(path), []byte("later"))
			if want := filepath.Join(folder, fmt.Sprintf("報告 1.console-%d.txt", number)); next != want || err != nil {
				t.Fatalf("got %s, %v, want %s", next, err, want)
			}
		}
		if content, _ := os.ReadFile(path); string(content) != "first" {
			t.Errorf("the first file has %q", content)
		}
	}
	for name, want := range map[string]string{"a": "a-2", "a.tar.gz": "a-2.tar.gz", strings.Repeat("北", 83) + "a.json": strings.Repeat("北", 82) + "-2.json"} {
		if got := numbered(name, 2); got != want {
			t.Errorf("got %s, want %s", got, want)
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

func TestALargeFolderIsSeldomListedAndStillFillsUp(t *testing.T) {
	folder := t.TempDir()
	resize := func(name string, size int64) {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.WriteFile(path, nil, 0o666), os.Truncate(path, size)); err != nil {
			t.Fatal(err)
		}
	}
	// writes says how many files of a byte the folder takes, up to most.
	writes := func(most int) (count int) {
		for ; count < most; count++ {
			if _, err := Write(folder, "", "next", []byte("x")); fault.Is(err, fault.TooLarge) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
		}
		return count
	}
	for i := range 160 {
		resize(fmt.Sprint(i), 0)
	}
	resize("0", fullAt-3)
	if count := writes(100); count != 3 {
		t.Errorf("a folder with room for 3 bytes took %d", count)
	}
	resize("0", 0)
	if writes(1) != 1 {
		t.Error("the folder stays full")
	}
	resize("0", fullAt) // only a listing sees this
	if count := writes(100); count == 0 || count > 10 {
		t.Errorf("the folder was listed again after %d writes", count)
	}
	resize("0", 0)
	writes(1)
	resize("another's", fullAt)
	if err := os.Chtimes(folder, time.Time{}, time.Now().Add(time.Minute)); err != nil { // a coarse clock may not have ticked
		t.Fatal(err)
	}
	if writes(1) != 0 {
		t.Error("another's new file was not counted")
	}
}
