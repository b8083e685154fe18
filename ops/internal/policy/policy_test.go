package policy

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/ops/internal/caller"
)

var (
	model = caller.Caller{Kind: caller.Workspace, WorkspaceID: "main"}
	owner = caller.Caller{Kind: caller.Owner}
)

// entryWith returns an entry with more members, each of which ends in a comma.
func entryWith(t *testing.T, members string) *config.Server {
	t.Helper()
	parsed, err := config.Parse("config.json", `{"servers": {"s": {`+members+`"command": "s"}}}`)
	if err != nil || parsed.Servers[0].Err != nil {
		t.Fatal(members, err)
	}
	return parsed.Servers[0]
}

func kindOf(effect Effect) string {
	switch {
	case effect.Delete != "":
		return "delete"
	case effect.IsWrite:
		return "write"
	}
	return "read"
}

func TestEffects(t *testing.T) {
	entry := entryWith(t, `"readOnlyTools": ["vouched_*"],`)
	for _, c := range []struct{ want, names, annotations, arguments string }{
		{want: "read", names: "get_page listTables read-file search describe.table list_deleted_items vouched_delete"},
		{want: "read", names: "get_page", annotations: `"title": "Get"`},
		{want: "read", names: "browser_snapshot delete_preview", annotations: `"readOnlyHint": true`},
		{want: "read", names: "search_code", arguments: `{"query": "DELETE FROM users"}`},
		{want: "write", names: "getaway get_or_create readAndClear click format drop browser_drop truncate_text undelete 查詢"},
		{want: "read", names: "get_delete_markers get_update read_write_stats list_sets search_updates"},
		{want: "write", names: "search_replace list_create listItemUpdate"},
		{want: "delete", names: "list_delete list_remove_item search_index_delete"},
		{want: "delete", names: "label_write", arguments: `{"method": "delete"}`},
		{want: "write", names: "brave_web_search", arguments: `{"query": "truncate string"}`},
		{want: "delete", names: "query run_search_sql", arguments: `{"query": "truncate string"}`},
		{want: "write", names: "get_page", annotations: `"readOnlyHint": false`},
		{want: "write", names: "excel_read_sheet", annotations: `"readOnlyHint": true, "destructiveHint": true`},
		{want: "write", names: "browser_click", annotations: `"destructiveHint": true`},
		{want: "write", names: "remove_background", annotations: `"destructiveHint": false`},
		{want: "delete", names: "delete_file removeItem S3DeleteObject DESTROY fs.rm purge-cache wipe erase_all drop_table truncateTables drop-search-index get_and_delete 刪除檔案 删除 清空表"},
		{want: "delete", names: "manage", arguments: `{"action": "Delete"}`, annotations: `"destructiveHint": false`},
		{want: "delete", names: "manage", arguments: `{"edit_mode": "delete_row"}`},
		{want: "delete", names: "manage", arguments: `{"steps": [{"operation": "add"}, {"operation": "移除"}]}`},
		{want: "delete", names: "execute", arguments: `{"statements": ["select 1", "drop table t"]}`},
		{want: "delete", names: "execute", arguments: `{"params": {"sql_text": "delete from t"}}`},
		{want: "write", names: "act", arguments: `{"action": "click the delete button", "mode": "drop", "text": "delete", "content": "DELETE FROM t"}`},
	} {
		for name := range strings.FieldsSeq(c.names) {
			if got := kindOf(EffectOf(entry, name, []byte(`{"annotations": {`+c.annotations+`}}`), []byte(c.arguments))); got != c.want {
				t.Errorf("%s {%s} %s is a %s, not a %s", name, c.annotations, c.arguments, got, c.want)
			}
		}
	}
}

