package saved

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
)

const workspace = "workspace main"

func save(t *testing.T, s *Store, name, code string) Script {
	t.Helper()
	stored, _, err := s.Save(t.Context(), Script{Name: name, Description: "Does it.", SavedBy: workspace}, code)
	if err != nil {
		t.Error(err)
	}
	return stored
}

func codeOf(s *Store, name string) string {
	script := s.Visible(workspace).Find(name)
	if script == nil {
		return "missing"
	}
	code, err := script.Code()
	if err != nil {
		return err.Error()
	}
	return code
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

const formatOne = `// queqiao-mcp saved script, format 1
// name: 月報
// description: Totals 支出.
// arguments: {"month":"2026-11","top":[3]}
// saved by: workspace main

// name: not a header
return 1
`

// Files outlive a release, so their place and header must not change within a version.
func TestFormatOneAsWeWriteItAndAsEditorsSaveIt(t *testing.T) {
	dir := state.Dir(t.TempDir())
	s := NewStore(dir, "config.json")
	const code = "// name: not a header\nreturn 1\n"
	stored, _, err := s.Save(t.Context(), Script{Name: " 月報", Description: "Totals\r\n支出.", Arguments: []byte("{\n\"month\": \"2026-11\", \"top\": [3]}"), SavedBy: workspace}, code)
	written, _ := os.ReadFile(dir.Path("scripts", "config_json-587cb980af76", "workspace_main-a7da6cce720a", "月報-ba596c531f97.js"))
	if err != nil || string(written) != formatOne {
		t.Fatalf("%s has %q, %v", stored.Path, written, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(formatOne, "\n", "\r\n"))
	for _, text := range []string{"\uFEFF" + formatOne, strings.ReplaceAll(formatOne, "\n", "\r\n"), utf16, "\n" + strings.Replace(formatOne, "// name: ", "  //name : ", 1)} {
		write(t, stored.Path, text)
		if script := s.Visible(workspace).Find("月報"); codeOf(s, "月報") != code || string(script.Definition) != string(stored.Definition) {
			t.Errorf("%q gives %+v", text, script)
		}
	}
	for text, cause := range map[string]string{
		strings.Replace(formatOne, "format 1", "format 2", 1): "format 2",
		strings.Replace(formatOne, "支出", "\xa4\xe4", 1):       "not UTF-8",
		strings.Replace(formatOne, "[3]", "[3", 1):            "JSON object",
		"": "first line",
	} {
		if write(t, stored.Path, text); !strings.Contains(codeOf(s, "月報"), cause) {
			t.Errorf("%q gives %s", text, codeOf(s, "月報"))
		}
	}
}

func TestProcessesThatSaveAtOnceLoseNothing(t *testing.T) {
	dir := state.Dir(t.TempDir())
	var savers sync.WaitGroup
	var shared [2]Script
	for i := range 2 {
		savers.Go(func() {
			s := NewStore(dir, "config.json")
			shared[i] = save(t, s, "shared", fmt.Sprint("return ", i))
			for j := range 5 {
				save(t, s, fmt.Sprint(i, "-", j), "return 1")
			}
		})
	}
	savers.Wait()
	present, _ := os.ReadFile(shared[0].Path)
	previous, _ := os.ReadFile(shared[1].Versions()[0])
	both := string(present) + string(previous)
	if all := NewStore(dir, "config.json").All(); len(all) != 11 || !strings.Contains(both, "return 0") || !strings.Contains(both, "return 1") {
		t.Errorf("%d scripts, and %s", len(all), both)
	}
}

func TestAFailedSaveKeepsThePresentVersion(t *testing.T) {
	s := NewStore(state.Dir(t.TempDir()), "config.json")
	stored := save(t, s, "job", "return 1")
	if _, _, err := s.Save(t.Context(), stored, "return '\x00'"); !fault.Is(err, fault.InvalidRequest) {
		t.Error(err)
	}
	write(t, stored.Path+versionsSuffix, "in the way")
	if _, _, err := s.Save(t.Context(), stored, "return 2"); err == nil || codeOf(s, "job") != "return 1" {
		t.Error(err, codeOf(s, "job"))
	}
}

func TestFilesThatTheOwnerRenamedOrCopied(t *testing.T) {
	s := NewStore(state.Dir(t.TempDir()), "config.json")
	stored := save(t, s, "job", "return 1")
	text, _ := os.ReadFile(stored.Path)
	write(t, filepath.Join(filepath.Dir(stored.Path), "a copy.js"), string(text)+"0")
	if all := s.All(); codeOf(s, "job") != "return 1" || len(all) != 2 || !strings.Contains(fmt.Sprint(all[1].Err), "same name") {
		t.Errorf("%+v", all)
	}
	if err := os.Remove(filepath.Join(filepath.Dir(stored.Path), "a copy.js")); err != nil {
		t.Fatal(err)
	}
	write(t, stored.Path, strings.Replace(string(text), "name: job", "name: renamed", 1))
	save(t, s, "job", "return 2")
	if codeOf(s, "job") != "return 2" || codeOf(s, "renamed") != "return 1" {
		t.Error(codeOf(s, "job"), codeOf(s, "renamed"))
	}
}

func TestAnIdentityHas200ScriptsInEachConfig(t *testing.T) {
	dir := state.Dir(t.TempDir())
	s := NewStore(dir, "config.json")
	folder := filepath.Dir(save(t, s, "first", "return 1").Path)
	for i := range maxScripts - 1 {
		write(t, filepath.Join(folder, fmt.Sprint(i, ".js")), strings.Replace(formatOne, "月報", fmt.Sprint(i), 1))
	}
	if _, _, err := s.Save(t.Context(), Script{Name: "more", Description: "More.", SavedBy: workspace}, "return 1"); !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
	save(t, s, "FIRST", "return 2")
	if other := NewStore(dir, "other.json"); len(other.Visible(workspace))+len(s.Visible("serve"))+len(s.Visible(Owner)) > 0 {
		t.Error("another sees them")
	}
}

// versionsOf returns the last line of each earlier version.
func versionsOf(script Script) (lines []string) {
	for _, file := range script.Versions() {
		text, _ := os.ReadFile(file)
		lines = append(lines, string(text[strings.LastIndex(strings.TrimSpace(string(text)), "\n")+1:]))
	}
	return lines
}

func TestTheLastTenDifferentVersionsStay(t *testing.T) {
	s := NewStore(state.Dir(t.TempDir()), "config.json")
	stored := save(t, s, "job", "job")
	for i := range 30 {
		save(t, s, "job", fmt.Sprint(i%2))
	}
	if got := fmt.Sprint(versionsOf(stored)); got != "[0 job]" {
		t.Error(got)
	}
	for i := range 12 {
		save(t, s, "job", fmt.Sprint(10+i))
	}
	if got := fmt.Sprint(versionsOf(stored)); got != "[20 19 18 17 16 15 14 13 12 11]" {
		t.Error(got)
	}
}

func TestFilesOfTheLastReleaseAreReplacedAndNotDoubled(t *testing.T) {
	s := NewStore(state.Dir(t.TempDir()), "config.json")
	old := filepath.Join(s.folderOf(workspace), "_-ba596c531f97.js")
	if err := state.WriteFile(old+previousSuffix, []byte("oldest")); err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{formatOne, "broken"} {
		write(t, old, content)
		if stored := save(t, s, "月報", "return 2"); stored.Path != old || len(s.All()) != 1 || codeOf(s, "月報") != "return 2" {
			t.Errorf("%+v", s.All())
		}
	}
	if got := fmt.Sprintf("%q", versionsOf(s.All()[0])); got != `["broken" "return 1\n" "oldest"]` {
		t.Error(got)
	}
}

func TestFileNamesAreReadableAndSafe(t *testing.T) {
	for name, want := range map[string]string{"每月銷售": "每月銷售-", `a/b\\c:*?"<>|.`: "a_b_c_-", "NUL.txt": "nul_txt-", "Ｃafé 1": "café_1-"} {
		if file := usualFiles(name)[0]; file[:len(file)-len("ba596c531f97.js")] != want {
			t.Errorf("%q has the file %q", name, file)
		}
	}
}
