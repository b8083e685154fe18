package testscripts

// Commands for the transcripts of the command line:
//
//	cli STATUS ARG…       runs queqiao-mcp, which must exit with STATUS
//	spawn NAME ARG…       starts it in the script's first environment, printing to NAME.out and NAME.err
//	type NAME TEXT        sends it a line
//	finish NAME STATUS [eof|INT|TERM|HUP|KILL]  waits for its exit, after ending its input or signalling it.
//	                      Windows has only KILL, which gives status 1 there.
//	unread STATUS ARG…    runs it with a stdout that nobody reads any more
//	guard NAME URL        puts an OAuth server in front of URL, at $NAME
//	visit FILE [NAME]     plays the browser for the address in FILE; with NAME, pastes the redirect there instead
//	utf16 FILE            saves FILE again as Windows PowerShell would

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"queqiao-mcp/testscripts/oauthtest"
)

func init() {
	commands["cli"], commands["spawn"], commands["type"], commands["finish"] = runCLI, spawn, typeLine, finish
	commands["unread"], commands["guard"], commands["visit"], commands["utf16"] = unread, guard, visit, saveAsUTF16
}

func runCLI(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) > 0, "cli STATUS ARG…")
	checkStatus(ts, ts.Exec("queqiao-mcp", args[1:]...), args[0])
}

func checkStatus(ts *testscript.TestScript, err error, want string) {
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if status != number(ts, want) {
		ts.Fatalf("exit status %d (%v), want %s", status, err, want)
	}
}

type spawned struct {
	*exec.Cmd
	stdin io.WriteCloser
}

// spawns holds each *spawned under its name's path in the script's folder.
var spawns sync.Map

func spawn(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) > 1, "spawn NAME ARG…")
	create := func(name string) *os.File {
		file, err := os.Create(ts.MkAbs(name))
		ts.Check(err)
		ts.Defer(func() { _ = file.Close() })
		return file
	}
	cmd := command(ts, "queqiao-mcp", args[1:]...)
	cmd.Stdout, cmd.Stderr = create(args[0]+".out"), create(args[0]+".err")
	stdin, err := cmd.StdinPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	spawns.Store(ts.MkAbs(args[0]), &spawned{cmd, stdin})
}

func spawnedAs(ts *testscript.TestScript, name string) *spawned {
	process, ok := spawns.Load(ts.MkAbs(name))
	if !ok {
		ts.Fatalf("nothing was spawned as %s", name)
	}
	return process.(*spawned)
}

func typeLine(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "type NAME TEXT")
	_, err := fmt.Fprintln(spawnedAs(ts, args[0]).stdin, args[1])
	ts.Check(err)
}

func finish(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && (len(args) == 2 || len(args) == 3), "finish NAME STATUS [eof|INT|TERM|HUP|KILL]")
	process := spawnedAs(ts, args[0])
	signals := map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "KILL": os.Kill}
	if how := args[len(args)-1]; how == "eof" {
		ts.Check(process.stdin.Close())
	} else if signal, ok := signals[how]; ok {
		ts.Check(process.Process.Signal(signal))
	}
	defer time.AfterFunc(patience, func() { _ = process.Process.Kill() }).Stop()
	err := process.Wait()
	_, _ = io.WriteString(ts.Stdout(), ts.ReadFile(args[0]+".out"))
	_, _ = io.WriteString(ts.Stderr(), ts.ReadFile(args[0]+".err"))
	checkStatus(ts, err, args[1])
}

func unread(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) > 1, "unread STATUS ARG…")
	reader, writer, err := os.Pipe()
	ts.Check(err)
	defer writer.Close()
	ts.Check(reader.Close())
	cmd := command(ts, "queqiao-mcp", args[1:]...)
	cmd.Stdout, cmd.Stderr = writer, ts.Stderr()
	checkStatus(ts, cmd.Run(), args[0])
}

func guard(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "guard NAME URL")
	target, err := url.Parse(args[1])
	ts.Check(err)
	server := httptest.NewServer(oauthtest.New().Guard(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target.Host})))
	ts.Defer(func() {
		server.CloseClientConnections() // the bridge may still hold a stream
		_ = server.Config.Close()
	})
	ts.Setenv(args[0], server.URL+target.Path)
}

var loopbackAddress = regexp.MustCompile(`(?m)^http://127\.0\.0\.1:\d+/\S+$`)

func visit(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && (len(args) == 1 || len(args) == 2), "visit FILE [NAME]")
	eventually(ts, false, []string{loopbackAddress.String(), args[0]})
	browser := &http.Client{Timeout: patience}
	pastes := len(args) == 2
	if pastes {
		browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	response, err := browser.Get(loopbackAddress.FindString(ts.ReadFile(args[0])))
	ts.Check(err)
	ts.Check(response.Body.Close())
	if pastes {
		typeLine(ts, false, []string{args[1], response.Header.Get("Location")})
	}
}

func saveAsUTF16(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "utf16 FILE")
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}
