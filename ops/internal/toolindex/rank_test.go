package toolindex

import (
	"fmt"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/search"
)

func server(name string, tools ...string) (all []search.Tool) {
	for _, tool := range tools {
		all = append(all, search.Tool{Server: name, Name: tool})
	}
	return all
}

func setOf(servers ...[]search.Tool) *Set {
	return newSet(nil, func() [][]search.Tool { return servers })
}

func TestOthersHaveTheRestOfTheBestServers(t *testing.T) {
	set := setOf(server("web", "close_tab", "list_pages", "take_screenshot"), server("disk", "read_file"), server("mail", "send", "take_note"))
	found := set.Rank("take screenshot", 10, nil)
	if got := fmt.Sprint(found.Others(0, 1)); got != "map[mail:take_note, … web:close_tab, list_pages]" {
		t.Error(got)
	}
}

func TestOthersStayWithinTheirBytes(t *testing.T) {
	for _, padding := range []string{"", `"\\`, "月報", strings.Repeat("long", 300)} {
		var many []string
		for i := range 500 {
			many = append(many, fmt.Sprint("tool_", padding, i))
		}
		set := setOf(server("large", append(many, "fox", "red_fox_den")...), server("small", "fox", "hen"))
		others := set.Rank("fox", 2, nil).Others(0, 2)
		encoded, _ := jsonenc.Marshal(map[string]any{"others": others})
		if len(encoded) > maxOthersBytes+len("{}") || others["small"] != "hen" || !strings.HasPrefix(others["large"], "red_fox_den, ") || !strings.HasSuffix(others["large"], ", …") {
			t.Errorf("%d bytes: %s", len(encoded), encoded)
		}
	}
}

func TestScriptsAreFoundOnlyByTheirCaller(t *testing.T) {
	set := setOf(server("disk", "read_file"))
	for _, name := range []string{"payroll", "invoices"} {
		if found := set.Rank("payroll invoices", 10, server("saved", name)); found.Total != 1 || found.Best[0].Name != name {
			t.Errorf("%s found %v", name, found.Best)
		}
	}
}

// BenchmarkWorkspacesWithScripts searches 3,000 tools as 30 Workspaces in turn, each with a script of its own.
func BenchmarkWorkspacesWithScripts(b *testing.B) {
	var names []string
	for i := range 3000 {
		names = append(names, fmt.Sprint("read_item_", i))
	}
	set := setOf(server("large", names...))
	for i := 0; b.Loop(); i++ {
		set.Rank("read report", 10, server("saved", fmt.Sprint("report ", i%30))).Others(0, 5)
	}
}
