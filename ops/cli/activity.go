package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/cli/internal/terminal"
	"queqiao-mcp/ops/internal/activity"
)

func (s *session) activityCommand() *cli.Command {
	return &cli.Command{
		Name: "activity", Category: categoryInspect,
		Usage: "Show which tools were called, by whom, and how that ended",
		Description: "It covers every Worker and command, refused calls and those of scripts included. Results are never\n" +
			"recorded. Arguments, errors and scripts' code are, if the config has \"activity\": \"details\".\n" +
			"--json prints a line of JSON for each call.",
		UsageText: `activity
			activity --server everything --follow
			activity --failed
			activity --run 5ircftzr`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "server", Aliases: []string{"s"}, Usage: "SERVER\tShow only the calls to this server"},
			switchFlag("failed", "Show only what failed or was refused"),
			&cli.StringFlag{Name: "run", Usage: "ID\tShow one script and its calls; the column RUN has its id"},
			switchFlag("scripts", "Show how scripts ended, in place of calls"),
			followFlag(),
		},
		Action: s.action(s.activity),
	}
}

func (s *session) activity(c *cli.Context) error {
	record := activityReader{dir: s.state, kinds: []activity.Kind{activity.Calls, activity.Refused}, tails: map[string]*tail{}}
	switch {
	case c.IsSet("run") && c.String("run") == "":
		return usageErrorf("--run needs an id.")
	case c.Bool("scripts"):
		record.kinds = []activity.Kind{activity.Scripts}
	case c.IsSet("run"):
		record.kinds = append(record.kinds, activity.Scripts)
	}
	record.wants = activityFilter(c)
	lines, err := record.newLines()
	if err != nil {
		return err
	}
	show := s.activityPrinter(c, c.Bool("follow") || slices.ContainsFunc(lines, func(line activityLine) bool { return details(line.Entry) != "" }))
	show(lines)
	if !c.Bool("json") {
		s.explainMissingActivity(c, lines)
	}
	if err := s.stdout.Err(); err != nil {
		return err
	}
	return follow(c, func() error {
		lines, err := record.newLines()
		show(lines)
		return cmp.Or(err, s.stdout.Err())
	})
}

func activityFilter(c *cli.Context) func(activity.Entry) bool {
	byServer, server, run, onlyFailed := c.IsSet("server"), c.String("server"), c.String("run"), c.Bool("failed")
	return func(entry activity.Entry) bool {
		if entry.Outcome == activity.Started {
			return entry.Run == run
		}
		return (!byServer || entry.Server == server) && (run == "" || entry.Run == run) && (!onlyFailed || entry.Outcome != activity.Done)
	}
}

func (s *session) explainMissingActivity(c *cli.Context, lines []activityLine) {
	if len(lines) == 0 {
		s.stderr.Println("No such call is on record yet.")
	}
	current, _ := s.service.Config()
	hasCode := slices.ContainsFunc(lines, func(line activityLine) bool { return line.Code != "" })
	if (c.IsSet("run") || c.Bool("scripts")) && !hasCode && !current.ActivityDetails {
		s.stderr.Println("To record scripts and arguments from now on: ", s.command("config", "set", "activity", "details"))
	}
}

// An activityLine is an entry, and its JSON as it was recorded.
type activityLine struct {
	activity.Entry
	json string
}

// An activityReader follows all logs of some kinds, those that appear later too.
type activityReader struct {
	dir   state.Dir
	kinds []activity.Kind
	wants func(activity.Entry) bool
	tails map[string]*tail // by the path of the current file
}

// newLines returns the wanted lines that it has not returned before, in the order in which their calls ended.
func (r *activityReader) newLines() (lines []activityLine, _ error) {
	for _, kind := range r.kinds {
		logs, err := activity.Logs(r.dir, kind)
		if err != nil {
			return nil, err
		}
		for _, log := range logs {
			if r.tails[log.Current] == nil {
				r.tails[log.Current] = &tail{older: log.Older, current: log.Current}
			}
			added, err := r.tails[log.Current].newLines()
			if err != nil {
				return nil, err
			}
			lines = r.appendWanted(lines, added)
		}
	}
	slices.SortStableFunc(lines, func(a, b activityLine) int { return a.End().Compare(b.End()) })
	return lines, nil
}

func (r *activityReader) appendWanted(lines []activityLine, text []byte) []activityLine {
	for line := range bytes.Lines(text) {
		var entry activity.Entry
		if json.Unmarshal(line, &entry) == nil && r.wants(entry) {
			lines = append(lines, activityLine{entry, string(line)})
		}
	}
	return lines
}

// activityPrinter returns what prints lines, a few at a time, as JSON or as one table.
func (s *session) activityPrinter(c *cli.Context, withDetails bool) func([]activityLine) {
	if c.Bool("json") {
		return func(lines []activityLine) {
			for _, line := range lines {
				s.stdout.Println(line.json)
			}
		}
	}
	header := []string{"TIME", "WORKSPACE", "SERVER", "TOOL", "OUTCOME", "MS", "BYTES", "RUN"}
	if withDetails {
		header = append(header, "DETAILS", "") // a terminal cuts the last column, and details must be whole
	}
	table := s.stdout.NewGrowingTable(header...)
	return func(lines []activityLine) {
		var rows [][]terminal.Span
		for _, line := range lines {
			if line.Code != "" {
				s.stdout.Println(strings.TrimRight(line.Code, "\r\n"))
				s.stdout.Println()
			}
			rows = append(rows, activityRow(line.Entry)[:len(header)])
		}
		table.Add(rows)
	}
}

func activityRow(entry activity.Entry) []terminal.Span {
	paint := terminal.Red
	if entry.Outcome == activity.Done || entry.Outcome == activity.Started {
		paint = terminal.Green
	}
	return []terminal.Span{
		terminal.Dim(entry.Time.Local().Format(time.DateTime)), terminal.Plain(cmp.Or(entry.WorkspaceID, "("+cmp.Or(entry.Via, "owner")+")")),
		terminal.Plain(cmp.Or(entry.Server, "(script)")), terminal.Bold(entry.Tool), paint(entry.Outcome),
		terminal.Plain(strconv.FormatInt(entry.Ms, 10)), terminal.Plain(strconv.Itoa(entry.Bytes)), terminal.Dim(entry.Run),
		terminal.Plain(details(entry)), {},
	}
}

// details puts our own words first, so that no argument or error can pass for them.
func details(entry activity.Entry) string {
	var parts []string
	for _, part := range [][2]string{{"via ", entry.Via}, {"approved by ", entry.ApprovedBy}, {"", string(entry.Arguments)}, {"error: ", entry.Error}} {
		if label, text := part[0], part[1]; text != "" {
			parts = append(parts, label+text)
		}
	}
	return strings.Join(parts, "; ")
}
