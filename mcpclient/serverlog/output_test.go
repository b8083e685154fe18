package serverlog

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"queqiao-mcp/mcpclient/state"
)

func TestAnUnfinishedLineIsLoggedOnceItStandsStill(t *testing.T) {
	for printed, want := range map[string]string{
		"Fetching\nInstall? (y/N) ": "Install? (y/N) \n",
		"要安裝嗎":                      "要安裝嗎\n",
		"The key is sk-first-ha":    "The key is ...\n",
		`{"jsonrpc":"2.0", `:        "",
		strings.Repeat("? ", 200):   "",
	} {
		for _, stream := range []string{"stdout", "stderr"} {
			synctest.Test(t, func(t *testing.T) {
				dir := state.Dir(t.TempDir())
				output := newLog(dir, "sk-first-half-second-half").NewOutput()
				watched := iotest.OneByteReader(strings.NewReader(printed))
				if stream == "stderr" {
					watched = io.TeeReader(watched, output)
				} else {
					watched = output.WatchStdout(watched)
				}
				_, _ = io.ReadFull(watched, make([]byte, len(printed)))
				time.Sleep(time.Minute)
				if log, _ := Read(dir, "one"); strings.TrimPrefix(string(log), "Fetching\n") != want {
					t.Errorf("%q on %s was logged as %q", printed, stream, log)
				}
				if strings.Count(output.Tail(), "Install?") != strings.Count(printed, "Install?") {
					t.Errorf("the tail is %q", output.Tail())
				}
			})
		}
	}
}

func TestOutputThatIsNotUTF8(t *testing.T) {
	// In Big5 on a Taiwanese Windows. The stray byte before the secret must not keep it from being found.
	const big5 = "\xa7\xe4\xa4\xa3\xa8\xec\xc0\xc9\xae\xd7"
	want := NotUTF8
	if decoded, ok := fromCodePage(big5); ok {
		want = decoded
	}
	log := newLog(state.Dir(t.TempDir()), "secret-value")
	output := log.NewOutput()
	_, _ = io.WriteString(output, big5+"\r\n\xa7secret-value\n"+"正常"[:4])
	lines := strings.Split(output.Tail(), "\n")
	if !strings.HasPrefix(lines[0], want) || strings.Contains(lines[1], "ecret") || !strings.HasPrefix(lines[2], "正") {
		t.Errorf("got %q, want first %q", lines, want)
	}
}
