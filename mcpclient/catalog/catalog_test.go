package catalog

import (
	"path/filepath"
	"testing"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/state"
)

func TestKey(t *testing.T) {
	folder := t.TempDir()
	store := NewStore(state.Dir(folder))
	key := func(change func(*config.Launch)) string {
		launch := config.Launch{Transport: config.Stdio, Command: "node", Args: []string{"server.js"}, Dir: folder}
		change(&launch)
		return store.Key(&launch, "")
	}
	plain := key(func(*config.Launch) {})
	for name, change := range map[string]func(*config.Launch){
		"elicitation": func(l *config.Launch) { l.Elicitation = true },
		"roots":       func(l *config.Launch) { l.Roots = []string{} },
		"args":        func(l *config.Launch) { l.Args = []string{"server", ".js"} },
	} {
		if key(change) == plain {
			t.Errorf("%s is not part of the key", name)
		}
	}
	if key(func(l *config.Launch) { l.Args[0] = filepath.Join(folder, "server.js") }) != plain {
		t.Error("the key changes when a path is made absolute")
	}
}
