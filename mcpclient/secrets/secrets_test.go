package secrets

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSetGetListRemove(t *testing.T) {
	dir := state.Dir(t.TempDir())
	names := []string{"NUL", "Token", "a.b-c", "token", "地图", "高德"}
	for _, name := range names {
		must(t, Set(dir, name, "old"))
		must(t, Set(dir, name, " \tof "+name+"\r\n"))
	}
	if listed, problems := List(dir); !slices.Equal(listed, names) || problems != nil {
		t.Errorf("listed %q, %v", listed, problems)
	}
	for _, name := range names {
		if value, err := Get(dir, name); value != "of "+name || err != nil {
			t.Errorf("%s is %q, %v", name, value, err)
		}
		must(t, Remove(dir, name))
		if _, err := Get(dir, name); !errors.Is(err, ErrNotStored) || !errors.Is(Remove(dir, name), ErrNotStored) {
			t.Errorf("%s is still there: %v", name, err)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	dir := state.Dir(t.TempDir())
	for _, bad := range []Secret{
		{"", "x"}, {"../a", "x"}, {"-a", "x"}, {"a b", "x"}, {"a}", "x"}, {strings.Repeat("a", 101), "x"},
		{"a", " \n"}, {"a", "x\x00"}, {"a", "\xb2\xe2"}, {"a", strings.Repeat("x", MaxBytes+1)},
	} {
		if Set(dir, bad.Name, bad.Value) == nil {
			t.Errorf("stored %.20q", bad)
		}
	}
}

func TestFilesAreForThisUserAlone(t *testing.T) {
	dir := state.Dir(t.TempDir())
	reserved := Reserved[string]{dir, "a"}
	must(t, Set(dir, "a", "hunter2"))
	must(t, reserved.Update(t.Context(), func(text *string) error { *text = "hunter2"; return nil }))
	for _, path := range []string{pathOf(dir, "a"), reserved.path()} {
		data, err := os.ReadFile(path)
		must(t, err)
		info, err := os.Stat(path)
		must(t, err)
		isProtected := info.Mode().Perm() == 0o600
		if runtime.GOOS == "windows" {
			isProtected = bytes.Contains(data, []byte(`"dpapi"`)) && !bytes.Contains(data, []byte("hunter2"))
		}
		if !isProtected {
			t.Errorf("%s has the mode %v and holds %s", path, info.Mode(), data)
		}
	}
}

func TestStoredFormats(t *testing.T) {
	for content, want := range map[string]string{
		`{"version": 1, "secret": {"name": "a", "value": "x"}}`:   "",
		`{"version": 1, "secret": {"name": "b", "value": "x"}}`:   "damaged",
		`{"version": 1, "reserved": {"name": "a", "value": "x"}}`: "damaged",
		`{"version": 1, "dpapi": "AAAA"}`:                         "cannot be decrypted",
		`{"version": 1, "sec`:                                     "damaged",
		`{"version": 2, "dpapi": 1}`:                              "newer",
	} {
		dir := state.Dir(t.TempDir())
		must(t, state.WriteFile(pathOf(dir, "a"), []byte(content)))
		if value, err := Get(dir, "a"); want == "" && value != "x" || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v", content, value, err)
		}
		if err := Set(dir, "a", "y"); (err != nil) != (want == "newer") {
			t.Errorf("%s: replacing it gave %v", content, err)
		}
	}
}

func TestReservedIsNoSecret(t *testing.T) {
	dir := state.Dir(t.TempDir())
	reserved := Reserved[Secret]{dir, "a"}
	refusal := errors.New("refused")
	if err := reserved.Update(t.Context(), func(s *Secret) error { *s = Secret{"a", "key"}; return refusal }); !errors.Is(err, refusal) {
		t.Fatal(err)
	}
	names, problems := List(dir)
	if _, err := Get(dir, "a"); !errors.Is(err, ErrNotStored) || names != nil || problems != nil || Remove(dir, "a") == nil {
		t.Errorf("it shows: %v, %q, %v", err, names, problems)
	}
	must(t, Set(dir, "a", "other"))
	if record, err := reserved.Read(); record.Value != "key" || err != nil {
		t.Errorf("got %v, %v", record, err)
	}

	must(t, os.WriteFile(reserved.path(), []byte("{"), 0o600))
	if reserved.Update(t.Context(), func(*Secret) error { return nil }) == nil {
		t.Error("a damaged record passed for an empty one")
	}
	must(t, reserved.Remove(t.Context()))
	if record, err := reserved.Read(); record != (Secret{}) || err != nil {
		t.Errorf("after its removal: %v, %v", record, err)
	}
}

func TestUpdatesOfSeveralProcessesAllCount(t *testing.T) {
	const variable, processes, updates = "COUNTER_FOLDER", 3, 10
	counter := Reserved[int]{state.Dir(os.Getenv(variable)), "counter"}
	if counter.State != "" {
		for range updates {
			must(t, counter.Update(t.Context(), func(n *int) error { *n++; return nil }))
		}
		return
	}
	counter.State = state.Dir(t.TempDir())
	self, err := os.Executable()
	must(t, err)
	var children []*exec.Cmd
	for range processes {
		child := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+string(counter.State))
		must(t, child.Start())
		children = append(children, child)
	}
	for _, child := range children {
		must(t, child.Wait())
	}
	if n, err := counter.Read(); n != processes*updates || err != nil {
		t.Errorf("counted %d, %v", n, err)
	}
}
