package ops

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/state"
)

func TestTheGuideAndTheInstructionsStayShortWithManyServers(t *testing.T) {
	var entries []string
	for i := range 300 {
		entries = append(entries, fmt.Sprintf(`"伺服器%d": {"command": "none", "description": %q}`, i, strings.Repeat("說明", 200)))
	}
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, []byte(`{"servers": {`+strings.Join(entries, ",")+`}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	service := New(Options{ConfigPath: path, State: state.Dir(t.TempDir())})
	defer service.Close()

	guide := guide(service, service.scope(mainModel))
	if len(guide) > 4000 || !strings.Contains(guide, "- 伺服器0: 說明") || !strings.Contains(guide, ` more: "servers" lists them`) {
		t.Errorf("the guide has %d bytes: %s", len(guide), guide)
	}
	instructions := service.Instructions(strings.Repeat("w", 200))
	if length := utf8.RuneCountInString(instructions); length >= 1500 || !strings.Contains(instructions, "Servers: 伺服器0, ") || !strings.HasSuffix(instructions, "…") {
		t.Errorf("the instructions have %d characters: %s", length, instructions)
	}
}
