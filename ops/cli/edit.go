package cli

import (
	"encoding/json"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/ops/cli/internal/edit"
)

// An editAnswer is what a command that changes one entry prints with --json.
type editAnswer struct {
	Server     string `json:"server"`
	Status     string `json:"status"`
	ConfigPath string `json:"configPath"`
}

func (s *session) removeCommand() *cli.Command {
	return &cli.Command{
		Name: "remove", Aliases: []string{"rm"}, ArgsUsage: "SERVER", Category: categorySetUp,
		Usage:       "Remove a server from the config",
		Description: "A login is kept. To forget it, use logout first.",
		UsageText:   "remove everything",
		Action: s.action(func(c *cli.Context) error {
			name := c.Args().First()
			if err := edit.Remove(c.Context, s.configPath, name); err != nil {
				return err
			}
			return s.done(c, editAnswer{name, "removed", s.configPath}, "Removed %s from %s.", name, s.configPath)
		}),
	}
}

func (s *session) enableCommand() *cli.Command {
	return &cli.Command{
		Name: "enable", ArgsUsage: "SERVER", Category: categorySetUp,
		Usage:     "Turn a server on",
		UsageText: "enable everything",
		Action:    s.setEnabled(true, "enabled"),
	}
}

func (s *session) disableCommand() *cli.Command {
	return &cli.Command{
		Name: "disable", ArgsUsage: "SERVER", Category: categorySetUp,
		Usage:     "Turn a server off, and keep its entry",
		UsageText: "disable everything",
		Action:    s.setEnabled(false, "disabled"),
	}
}

func (s *session) setEnabled(enabled bool, status string) cli.ActionFunc {
	return s.action(func(c *cli.Context) error {
		name := c.Args().First()
		if err := edit.SetEnabled(c.Context, s.configPath, name, enabled); err != nil {
			return err
		}
		return s.done(c, editAnswer{name, status, s.configPath}, "%s is %s.", name, status)
	})
}

// A keyAnswer is what config set and config unset print with --json.
type keyAnswer struct {
	Path       string `json:"path"`
	Status     string `json:"status"`
	ConfigPath string `json:"configPath"`
}

func (s *session) configCommand() *cli.Command {
	return &cli.Command{
		Name: "config", ArgsUsage: "path|set|unset [PATH] [VALUE]", Category: categorySetUp,
		Usage: "Change one key of the config, or print the file's path",
		Description: "PATH is keys with dots between them. VALUE is JSON if it parses, and else text.\n" +
			"A change that is wrong, or would be ignored, is refused. The file need not exist yet.",
		UsageText: `config set client chatgpt
			config set servers.files.confirm true
			config set servers.files.timeoutMs 60000
			config unset client.answerWithinMs
			config path`,
		Action: s.action(func(c *cli.Context) error {
			switch verb := c.Args().First(); {
			case verb == "path" && c.NArg() == 1:
				return s.done(c, map[string]string{"configPath": s.configPath}, "%s", s.configPath)
			case verb == "set" && c.NArg() == 3:
				return s.setKey(c, c.Args().Get(1), c.Args().Get(2))
			case verb == "unset" && c.NArg() == 2:
				return s.unsetKey(c, c.Args().Get(1))
			}
			return usageErrorf("Write config set PATH VALUE, config unset PATH or config path.")
		}),
	}
}

func (s *session) setKey(c *cli.Context, path, value string) error {
	err := edit.Set(c.Context, s.configPath, path, value)
	if strings.IndexAny(value, "[{") == 0 && !json.Valid([]byte(value)) {
		s.warn(`The value is not JSON, so it was taken for text. Put JSON in single quotes; in Windows PowerShell, also write \" for each ".`)
	}
	if err != nil {
		return unchanged(err)
	}
	return s.done(c, keyAnswer{path, "set", s.configPath}, "Set %s in %s.", path, s.configPath)
}

func (s *session) unsetKey(c *cli.Context, path string) error {
	wasSet, err := edit.Unset(c.Context, s.configPath, path)
	switch {
	case err != nil:
		return unchanged(err)
	case !wasSet:
		return s.done(c, keyAnswer{path, "absent", s.configPath}, "%s was not set in %s.", path, s.configPath)
	}
	return s.done(c, keyAnswer{path, "unset", s.configPath}, "Removed %s from %s.", path, s.configPath)
}

// unchanged adds to a refusal that the file is as it was, since its message describes the file as it would have been.
func unchanged(err error) error {
	refusal := fault.From(err)
	return fault.New(refusal.Code, "%s\nNothing was changed.", refusal.Message)
}

// withClientAdvice wraps a command that may create the config file.
func (s *session) withClientAdvice(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		existed := paths.Exists(s.configPath)
		err := action(c)
		if !existed && paths.Exists(s.configPath) {
			s.stderr.Println("If your AI client is ChatGPT, make answers fit its limits: ", s.command("config", "set", "client", "chatgpt"))
		}
		return err
	}
}
