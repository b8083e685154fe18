package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/suggest"
	"queqiao-mcp/ops/cli/internal/cmdutil"
)

// A line is a command line with its flags set apart. The library stops reading flags at the first
// operand, so it is handed them first. Completion reads half-typed lines through this too.
type line struct {
	command  *cli.Command // nil until one is named
	flags    []string     // each as --name or --name=value, by its long name
	awaited  string       // the name of the flag whose value must come next, if any
	operands []string
	literal  bool // "--" was seen

	operandsBeforeLastFlag int
}

// parseLine also returns what it has read so far when it meets a mistake.
func parseLine(app *cli.App, words []string) (line, error) {
	var l line
	for _, word := range words {
		switch {
		case l.awaited != "":
			l.flags, l.awaited = append(l.flags, "--"+l.awaited+"="+word), ""
		case word == "--" && !l.literal:
			l.literal = true
		case !l.literal && looksLikeFlag(word):
			if err := l.addFlag(app, word); err != nil {
				return l, err
			}
		case l.command != nil:
			l.operands = append(l.operands, word)
		default:
			if l.command = app.Command(word); l.command == nil {
				return l, unknownCommand(app, word)
			}
		}
	}
	if l.awaited != "" {
		return l, cmdutil.UsageErrorf("--%s needs a value.", l.awaited)
	}
	return l, nil
}

func looksLikeFlag(word string) bool {
	_, notNumber := strconv.ParseFloat(word, 64)
	return len(word) > 1 && word[0] == '-' && notNumber != nil
}

func (l *line) addFlag(app *cli.App, word string) error {
	typed, _, hasValue := strings.Cut(word, "=")
	known := l.knownFlags(app)
	i := slices.IndexFunc(known, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), strings.TrimLeft(typed, "-")) })
	if i < 0 {
		if near := suggest.Nearest(typed, flagNames(known)); len(near) > 0 {
			return cmdutil.UsageErrorf("Unknown flag %s. Did you mean %s?", typed, near[0])
		}
		return cmdutil.UsageErrorf("Unknown flag %s. If it is not meant for %s, put -- before it.", typed, cmdutil.Program)
	}
	name := known[i].Names()[0]
	if _, isSwitch := known[i].(*cli.BoolFlag); isSwitch || hasValue {
		l.flags = append(l.flags, "--"+name+strings.TrimPrefix(word, typed))
	} else {
		l.awaited = name
	}
	l.operandsBeforeLastFlag = len(l.operands)
	return nil
}

// knownFlags returns the flags that may come next. Before the command is named, any command's may.
func (l *line) knownFlags(app *cli.App) []cli.Flag {
	if l.command != nil {
		return l.command.Flags
	}
	known := slices.Clone(app.Flags)
	for _, command := range app.VisibleCommands() {
		known = append(known, command.Flags...)
	}
	return known
}

// flag returns the last value given for a flag, and whether it was given.
func (l *line) flag(name string) (string, bool) {
	for _, word := range slices.Backward(l.flags) {
		if given, value, _ := strings.Cut(word, "="); given == "--"+name {
			return value, true
		}
	}
	return "", false
}

// ordered returns the line as the library wants it.
func (l *line) ordered() []string {
	return slices.Concat([]string{cmdutil.Program, l.command.Name}, l.flags, []string{"--"}, l.operands)
}

// checkOperands compares the line with the command's synopsis, such as "SERVER [TOOL] [key=value...]".
func (l *line) checkOperands() error {
	synopsis := strings.Fields(l.command.ArgsUsage)
	given := len(l.operands)
	if given < len(synopsis) && !strings.HasPrefix(synopsis[given], "[") {
		return cmdutil.UsageErrorf("%s is missing.", strings.TrimSuffix(synopsis[given], "..."))
	}
	if given > len(synopsis) && !strings.Contains(l.command.ArgsUsage, "...") {
		return cmdutil.UsageErrorf("Unexpected argument %q.", l.operands[len(synopsis)])
	}
	return nil
}

// nextOperand returns the synopsis's placeholder for one more operand, if there can be one.
func (l *line) nextOperand() string {
	synopsis := strings.Fields(l.command.ArgsUsage)
	next := len(l.operands)
	if strings.Contains(l.command.ArgsUsage, "...") {
		next = min(next, len(synopsis)-1)
	}
	if next >= len(synopsis) {
		return ""
	}
	return strings.Trim(synopsis[next], "[.]")
}

func unknownCommand(app *cli.App, name string) error {
	if near := suggest.Nearest(name, commandNames(app)); len(near) > 0 {
		return cmdutil.UsageErrorf("Unknown command %q. Did you mean %s?", name, strings.Join(near, " or "))
	}
	return cmdutil.UsageErrorf("Unknown command %q.", name)
}

func commandNames(app *cli.App) (names []string) {
	for _, command := range app.VisibleCommands() {
		names = append(names, command.Name)
	}
	return names
}

func flagNames(flags []cli.Flag) (names []string) {
	for _, flag := range flags {
		names = append(names, "--"+flag.Names()[0])
	}
	return names
}
