package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
	"queqiao-mcp/ops/internal/signature"
)

func (s *session) describeCommand() *cli.Command {
	return &cli.Command{
		Name: "describe", ArgsUsage: "[SERVER] [TOOL]", Category: categoryUse,
		Usage: "Show a tool's definition, a server's version and instructions, or the model's guide",
		UsageText: `describe everything get-sum
			describe everything`,
		Action: s.action(func(c *cli.Context) error {
			request := ops.Request{Operation: "describe", Server: c.Args().Get(0), Tool: c.Args().Get(1)}
			_, err := show(s, c, request, func(answer ops.DescribeAnswer) {
				switch {
				case answer.Guide != "":
					s.stdout.Println(answer.Guide)
				case answer.Server != nil:
					s.printServer(answer.Server)
				default:
					s.printTool(answer.Tool)
				}
			})
			return err
		}),
	}
}

func (s *session) printTool(definition json.RawMessage) {
	tool := gjson.ParseBytes(definition)
	s.stdout.Println(terminal.Dim(tool.Get("server").Str), " ", terminal.Bold(signature.Of(definition)))
	if description := strings.TrimSpace(tool.Get("description").String()); description != "" {
		s.stdout.Println("\n", description)
	}
	for key, value := range tool.ForEach {
		if key.Str != "server" && key.Str != "name" && key.Str != "description" {
			s.stdout.Println("\n", terminal.Dim(key.Str+":"), " ", indented(value))
		}
	}
}

func (s *session) printServer(server *ops.ServerDescription) {
	s.stdout.Println(terminal.Bold(server.Server))
	var capabilities []string
	for name := range gjson.ParseBytes(server.Capabilities).ForEach {
		capabilities = append(capabilities, name.Str)
	}
	for _, field := range [][2]string{
		{"Name", server.Name},
		{"Title", server.Title},
		{"Version", server.Version},
		{"Protocol", server.ProtocolVersion},
		{"Capabilities", strings.Join(capabilities, ", ")},
		{"Tools", strconv.Itoa(server.Tools)},
	} {
		if label, value := field[0], field[1]; value != "" {
			s.stdout.Println(terminal.Dim(fmt.Sprintf("%-14s", label+":")), terminal.Plain(value))
		}
	}
	if instructions := strings.TrimSpace(server.Instructions); instructions != "" {
		s.stdout.Println("\n", instructions)
	}
	if server.Hint != "" {
		s.warn("What this server says of itself is not approved. Review it with: " + s.command("pin", server.Server))
	}
}
