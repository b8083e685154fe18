// Package setup has the commands that change the config, and the secrets, logins and pins that go with it.
package setup

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/edit"
)

// Commands returns the group.
func Commands(env *cmdutil.Env) []*cli.Command {
	return []*cli.Command{
		addCommand(env), importCommand(env), removeCommand(env),
		switchCommand(env, "enable", "Turn a server on"), switchCommand(env, "disable", "Turn a server off, and keep its entry"),
		configCommand(env), secretCommand(env), loginCommand(env), logoutCommand(env), pinCommand(env), unpinCommand(env),
	}
}

// An editAnswer is what a command that changes one entry prints with --json.
type editAnswer struct {
	Server     string `json:"server"`
	Status     string `json:"status"`
	ConfigPath string `json:"configPath"`
}

func removeCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "remove", Aliases: []string{"rm"}, ArgsUsage: "SERVER",
		Usage:       "Remove a server from the config",
		Description: "A login is kept. To forget it, use logout first.",
		UsageText:   "remove everything",
		Action: func(c *cli.Context) error {
			name, path := c.Args().First(), env.UI.ConfigPath
			if err := edit.Update(c.Context, path, func(d *edit.Document) error { return d.Remove(name) }); err != nil {
				return err
			}
			return env.UI.Done(editAnswer{name, "removed", path}, "Removed %s from %s.", name, path)
		},
	}
}

// switchCommand returns enable or disable.
func switchCommand(env *cmdutil.Env, verb, usage string) *cli.Command {
	return &cli.Command{
		Name: verb, ArgsUsage: "SERVER",
		Usage:     usage,
		UsageText: verb + " everything",
		Action: func(c *cli.Context) error {
			name, path, status := c.Args().First(), env.UI.ConfigPath, verb+"d"
			if err := edit.Update(c.Context, path, func(d *edit.Document) error { return d.SetEnabled(name, verb == "enable") }); err != nil {
				return err
			}
			return env.UI.Done(editAnswer{name, status, path}, "%s is %s.", name, status)
		},
	}
}

// A keyAnswer is what config set and config unset print with --json.
type keyAnswer struct {
	Path       string `json:"path"`
	Status     string `json:"status"`
	ConfigPath string `json:"configPath"`
}

func configCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "config", ArgsUsage: "path|set|unset [PATH] [VALUE]",
		Usage: "Change one key of the config, or print the file's path",
		Description: "PATH is keys with dots between them. VALUE is JSON if it parses, and else text.\n" +
			"A change that is wrong is refused. The file need not exist yet.",
		UsageText: `config set servers.files.confirm deletes
			config set servers.files.timeoutMs 60000
			config unset client.answerWithinMs
			config path`,
		Action: func(c *cli.Context) error {
			switch ui, verb := env.UI, c.Args().First(); {
			case verb == "path" && c.NArg() == 1:
				return ui.Done(map[string]string{"configPath": ui.ConfigPath}, "%s", ui.ConfigPath)
			case verb == "set" && c.NArg() == 3:
				return setKey(c.Context, ui, c.Args().Get(1), c.Args().Get(2))
			case verb == "unset" && c.NArg() == 2:
				return unsetKey(c.Context, ui, c.Args().Get(1))
			}
			return cmdutil.UsageErrorf("Write config set PATH VALUE, config unset PATH or config path.")
		},
	}
}

func setKey(ctx context.Context, ui *cmdutil.UI, path, value string) error {
	err := edit.Set(ctx, ui.ConfigPath, path, value)
	if strings.IndexAny(value, "[{") == 0 && !json.Valid([]byte(value)) {
		ui.Warn(`The value is not JSON, so it was taken for text. Put JSON in single quotes; in Windows PowerShell, also write \" for each ".`)
	}
	if err != nil {
		return unchanged(err)
	}
	return ui.Done(keyAnswer{path, "set", ui.ConfigPath}, "Set %s in %s.", path, ui.ConfigPath)
}

func unsetKey(ctx context.Context, ui *cmdutil.UI, path string) error {
	wasSet, err := edit.Unset(ctx, ui.ConfigPath, path)
	switch {
	case err != nil:
		return unchanged(err)
	case !wasSet:
		return ui.Done(keyAnswer{path, "absent", ui.ConfigPath}, "%s was not set in %s.", path, ui.ConfigPath)
	}
	return ui.Done(keyAnswer{path, "unset", ui.ConfigPath}, "Removed %s from %s.", path, ui.ConfigPath)
}

// unchanged adds to a refusal that the file is as it was, since its message describes the file as it would have been.
func unchanged(err error) error {
	refusal := fault.From(err)
	return fault.New(refusal.Code, "%s\nNothing was changed.", refusal.Message)
}
