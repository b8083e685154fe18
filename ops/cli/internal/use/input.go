package use

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
)

// This file reads the arguments and the code that a person gives.

const maxArgumentBytes = 64 << 20

func argsFlag() cli.Flag {
	return &cli.StringFlag{Name: "args", Usage: "JSON|@FILE|-\tThe arguments as a JSON object: given here, in a file or on stdin"}
}

// arguments are what a person gave for a tool or a prompt. They stay text, so that numbers keep their digits.
type arguments struct {
	object []byte
	pairs  []string // each key=value
}

func readArguments(c *cli.Context, pairs []string) (given arguments, err error) {
	seen := map[string]bool{}
	for _, word := range pairs {
		key, _, found := strings.Cut(word, "=")
		switch {
		case strings.HasPrefix(word, "{"):
			return given, cmdutil.UsageErrorf("An argument is key=value. To give a JSON object, put --args before it.")
		case !found || key == "":
			return given, cmdutil.UsageErrorf("%q is not key=value. Put a value that has spaces in quotes.", word)
		case seen[key]:
			return given, cmdutil.UsageErrorf("%s is given twice. Write a list as JSON: %[1]s='[1, 2]'.", key)
		}
		seen[key] = true
	}
	given = arguments{object: []byte("{}"), pairs: pairs}
	if c.IsSet("args") {
		given.object, err = readObjectFlag("--args", c.String("args"))
	}
	return given, err
}

// readObjectFlag returns the JSON object that a flag gives as text, as @FILE, or as - for stdin.
func readObjectFlag(flag, value string) (object []byte, err error) {
	object = []byte(value)
	if path, isFile := strings.CutPrefix(value, "@"); isFile || value == "-" {
		if object, err = readText(path, maxArgumentBytes); err != nil {
			return nil, cmdutil.UsageErrorf("Cannot read %s: %v.", flag, err)
		}
	}
	return bytes.TrimSpace(object), checkObject(flag, object)
}

// readText reads a file, or for "-" stdin, following its byte order mark. It stops one byte past the limit.
func readText(path string, limit int64) ([]byte, error) {
	source := os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	return io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), limit+1))
}

func checkObject(flag string, text []byte) error {
	if len(text) > maxArgumentBytes {
		return fault.New(fault.TooLarge, "%s is over %d MiB. Give the tool a path or a URL instead.", flag, maxArgumentBytes>>20)
	}
	if !utf8.Valid(text) {
		return cmdutil.UsageErrorf("%s is not UTF-8 text. Save it as UTF-8.", flag)
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		if bytes.Contains(text, []byte(":")) && !bytes.Contains(text, []byte(`"`)) {
			return cmdutil.UsageErrorf("%s is not JSON: it has no double quotes, which the shell may have removed. Use %[1]s @FILE, or key=value for an argument.", flag)
		}
		return cmdutil.UsageErrorf("%s is not JSON: %v.", flag, err)
	}
	if !gjson.ParseBytes(text).IsObject() {
		return cmdutil.UsageErrorf(`%s must be a JSON object, such as {"name": "value"}.`, flag)
	}
	return nil
}

// merge sets each pair in the object, with the JSON that typed gives its value.
func (a arguments) merge(typed func(key, value string) (json.RawMessage, error)) (json.RawMessage, error) {
	object := a.object
	for _, pair := range a.pairs {
		key, text, _ := strings.Cut(pair, "=")
		value, err := typed(key, text)
		if err != nil {
			return nil, err
		}
		// The colon makes sjson take all that follows as a name.
		if object, err = sjson.SetRawBytes(object, ":"+gjson.Escape(key), value); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// typedBy is merge with the types that a tool's definition gives. Without one, a value is JSON if it parses.
func (a arguments) typedBy(definition []byte) (json.RawMessage, error) {
	return a.merge(func(key, value string) (json.RawMessage, error) { return admin.TypedValue(definition, key, value) })
}

func readCode(path string) (string, error) {
	code, err := readText(path, admin.MaxCodeBytes)
	if err != nil {
		return "", cmdutil.UsageErrorf("Cannot read the script: %v. To give the code itself, put -e before it.", err)
	}
	return string(code), checkCode(string(code))
}

func checkCode(code string) error {
	switch {
	case len(code) > admin.MaxCodeBytes:
		return admin.ErrCodeTooLarge
	case !utf8.ValidString(code) || strings.ContainsRune(code, 0):
		return cmdutil.UsageErrorf("The script is not UTF-8 text. Save it as UTF-8.")
	case strings.TrimSpace(code) == "":
		return cmdutil.UsageErrorf("The script is empty.")
	}
	return nil
}
