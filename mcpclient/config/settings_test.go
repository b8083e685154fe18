package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTopLevelKeys(t *testing.T) {
	unchanged := func(*Config) {}
	for members, want := range map[string]struct {
		change  func(*Config)
		warning string
	}{
		``:                    {unchanged, ""},
		`"client": null`:      {unchanged, ""},
		`"client": "chatgpt"`: {func(c *Config) { c.Client = Client{true, 45 * time.Second, 28_000} }, ""},
		`"client": "ChatGPT"`: {func(c *Config) { c.Client = DefaultClient }, ""},
		`"client": {}`:        {func(c *Config) { c.Client.Set = true }, ""},
		`"client": {"answerWithinMs": 1000, "//": 1}`: {func(c *Config) { c.Client = Client{true, time.Second, 0} }, ""},
		`"client": {"maxAnswerBytes": 1e7}`:           {func(c *Config) { c.Client = Client{true, 0, 6_000_000} }, ""},
		`"saveScripts": false, "activity": "details"`: {func(c *Config) { c.SaveScripts, c.ActivityDetails = false, true }, ""},

		`"client": {"answerWithinMs": 45, "maxAnswerBytes": 5000}`: {func(c *Config) { c.Client = Client{true, 0, 5000} }, "1000 to 119000"},
		`"saveScripts": false, "saveScripts": true`:                {func(c *Config) { c.SaveScripts = false }, "already set"},

		`"client": "hunter2"`:              {unchanged, `Write "chatgpt"`},
		`"client": {"name": "x"}`:          {unchanged, "(client.name)"},
		`"client": {"answerWithin": 1000}`: {unchanged, `Did you mean "answerWithinMs"?`},
		`"saveScripts": "false"`:           {unchanged, "true or false"},
		`"activity": true`:                 {unchanged, `Write "details"`},
		`"outputFolder": ["a"]`:            {unchanged, "must be a string"},
		`"outputFolder": "C:\new"`:         {unchanged, "double each one"},
		`"save_scripts": false`:            {unchanged, `Did you mean "saveScripts"?`},
		`"confirm": true`:                  {unchanged, "Move it into a server's entry"},
	} {
		got, wanted := mustParse(t, "config.json", "{"+members+"}"), &Config{Path: "config.json", SaveScripts: true, History: true}
		want.change(wanted)
		if warned := strings.Join(got.Warnings, "\n"); len(got.Warnings) != min(len(want.warning), 1) ||
			!strings.Contains(warned, want.warning) || strings.Contains(warned, planted) {
			t.Errorf("%s: got the warnings %q, want %q", members, got.Warnings, want.warning)
		}
		got.Warnings = nil
		if diff := cmp.Diff(wanted, got, cmp.AllowUnexported(Config{})); diff != "" {
			t.Errorf("%s:\n%s", members, diff)
		}
	}
}

func TestOutputFolder(t *testing.T) {
	folder, root := t.TempDir(), t.TempDir()
	home, err := os.UserHomeDir()
	must(t, err)
	t.Setenv("OUT", root)
	resolve := func(value, root string) (string, error) {
		return mustParse(t, filepath.Join(folder, "config.json"), `{"outputFolder": `+value+`}`).OutputFolder(root)
	}
	for value, want := range map[string]string{
		`null`: "", `"输出/"`: filepath.Join(folder, "输出"), `"~/out"`: filepath.Join(home, "out"),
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
