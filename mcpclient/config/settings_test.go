package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"queqiao-mcp/mcpclient/state"
)

func TestTopLevelKeys(t *testing.T) {
	for members, change := range map[string]func(*Config){
		``:                    func(*Config) {},
		`"client": null`:      func(*Config) {},
		`"client": "ChatGPT"`: func(*Config) {},
		`"client": {"answer_within_ms": "1000", "//": 1}`: func(c *Config) { c.Client = Client{time.Second, 28_000} },
		`"client": {"maxAnswerBytes": 1e7}`:               func(c *Config) { c.Client = Client{45 * time.Second, 6_000_000} },
		`"saveScripts": false, "activity": "details"`:     func(c *Config) { c.SaveScripts, c.ActivityDetails = false, true },
		`"save_scripts": "false", "History": false`:       func(c *Config) { c.SaveScripts, c.History = false, false },
	} {
		want := &Config{Path: "config.json", Client: Client{45 * time.Second, 28_000}, SaveScripts: true, History: true}
		change(want)
		if diff := cmp.Diff(want, mustParse(t, "config.json", "{"+members+"}"), cmp.AllowUnexported(Config{})); diff != "" {
			t.Errorf("%s:\n%s", members, diff)
		}
	}
}

func TestDefaultOutputFolder(t *testing.T) {
	_, home := surroundings(t)
	chosen := t.TempDir()
	for stateDir, parent := range map[string]string{"": filepath.Join(home, "queqiao-output"), chosen: filepath.Join(chosen, "output")} {
		t.Setenv(state.Variable, stateDir)
		for id, name := range map[string]string{"shop-2": "shop-2", "": "_local", "../up": state.FileName("../up")} {
			if got, err := newConfig("config.json").OutputFolderFor(id, ""); got != filepath.Join(parent, name) || err != nil {
				t.Errorf("%q: got %q, %v; want %s in %s", id, got, err, name, parent)
			}
		}
	}
}

func TestOutputFolder(t *testing.T) {
	folder, root := t.TempDir(), t.TempDir()
	home, err := os.UserHomeDir()
	must(t, err)
	t.Setenv("OUT", root)
	resolve := func(value, root string) (string, error) {
		return mustParse(t, filepath.Join(folder, "config.json"), `{"outputFolder": `+value+`}`).OutputFolderFor("w", root)
	}
	for value, want := range map[string]string{
		`false`: "", `"false"`: "", `"输出/"`: filepath.Join(folder, "输出"), `"~/out"`: filepath.Join(home, "out"),
		`"${workspaceFolder}/out"`: filepath.Join(root, "out"), `"${OUT}"`: root,
	} {
		if got, err := resolve(value, root); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", value, got, err, want)
		}
	}
	for value, want := range map[string]string{
		`"${workspaceFolder}/out"`: "does not tell", `"${NOT_SET}/out"`: "NOT_SET is not set", `"${NOT_SET:-}"`: "is empty",
	} {
		if got, err := resolve(value, ""); got != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", value, got, err, want)
		}
	}
}
