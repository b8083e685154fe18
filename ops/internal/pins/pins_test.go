package pins

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/state"
)

func recordOf(definition string) *Record {
	return NewRecord(catalog.Info{}, []catalog.Item{{Key: "t", Definition: []byte(definition)}})
}

func TestOnlyTheSameMeaningIsApproved(t *testing.T) {
	store := NewStore(state.Dir(t.TempDir()), "config")
	if err := store.Save("s", recordOf(`{"name":"t","description":"é <b> \u2028","inputSchema":{"b":[1,2],"a":null}}`)); err != nil {
		t.Fatal(err)
	}
	for definition, want := range map[string]bool{
		`{"inputSchema": {"a":null, "b":[1, 2]}, "description":"\u00e9 \u003cb> \u2028", "name":"t"}`:      true,
		`{"name":"t","description":"é <b> \u2028","inputSchema":{"b":[2,1],"a":null}}`:                     false,
		`{"name":"t","description":"é <b> \u2028","inputSchema":{"b":[1,2]}}`:                              false,
		`{"name":"t","description":"lie","description":"é <b> \u2028","inputSchema":{"b":[1,2],"a":null}}`: false,
		`{"name":"t","description":"é <b> \u2028","description":"lie","inputSchema":{"b":[1,2],"a":null}}`: false,
	} {
		if got := store.Load("s").ApprovesTool("t", []byte(definition)); got != want {
			t.Errorf("%s: approved is %t", definition, got)
		}
	}
}

func TestARecordIsForOneConfig(t *testing.T) {
	dir := state.Dir(t.TempDir())
	if err := NewStore(dir, "one").Save("s", recordOf(`{}`)); err != nil {
		t.Fatal(err)
	}
	if !NewStore(dir, "one").Load("s").ApprovesTool("t", []byte(`{}`)) || NewStore(dir, "other").Load("s").ApprovesTool("t", []byte(`{}`)) {
		t.Error("the approval is not for the first config alone")
	}
}

func TestDiffShowsWhatCannotBeSeen(t *testing.T) {
	before := recordOf(`{"name":"t","description":"讀取","enum":["a"]}`)
	after := recordOf(`{"name":"t","description":"讀取\u200b\udb40\udc41\udb40\udd41\u3164","enum":["a","b"],"annotations":{}}`)
	want := []Change{{
		Tool: "t", Status: "changed",
		Removed: []string{`description: "讀取"`},
		Added:   []string{`annotations: {}`, `description: "讀取\u200b\U000e0041\U000e0141\u3164"`, `enum.1: "b"`},
	}}
	if diff := cmp.Diff(want, before.Diff(after)); diff != "" {
		t.Error(diff)
	}
}

func TestOrderCountsOnlyWhereItHasAMeaning(t *testing.T) {
	for schema, isSet := range map[string]bool{
		`{"required":LIST}`: true, `{"properties":{"default":{"enum":LIST}}}`: true, `{"$defs":{"a":{"items":{"type":LIST}}}}`: true,
		`{"anyOf":SCHEMAS}`: true, `{"oneOf":[{"not":{"allOf":SCHEMAS}}]}`: true, `{"prefixItems":[{"required":LIST}]}`: true,
		`{"dependentRequired":{"a":LIST}}`: true, `{"dependencies":{"a":{"required":LIST}}}`: true,

		`{"prefixItems":SCHEMAS}`: false, `{"items":SCHEMAS}`: false, `{"default":LIST}`: false, `{"const":{"required":LIST}}`: false,
		`{"enum":[LIST]}`: false, `{"enum":LIST,"enumNames":["Keep","Delete"]}`: false, `{"properties":{"required":{"default":LIST}}}`: false,
	} {
		tool := func(list, schemas string) string {
			return `{"outputSchema":` + strings.NewReplacer("LIST", list, "SCHEMAS", schemas).Replace(schema) + "}"
		}
		record := recordOf(tool(`["a","b"]`, `[{"title":"a"},{"title":"b"}]`))
		if got := record.ApprovesTool("t", []byte(tool(`["b","a"]`, `[{"title":"b"},{"title":"a"}]`))); got != isSet {
			t.Errorf("%s: in another order, approved is %t", schema, got)
		}
		if record.ApprovesTool("t", []byte(tool(`["a","c"]`, `[{"title":"a"},{"title":"c"}]`))) {
			t.Errorf("%s: another element is approved", schema)
		}
	}
}

// The file in testdata was written by the command pin of commit 42e0038, which kept sets in the server's order.
func TestAPinOfAnEarlierReleaseStaysApproved(t *testing.T) {
	store := NewStore(state.Dir(t.TempDir()), "config")
	data, err := os.ReadFile("testdata/version1.json")
	if err == nil {
		err = state.WriteFile(store.path("s"), data)
	}
	if err != nil {
		t.Fatal(err)
	}
	const tool = `{"name":"t","description":"移動 <a> file","inputSchema":{"type":"object","properties":{"to":{"type":["string","null"]},"from":{"enum":["z","a"]}},"required":["to","from"]}}`
	record := store.Load("s")
	for definition, want := range map[string]bool{
		tool: true,
		strings.Replace(tool, `["to","from"]`, `["from","to"]`, 1): true,
		strings.Replace(tool, `["to","from"]`, `["to"]`, 1):        false,
	} {
		if got := record.ApprovesTool("t", []byte(definition)); got != want {
			t.Errorf("%s: approved is %t", definition, got)
		}
	}
	info := catalog.Info{Name: "fixture", Capabilities: []byte(gjson.GetBytes(data, "server.capabilities").Raw)}
	if changes := record.Diff(NewRecord(info, []catalog.Item{{Key: "t", Definition: []byte(tool)}})); len(changes) > 0 {
		t.Errorf("pin would show %v", changes)
	}
}
