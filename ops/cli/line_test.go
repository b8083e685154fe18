package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops/cli/internal/cmdutil"
)

// The library must see the operands that we saw, whatever they look like.
func FuzzLine(f *testing.F) {
	f.Add("--json\ncall\none\n--args\n--\necho\n-1\n--\n--json\n--\n")
	f.Add("search\n-s=\nhelp\n-\n-L\n3\n--generate-bash-completion")
	f.Fuzz(func(t *testing.T, words string) {
		app := newApp(&cmdutil.Env{UI: new(cmdutil.UI)})
		l, err := parseLine(app, strings.Split(words, "\n"))
		if _, help := l.flag("help"); err != nil || l.command == nil || help {
			return
		}
		l.command.Action = func(c *cli.Context) error {
			if got := c.Args().Slice(); !slices.Equal(got, l.operands) {
				t.Errorf("the library saw %q, and we %q", got, l.operands)
			}
			return nil
		}
		if err := app.Run(l.ordered()); err != nil {
			if _, isUsage := err.(cmdutil.UsageError); !isUsage { //nolint:errorlint // it must not be wrapped
				t.Errorf("%v is no usage error", err)
			}
		}
	})
}

func TestExamplesAreValidLines(t *testing.T) {
	app := newApp(&cmdutil.Env{UI: new(cmdutil.UI)})
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	var examples []string
	for _, match := range regexp.MustCompile(`(?m)^ *queqiao-mcp ([a-z-][^|#\n]*)`).FindAllStringSubmatch(string(manual)+appHelp, -1) {
		examples = append(examples, match[1])
	}
	for _, command := range app.VisibleCommands() {
		if !strings.HasPrefix(command.UsageText, command.Name) {
			t.Errorf("%s has no example", command.Name)
		}
		if !strings.Contains(string(manual), "| `"+command.Name) {
			t.Errorf("the manual does not list %s", command.Name)
		}
		examples = slices.AppendSeq(examples, strings.Lines(command.UsageText))
	}
	word := regexp.MustCompile(`(?:'[^']*'|\S)+`)
	for _, example := range examples {
		l, err := parseLine(app, word.FindAllString(example, -1))
		if err == nil {
			err = l.checkOperands()
		}
		if err != nil {
			t.Errorf("%s: %v", example, err)
		}
	}
}
