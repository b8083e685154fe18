// Package saved keeps the scripts that were saved under a name. They are the user's data: plain files that the owner may
// edit or delete, with effect at once.
//
// Each config file has a folder, and in it each identity has one. A file begins with comments that describe it:
//
//	// queqiao-mcp saved script, format 1
//	// name: monthly report
//	// description: Totals a month's expenses.
//	// arguments: {"month":"2026-11"}
//	// saved by: workspace main
//
//	return …
package saved

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/ops/internal/script"
)

const (
	formatPrefix = "// queqiao-mcp saved script, format "
	format       = "1"

	maxNameLength        = 64   // in characters
	maxDescriptionLength = 1000 // in characters
	maxArgumentsBytes    = 8 << 10
	maxFileBytes         = 1 << 20
)

// A Script is what a file says of its code.
type Script struct {
	Name        string
	Description string
	Arguments   json.RawMessage // an example of the input; nil without one
	SavedBy     string

	// These are set for a script that was read from a file.
	Path string
	// Definition is that of the script as a tool. It is nil if Err is set.
	Definition json.RawMessage
	// Err says why the file cannot be used.
	Err error

	needs []script.Need
}

// fold makes equal the names that differ only in case or in the width of their characters.
func fold(name string) string {
	return strings.ToLower(strings.ToUpper(norm.NFKC.String(strings.TrimSpace(name))))
}

// tidy puts the description and the example on one line each, and checks them and the name.
func (s *Script) tidy() error {
	s.Name, s.Description = strings.TrimSpace(s.Name), strings.Join(strings.Fields(s.Description), " ")
	isHidden := func(r rune) bool { return !unicode.IsGraphic(r) }
	switch {
	case s.Name == "" || utf8.RuneCountInString(s.Name) > maxNameLength || strings.ContainsFunc(s.Name, isHidden):
		return fmt.Errorf("the name must have 1 to %d visible characters", maxNameLength)
	case s.Description == "" || utf8.RuneCountInString(s.Description) > maxDescriptionLength:
		return fmt.Errorf("the description must have 1 to %d characters", maxDescriptionLength)
	case len(s.Arguments) == 0:
		return nil
	}
	var example bytes.Buffer
	if json.Compact(&example, s.Arguments) != nil || example.Bytes()[0] != '{' || example.Len() > maxArgumentsBytes {
		return fmt.Errorf("the example of the arguments must be a JSON object of at most %d KiB", maxArgumentsBytes>>10)
	}
	s.Arguments = example.Bytes()
	return nil
}

// lineEnds are the characters that end a comment in JavaScript.
var lineEnds = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\u2028", `\u2028`, "\u2029", `\u2029`)

func (s *Script) encode(code string) []byte {
	file := []byte(formatPrefix + format + "\n")
	for _, line := range [][2]string{{"name", s.Name}, {"description", s.Description}, {"arguments", string(s.Arguments)}, {"saved by", s.SavedBy}} {
		if line[1] != "" {
			file = fmt.Appendf(file, "// %s: %s\n", line[0], lineEnds.Replace(line[1]))
		}
	}
	return append(append(file, '\n'), code...)
}

// read returns a file's script and code. A file that cannot be used gives a script with Err, and as much as was understood.
func read(path string) (script Script, code string) {
	script.Path = path
	data, err := jsonc.ReadFile(path, maxFileBytes)
	if err == nil {
		code, err = script.decode(strings.ReplaceAll(jsonc.Decode(data), "\r\n", "\n"))
	}
	script.Err = err
	if err == nil {
		script.describe(code)
	}
	return script, code
}

// isText also refuses UTF-16 that has no byte order mark.
func isText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func (s *Script) decode(text string) (code string, err error) {
	first, rest, _ := strings.Cut(strings.TrimLeftFunc(text, unicode.IsSpace), "\n")
	switch version, isOurs := strings.CutPrefix(strings.TrimSpace(first), formatPrefix); {
	case !isText(text):
		return "", errors.New("it is not UTF-8 text. Save it as UTF-8")
	case !isOurs:
		return "", errors.New("its first line is not " + formatPrefix + format)
	case version != format:
		return "", fmt.Errorf("it has format %.10s, and this release reads format %s", version, format)
	}
	var arguments string
	values := map[string]*string{"name": &s.Name, "description": &s.Description, "arguments": &arguments, "saved by": &s.SavedBy}
	for {
		line, after, _ := strings.Cut(rest, "\n")
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "//")
		key, value, _ := strings.Cut(comment, ":")
		target := values[strings.TrimSpace(key)]
		if !isComment || target == nil {
			break
		}
		*target, rest = strings.Clone(strings.TrimSpace(value)), after
	}
	if arguments != "" {
		s.Arguments = json.RawMessage(arguments)
	}
	return strings.TrimPrefix(rest, "\n"), s.tidy()
}
