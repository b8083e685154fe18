package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/script"
	"queqiao-mcp/ops/internal/signature"
)

func (s *session) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", ArgsUsage: "[FILE|-] [key=value...]", Category: categoryUse,
		Usage: "Run JavaScript that calls tools",
		Description: "The code is the body of an async function, in which await call(server, tool, args) gives {text, data}.\n" +
			"Each key=value is a member of its input: JSON if it parses, and else text.\n" +
			"The returned value goes to stdout, and the log to stderr.",
		UsageText: `run report.js month=3
			run -e "return (await call('everything', 'get-sum', input)).text" a=2 b=3`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "eval", Aliases: []string{"e"}, Usage: "CODE\tRun this code, in place of a file"},
			argsFlag(), saveFlag(), answerFlag(),
		},
		Action: s.action(s.run),
	}
}

func (s *session) run(c *cli.Context) (err error) {
	request, words := ops.Request{Operation: "run", Code: c.String("eval")}, c.Args().Slice()
	if !c.IsSet("eval") {
		switch {
		case len(words) == 0:
			return usageErrorf("FILE is missing. Give a file, - for stdin, or -e CODE.")
		case words[0] == "-" && c.String("args") == "-":
			return usageErrorf("The code and --args cannot both come from stdin.")
		}
		if request.Code, err = readCode(words[0]); err != nil {
			return err
		}
		words = words[1:]
	}
	if strings.TrimSpace(request.Code) == "" {
		return usageErrorf("The script is empty.")
	}
	given, err := readArguments(c, words)
	if err != nil {
		return err
	}
	request.Arguments, err = given.merge(func(key, value string) (json.RawMessage, error) { return signature.Typed(nil, key, value) })
	if err != nil {
		return err
	}
	answer, err := s.showContent(c, request, s.printScriptResult)
	if err == nil && answer.Get("result.isError").Bool() {
		return exitToolError
	}
	return err
}

// readCode reads a file, or for "-" stdin, following its byte order mark.
func readCode(path string) (string, error) {
	source := os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", usageErrorf("Cannot read the script: %v. To give the code itself, put -e before it.", err)
		}
		defer file.Close()
		source = file
	}
	code, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), script.MaxCodeBytes+1))
	switch {
	case err != nil:
		return "", usageErrorf("Cannot read the script: %v.", err)
	case len(code) > script.MaxCodeBytes:
		return "", script.ErrCodeTooLarge
	case !utf8.Valid(code) || strings.ContainsRune(string(code), 0):
		return "", usageErrorf("The script is not UTF-8 text. Save it as UTF-8.")
	}
	return string(code), nil
}

// printScriptResult keeps the log out of stdout, so that a returned table can be redirected into a file.
func (s *session) printScriptResult(answer gjson.Result) {
	blocks := answer.Get("result.content").Array()
	if len(blocks) > 1 {
		if log, isLog := strings.CutPrefix(blocks[len(blocks)-1].Get("text").Str, script.LogHeading); isLog {
			s.stderr.Println(log)
			blocks = blocks[:len(blocks)-1]
		}
	}
	for _, block := range blocks {
		if block.Get("text").Str != script.NoValue {
			s.printContent(block)
		}
	}
	s.printStructured(answer)
}
