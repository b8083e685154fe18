package importer

import (
	"os"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

// importStoring imports a snippet with a store, after a dry run that must report the same and store nothing.
func (m *machine) importStoring(store state.Dir, snippet string) (*Report, *config.Config) {
	m.Helper()
	before, _ := secrets.List(store)
	dry, err := Import(m.Context(), Options{ConfigPath: m.config, Snippet: &snippet, Store: store, DryRun: true})
	must(m, err)
	after, _ := secrets.List(store)
	m.same(before, after)
	report, err := Import(m.Context(), Options{ConfigPath: m.config, Snippet: &snippet, Store: store})
	must(m, err)
	m.same(dry, report)
	if text, _ := os.ReadFile(m.config); strings.Contains(string(text)+asJSON(report), planted) {
		m.Errorf("a secret was copied:\n%s\n%s", text, asJSON(report))
	}
	current, _ := config.NewSource(m.config).Current()
	return report, current
}

func TestStoredSecretsGiveTheSameLaunch(t *testing.T) {
	m, store := newMachine(t), state.Dir(t.TempDir())
	t.Setenv(state.Variable, string(store))
	args := []string{"--api-key", "hunter2a", "--token=hunter2b", "postgres://me:hunter2%40c@h/db", "--header", "Authorization: Bearer hunter2d"}
	report, current := m.importStoring(store, `{
		"本地": {"command": "x", "args": `+asJSON(args)+`, "env": {"Q_TOKEN": "hunter2$e"}},
		"web": {"url": "https://h/mcp?key=hunter2f", "headers": {"Authorization": "Bearer hunter2g"}, "oauth": {"clientId": "a", "clientSecret": "hunter2h"}},
		"escaped": {"url": "https://h/mcp?key=hunter2%2Bi"}}`)
	m.same("", variableNames(report))
	launches := map[string]*config.Launch{}
	for _, server := range current.Servers {
		var err error
		launches[server.Name], err = server.Resolve("")
		must(t, err)
	}
	m.same(args, launches["本地"].Args)
	m.same(map[string]string{"Q_TOKEN": "hunter2$e"}, launches["本地"].Env)
	m.same([]string{"https://h/mcp?key=hunter2f", "Bearer hunter2g", "hunter2h", "https://h/mcp?key=hunter2%2Bi"},
		[]string{launches["web"].URL, launches["web"].Headers["Authorization"], launches["web"].OAuth.ClientSecret, launches["escaped"].URL})
}

func TestImportReplacesNoStoredSecret(t *testing.T) {
	m, store := newMachine(t), state.Dir(t.TempDir())
	must(t, secrets.Set(store, "Q_TOKEN", "mine"))
	must(t, secrets.Set(store, "SAME_TOKEN", "hunter2"))
	m.write("", m.config, `{"servers": {"old": {"command": "x", "args": ["${secret:AWAITED_TOKEN}"]}}}`)
	report, _ := m.importStoring(store, `{
		"old": {"command": "x", "env": {"KEPT_TOKEN": "hunter2"}},
		"bad": {"command": "x", "args": 1, "env": {"SKIPPED_TOKEN": "hunter2"}},
		"s": {"command": "x", "args": ["${secret:own}"],
			"env": {"Q_TOKEN": "hunter2", "SAME_TOKEN": "hunter2", "AWAITED_TOKEN": "hunter2", "BLANK_TOKEN": "<token>"}}}`)
	m.wantServers(`{"old": {"command": "x", "args": ["${secret:AWAITED_TOKEN}"]}, "s": {"transport": "stdio", "command": "x", "args": ["${secret:own}"], "env": {
		"Q_TOKEN": {"secret": "S_Q_TOKEN"}, "SAME_TOKEN": {"secret": "SAME_TOKEN"}, "AWAITED_TOKEN": {"secret": "S_AWAITED_TOKEN"}, "BLANK_TOKEN": {"secret": "BLANK_TOKEN"}}}}`)
	m.wantSaid(report, `your stored secret "own"`)
	names, _ := secrets.List(store)
	m.same([]string{"Q_TOKEN", "SAME_TOKEN", "S_AWAITED_TOKEN", "S_Q_TOKEN"}, names)
	mine, _ := secrets.Get(store, "Q_TOKEN")
	m.same("mine", mine)
}
