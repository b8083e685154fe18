package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
)

func (s *session) saveCommand() *cli.Command {
	return &cli.Command{
		Name: "save", ArgsUsage: "NAME FILE|-", Category: categoryUse,
		Usage: "Keep a script as a tool of the server saved",
		Description: "It runs nothing. Every Workspace sees what you save without --workspace, and none can replace it.\n" +
			"--args is an example of the script's input, from which its signature comes.",
		UsageText: `save report report.js --description 'Totals the expenses of a month' --args '@example.json'`,
		Flags:     []cli.Flag{&cli.StringFlag{Name: "description", Usage: "TEXT\tWhat it does, by which search finds it"}, argsFlag()},
		Action:    s.action(s.save),
	}
}

func (s *session) save(c *cli.Context) (err error) {
	request := ops.Request{Operation: "save", Name: c.Args().Get(0), Description: c.String("description")}
	if request.Description == "" {
		return usageErrorf("--description is missing. Say what the script does, so that search finds it.")
	}
	if request.Code, err = readCode(c.Args().Get(1)); err != nil {
		return err
	}
	if strings.TrimSpace(request.Code) == "" {
		return usageErrorf("The script is empty.")
	}
	if c.IsSet("args") {
		if request.Arguments, err = readObjectFlag("--args", c.String("args")); err != nil {
			return err
		}
	}
	_, err = show(s, c, request, func(answer ops.SaveAnswer) {
		s.stdout.Println("Saved ", terminal.Bold(answer.Signature), " in ", terminal.Plain(answer.Path))
		if answer.Replaced {
			s.stdout.Println("The version before it is kept beside that file.")
		}
	})
	return err
}

func (s *session) scriptsCommand() *cli.Command {
	return &cli.Command{
		Name: "scripts", Category: categoryInspect,
		Usage:       "List the saved scripts, whose they are, and their files",
		Description: "To change or remove one, edit or delete its file.",
		UsageText:   "scripts",
		Action: s.action(func(c *cli.Context) error {
			scripts := s.service.SavedScripts(c.Context, false)
			if c.Bool("json") {
				return s.printJSON(map[string]any{"scripts": scripts})
			}
			if len(scripts) == 0 {
				s.stdout.Println("No script is saved.")
			}
			for _, script := range scripts { // not a table, which would cut the paths
				s.stdout.Println(terminal.Bold(script.Name), " (", terminal.Plain(script.Owner), ") ", terminal.Plain(script.Description))
				s.stdout.Println("  ", terminal.Dim(script.Path))
				if script.Error != "" {
					s.stdout.Println("  ", terminal.Red("It cannot be used: "+script.Error))
				}
			}
			return nil
		}),
	}
}
