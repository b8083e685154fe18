package use

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// This file prints and saves what a server or a script gave.

func saveFlag() cli.Flag {
	return &cli.StringFlag{Name: "save", Usage: "FOLDER\tSave images, audio and other binary content there"}
}

// showContent runs an operation that answers with a server's own content, and prints that as JSON or else through
// forPeople. timed bounds the wait for the first answer.
func (cl *client) showContent(ctx, timed context.Context, request ops.Request, forPeople func(*cmdutil.UI, gjson.Result)) (gjson.Result, error) {
	if cl.saveTo != "" { // before the call, which may not be repeatable
		if err := os.MkdirAll(cl.saveTo, 0o777); err != nil {
			return gjson.Result{}, fmt.Errorf("cannot use the folder for --save: %w", err)
		}
	}
	encoded, err := cl.complete(ctx, timed, request)
	answer := gjson.ParseBytes(encoded)
	if err != nil {
		return answer, err
	}
	if !cl.ui.JSON {
		forPeople(cl.ui, answer)
	} else if err := cl.ui.PrintJSON(json.RawMessage(encoded)); err != nil || cl.saveTo == "" {
		return answer, err
	}
	return answer, saveMedia(cl.ui, cl.saveTo, []byte(cmp.Or(answer.Get("result").Raw, answer.Raw)))
}

func saveMedia(ui *cmdutil.UI, folder string, result []byte) error {
	for _, medium := range admin.Media(result) {
		if folder == "" {
			ui.Err.Println(terminal.Dim("To keep binary content, add --save FOLDER."))
			break
		}
		path, err := writeNewFile(folder, medium.Extension, medium.Data)
		if err != nil {
			return fmt.Errorf("cannot save: %w", err)
		}
		ui.Err.Println("Saved ", path)
		if medium.Undecoded {
			ui.Warn("The server's base64 is not valid, so that file holds it as text.")
		}
	}
	return nil
}

// writeNewFile takes the first free number for a name: nothing is overwritten, and no server names a file.
func writeNewFile(folder, extension string, data []byte) (string, error) {
	for n := 1; ; n++ {
		path := filepath.Join(folder, fmt.Sprintf("result-%d%s", n, extension))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		_, err = file.Write(data)
		if err = errors.Join(err, file.Close()); err != nil {
			_ = os.Remove(path)
			return "", err
		}
		return path, nil
	}
}

// printHint prints our words beside a result, such as how to undo it.
func printHint(ui *cmdutil.UI, answer gjson.Result) {
	if hint := answer.Get("hint").Str; hint != "" && !ui.JSON {
		ui.Err.Println(terminal.Dim(hint))
	}
}

func printResult(ui *cmdutil.UI, answer gjson.Result) {
	printContent(ui, answer.Get("result.content"))
	printStructured(ui, answer)
}

// printScriptResult keeps the log out of stdout, so that a returned table can be redirected into a file.
func printScriptResult(ui *cmdutil.UI, answer gjson.Result) {
	for _, block := range answer.Get("result.content").Array() {
		if log, isLog := admin.ScriptLog(block); isLog {
			ui.Err.Println(log)
		} else if !admin.IsNoValue(block) {
			printContent(ui, block)
		}
	}
	printStructured(ui, answer)
}

// printStructured prints a result's structured content, unless its text has said the same.
func printStructured(ui *cmdutil.UI, answer gjson.Result) {
	content, structured := answer.Get("result.content"), answer.Get("result.structuredContent")
	if !structured.Exists() {
		return
	}
	// Servers are asked to repeat structured content as text, and once is enough.
	repeats := func(block gjson.Result) bool {
		text := block.Get("text").Str
		return gjson.Valid(text) && reflect.DeepEqual(gjson.Parse(text).Value(), structured.Value())
	}
	if !slices.ContainsFunc(content.Array(), repeats) {
		ui.Out.Println(cmdutil.Indented(structured))
	}
}

// printContent prints a list of content blocks, or a single one.
func printContent(ui *cmdutil.UI, content gjson.Result) {
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; {
		case kind == "resource" && block.Get("resource").IsObject():
			printContent(ui, block.Get("resource"))
		case kind == "resource_link":
			ui.Out.Println(terminal.Dim("[link]"), " ", terminal.Plain(block.Get("uri").Str))
		case kind == "image" || kind == "audio":
			printBinary(ui, block, "data")
		case kind == "" && block.Get("blob").Exists():
			printBinary(ui, block, "blob")
		case (kind == "text" || kind == "") && block.Get("text").Type == gjson.String:
			ui.Out.Println(block.Get("text").Str)
		default:
			ui.Out.Println(cmdutil.Indented(block))
		}
	}
}

func printBinary(ui *cmdutil.UI, block gjson.Result, field string) {
	size := base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(block.Get(field).Str, "=")))
	ui.Out.Println(terminal.Dim(fmt.Sprintf("[%s, %d bytes]", cmp.Or(block.Get("mimeType").Str, "binary"), size)))
}
