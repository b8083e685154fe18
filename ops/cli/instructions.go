package cli

import "github.com/urfave/cli/v2"

func (s *session) instructionsCommand() *cli.Command {
	return &cli.Command{
		Name: "instructions", Category: categoryOther,
		Usage:       "Print a text for the AI client's custom instructions",
		Description: "With it, a new chat goes straight to your servers. Name the Workspace if you have several.",
		UsageText: `instructions
			instructions --workspace main`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "workspace", Usage: "ID\tThe Workspace that the chats use"}},
		Action: s.action(func(c *cli.Context) error {
			const longestID = 200
			if id := c.String("workspace"); c.IsSet("workspace") && (id == "" || len(id) > longestID) {
				return usageErrorf("--workspace needs an id, of at most %d bytes.", longestID)
			}
			if _, err := s.service.Config(); err != nil {
				return err
			}
			text := s.service.Instructions(c.String("workspace"))
			return s.done(c, map[string]any{"instructions": text}, "%s", text)
		}),
	}
}