func TestSQLThatLosesRows(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {
			"DELETE FROM t", "delete\nfrom\t\"my table\" where id = 1;", "delete from orders o", "DELETE FROM 訂單 WHERE 1", "DELETE FROM [dbo].[t]", "delete from `a`.`b` limit 1",
			"DELETE t FROM t JOIN u ON 1", "DELETE TOP (5) FROM t", "DELETE t WHERE 1", "DELETE/**/FROM/**/t", "-- it's old\nDELETE FROM t", "# old\nDELETE FROM t", "/*!50000 DELETE FROM t */",
			"UPDATE t SET a=1", `update "t" as x set "a" = 'b'`, "UPDATE t SET (a, b) = (1, 2)", "WITH old AS (SELECT 1) DELETE FROM t", "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
			"SELECT 1; DROP TABLE IF EXISTS t", "BEGIN; delete from t; COMMIT", "BEGIN TRAN DELETE FROM t COMMIT", "DO $$ BEGIN DELETE FROM t; END $$", "EXPLAIN ANALYZE DELETE FROM t",
			`SELECT 'C:\'; DELETE FROM t`, `SELECT 'it\'s'; DELETE FROM t -- '`, "DROP DATABASE shop", "drop table a, b cascade", "TRUNCATE t", "TRUNCATE TABLE t RESTART IDENTITY", "ALTER TABLE t DROP COLUMN a",
			"INSERT OR REPLACE INTO t VALUES (1)", "CREATE OR REPLACE TABLE t AS SELECT 1", "INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 2",
			"MERGE INTO t USING u ON 1 WHEN MATCHED THEN DELETE", "MATCH (n) DETACH DELETE n", "\uFEFFDELETE FROM t",
			"DELETE orders", "MATCH (a)-[r]->(b) DELETE r", "USE shop;\nGO\nDELETE FROM t", "DO $$ BEGIN PERFORM 1; FOR i IN 1..2 LOOP DELETE FROM t; END LOOP; END $$",
		},
		false: {
			"SELECT * FROM t", "SELECT deleted, updated FROM t", "SELECT * FROM log WHERE text = 'DELETE FROM t'", "SELECT 1 -- DELETE FROM t", "SELECT 1 /* ; DROP TABLE t */",
			"INSERT INTO notes VALUES ('a; delete from t', 'it''s')", "SELECT replace(a, 'x', 'y'), truncate(b, 2) FROM t FOR UPDATE", `SELECT "delete" FROM t`,
			"CREATE TABLE t (a INT REFERENCES u ON DELETE CASCADE ON UPDATE SET NULL, b INT CHECK (b = 1))", "CREATE OR REPLACE VIEW v AS SELECT 1", "ALTER TABLE t ADD COLUMN a INT",
			"ALTER TABLE t ALTER a DROP NOT NULL", "ALTER TABLE t ADD a TIMESTAMP ON UPDATE CURRENT_TIMESTAMP", "EXPLAIN QUERY PLAN DELETE FROM t", "GRANT DELETE ON t TO u",
			"how to delete from a list", "delete photos from phone", "delete from google photos but keep them", "drop table tennis lessons near me", "update my set of keys", "truncate a string in python", "",
		},
	} {
		for _, text := range texts {
			if losesRows(text) != want {
				t.Errorf("%q gave %t", text, !want)
			}
		}
	}
}

func catalogOf(definitions ...string) *catalog.Catalog {
	listed := &catalog.Catalog{}
	for _, definition := range definitions {
		listed.Items = append(listed.Items, catalog.Item{Key: gjson.Get(definition, "name").Str, Definition: json.RawMessage(definition)})
	}
	return listed
}

var tools = catalogOf(
	`{"name": "look", "annotations": {"readOnlyHint": true}}`, `{"name": "get_it"}`, `{"name": "write"}`, `{"name": "delete"}`,
	`{"name": "button", "annotations": {"readOnlyHint": true}, "_meta": {"ui": {"visibility": ["app"]}}}`,
)

func TestWhatIsVisible(t *testing.T) {
	for _, c := range []struct {
		members string
		who     caller.Caller
		want    string
	}{
		{``, owner, "look get_it write delete button"},
		{``, model, "look get_it write delete"},
		{`"excludeTools": ["DELETE", "get_*"],`, model, "look write"},
		{`"includeTools": ["look", "write"], "excludeTools": ["write"],`, owner, "look"},
		{`"readOnly": ["main"],`, model, "look"},
		{`"readOnly": ["main"], "readOnlyTools": ["get_*"],`, model, "look get_it"},
		{`"readOnly": ["main"],`, owner, "look get_it write delete button"},
		{`"readOnly": true,`, owner, "look button"},
	} {
		if got := strings.Join(Names(For(entryWith(t, c.members), c.who, nil).Tools(tools)), " "); got != c.want {
			t.Errorf("with %s the %s sees %q", c.members, c.who.Kind, got)
		}
	}
}

func TestWhatIsHeld(t *testing.T) {
	for _, c := range []struct {
		members, arguments string
		who                caller.Caller
		tools              *catalog.Catalog
		want               string
	}{
		{``, `{}`, model, tools, "delete"},
		{``, `{}`, model, nil, "delete"},
		{`"confirm": true,`, `{}`, owner, tools, ""},
		{`"confirm": "deletes",`, `{}`, caller.Caller{Kind: caller.Owner, WorkspaceID: "main"}, tools, "delete"},
		{`"confirm": false,`, `{"text": "\ufffd"}`, model, tools, ""},
		{`"confirm": true,`, `{}`, model, tools, "get_it write delete"},
		{`"confirm": ["LOOK"],`, `{}`, model, tools, "look delete"},
		{`"confirm": ["wirte"],`, `{}`, model, tools, "write delete"},
		{`"confirm": ["wirte*"],`, `{}`, model, tools, "delete"},
		{`"confirm": ["write"],`, `{}`, model, nil, "look get_it write delete"},
		{``, `{"text": "a\uFFFD"}`, model, tools, "write delete"},
		{``, "{\"text\": \"\uFFFD\"}", model, tools, "write delete"},
		{``, `{"code": "s.replace('\\ufffd', '')"}`, model, tools, "delete"},
	} {
		rules := For(entryWith(t, c.members), c.who, nil)
		var held []string
		for _, tool := range tools.Items[:4] {
			if rules.HoldReason(c.tools, tool.Key, []byte(c.arguments), EffectOf(rules.Entry, tool.Key, tool.Definition, []byte(c.arguments))) != "" {
				held = append(held, tool.Key)
			}
		}
		if got := strings.Join(held, " "); got != c.want {
			t.Errorf("%s %s held %q", c.members, c.arguments, got)
		}
	}
}
