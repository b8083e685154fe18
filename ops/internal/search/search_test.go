package search

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

func tool(server, name, description string) Tool {
	definition, _ := json.Marshal(map[string]string{"name": name, "description": description})
	return Tool{Server: server, Name: name, Definition: definition}
}

var catalogue = []Tool{
	tool("browser", "take_screenshot", "Capture an image of the page."),
	tool("browser", "take_snapshot", "Describe the page as text. Prefer this to take_screenshot; a screenshot is larger."),
	tool("browser", "scroll_down", "Scroll the page."),
	tool("browser", "scroll_up", "Scroll the page."),
	tool("browser", "listConsoleMessages", "What the page's JavaScript printed."),
	tool("files", "read_file", "Read the contents of a file."),
	tool("files", "delete_file", "Delete a file."),
	tool("files", "list-directory", "List the entries of a directory."),
	tool("files", "search", "Find files by a pattern."),
	tool("git", "create_branch", "Create a branch."),
	tool("github", "create_issue", "Create an issue in a repository."),
	tool("github", "merge_pull_request", "Merge a pull request."),
	tool("gitlab", "create_issue", "Create an issue in a repository."),
	tool("gitlab", "Search", "Search everything: search code, search people."),
	tool("cloud", "keyvault_secret_get", "Fetch a secret."),
	tool("cloud", "upload", "Put objects at S3 URLs."),
	tool("cloud", "whoami", "The signed-in account."),
	tool("cloud", "+", "Sum."),
	tool("地图", "route", "规划两地之间的驾车路线，支持GPS坐标。"),
	tool("地图", "查询天气", "查询城市的天气预报。"),
	{Server: "shop", ServerDescription: "Warehouse inventory", Name: "op1", Definition: []byte(`{"title":"Café finder"}`)},
	{Server: "misc", Name: "op2", Definition: []byte(`{"annotations":{"title":"Horoscope"},"inputSchema":{
		"properties":{"latitude":{"description":"Degrees north"},"mode":{"$ref":"#/$defs/mode"},"default":{"const":"compost"}},
		"$defs":{"mode":{"anyOf":[{"enum":["bicycle",7]}]}}}}`)},
	{Server: "misc", Name: "broken", Definition: []byte(`{"description":7,"inputSchema":[true,{"properties":3`)},
	{Server: "misc", Name: "empty"},
}

func ids(tools []Tool, positions []int) []string {
	var found []string
	for _, i := range positions {
		found = append(found, tools[i].Server+"/"+tools[i].Name)
	}
	return found
}

func TestBestMatch(t *testing.T) {
	index := NewIndex(catalogue)
	for want, queries := range map[string][]string{
		"browser/take_screenshot": {
			"take_screenshot", " TAKE_SCREENSHOT\n", "takeScreenshot", "take-screenshot", "`take_screenshot`", "browser__take_screenshot",
			"screenshot", "screenshots", "screens", "take_scr", "screnshot", "screesnhot", "creenshot", "scrensht", "screen shot",
			"ｓｃｒｅｅｎｓｈｏｔ", "截图", "I would like you to capture a picture of this web page, please",
		},
		"browser/scroll_up":           {"scroll the page up", "up"},
		"browser/listConsoleMessages": {"console", "list_console_messages", "javascript", "JavaScript", "show console message"},
		"files/read_file":             {"reading files", "raed fiel", "帮我读取文件"},
		"files/delete_file":           {"remove a file", "deleted", "删除文件"},
		"files/list-directory":        {"directories", "show a folder", "direc"},
		"files/search":                {"search", "files/search", "FILES.SEARCH"},
		"gitlab/Search":               {"Search", "gitlab/search"},
		"github/create_issue":         {"github/create_issue", "github.create_issue", "open a new issue on GitHub"},
		"gitlab/create_issue":         {"GitLab/Create_Issue", "file an issue in gitlab"},
		"github/merge_pull_request":   {"pullrequest", "mergePull"},
		"cloud/keyvault_secret_get":   {"key vault", "KeyVault"},
		"cloud/upload":                {"s3", "URLs"},
		"cloud/whoami":                {"who am I"},
		"cloud/+":                     {"+", "cloud/+"},
		"地图/route":                    {"驾车路线", "怎么规划路线？", "ＧＰＳ坐标", "gps", "车"},
		"地图/查询天气":                     {"查询天气", "北京明天天气怎么样", "weather"},
		"shop/op1":                    {"inventory", "shop", "cafe", "CAFÉ"},
		"misc/op2":                    {"horoscope", "latitude", "degrees", "bicycle", "compost"},
		"misc/broken":                 {"broken"},
		"misc/empty":                  {"empty"},
	} {
		for _, query := range queries {
			if best, _ := index.bestAndTotal(query, 3); len(best) == 0 || ids(catalogue, best)[0] != want {
				t.Errorf("%q found %v, want %s first", query, ids(catalogue, best), want)
			}
		}
	}
}

// These descriptions have the traps of real ones: "open" as an adjective, "web" and "memory" in other senses.
var everyday = []Tool{
	tool("chrome", "close_page", "Closes a page. The last open page stays."),
	tool("chrome", "list_pages", "Lists the pages that are open in the browser."),
	tool("chrome", "new_page", "Open a tab and load a URL in it."),
	tool("chrome", "start_trace", "Trace a webpage, to measure its Web Vitals and speed up page loads."),
	tool("chrome", "take_heapsnapshot", "Capture the heap, to debug memory leaks."),
	tool("chrome", "take_screenshot", "Take a screenshot of the page."),
	tool("files", "create_directory", "Create a directory."),
	tool("files", "delete_file", "Delete a file."),
	tool("files", "move_file", "Move or rename a file."),
	tool("files", "read_file", "Read a file."),
	tool("files", "write_file", "Write a file, to save or store text."),
	tool("memory", "delete_observations", "Delete observations from the knowledge graph."),
	tool("memory", "add_observations", "Add observations to the knowledge graph."),
	tool("sqlite", "create_table", "Create a table in the database."),
	tool("sqlite", "query", "Run a query on the database."),
	tool("money", "get_exchange_rate", "The rate between two currencies."),
	tool("money", "get_stock_price", "The latest price of a stock."),
	tool("rail", "op1", "查询两个车站之间的火车余票。"),
	tool("rail", "op2", "查詢高鐵時刻表。"),
	tool("kitchen", "op3", "获取一道菜的菜谱，例如佛跳墙。"),
}

func TestEverydayQueries(t *testing.T) {
	index := NewIndex(everyday)
	for want, queries := range map[string][]string{
		"chrome/new_page":         {"open a web page in chrome", "open a web site", "開啟網頁", "打开网页", "open https://example.com/files/delete"},
		"chrome/take_screenshot":  {"截圖", "帮我截个图", "螢幕擷取"},
		"memory/add_observations": {"remember this", "memorize that", "記住這件事"},
		"files/create_directory":  {"新建文件夹", "建立資料夾"},
		"files/delete_file":       {"刪除檔案", "把这个文件删掉"},
		"files/move_file":         {"重命名文件", "重新命名檔案"},
		"files/read_file":         {"讀取檔案", "讀 README 檔", "read ~/stock/price.csv", `读一下D:\股票\股价.csv`},
		"files/write_file":        {"save this to /home/amy/memory/observations.txt", "把這些存下來"},
		"sqlite/query":            {"查询数据库", "查詢資料庫"},
		"money/get_exchange_rate": {"美元匯率是多少？", "100 dollars in yen", "一百美金可以換多少日幣"},
		"money/get_stock_price":   {"查一下台積電的股價"},
		"rail/op1":                {"train tickets", "還有火車票嗎"},
		"rail/op2":                {"train timetable", "高铁时刻表"},
		"kitchen/op3":             {"recipe", "食譜", "红烧肉的做法", "佛跳牆"},
	} {
		for _, query := range queries {
			if best, _ := index.bestAndTotal(query, 3); len(best) == 0 || ids(everyday, best)[0] != want {
				t.Errorf("%q found %v, want %s first", query, ids(everyday, best), want)
			}
		}
	}
}

func TestWordForAServerMeansAllItsTools(t *testing.T) {
	tools := append(slices.Clone(everyday), tool("chrome", "navigate_page", "Go to a URL."))
	if best, _ := NewIndex(tools).bestAndTotal("navigate browser", 1); ids(tools, best)[0] != "chrome/navigate_page" {
		t.Errorf("found %v", ids(tools, best))
	}
}

func TestNoMatch(t *testing.T) {
	index := NewIndex(catalogue)
	for _, query := range []string{
		"", " ", "?!", "\xff\x00", "zzzz", "xyzzy plugh", "qwertyuiop", "asdf", "xq7z9", "the of a",
		"up the flibbertigibbet", "鑫淼犇", "请帮我一下", "飞机场", "properties", strings.Repeat("x", 1<<20),
	} {
		if best, total := index.bestAndTotal(query, 5); len(best) > 0 || total > 0 {
			t.Errorf("%.20q found %v of %d", query, ids(catalogue, best), total)
		}
	}
	if _, total := NewIndex(nil).bestAndTotal("file", 5); total != 0 {
		t.Errorf("an empty index found %d", total)
	}
}

func TestAdjacentWordsWin(t *testing.T) {
	tools := []Tool{tool("s", "one", "zone of a clock time"), tool("s", "two", "clock of a time zone")}
	if best, _ := NewIndex(tools).bestAndTotal("time zone", 2); !slices.Equal(best, []int{1, 0}) {
		t.Errorf("found %v", best)
	}
}

func TestLimitAndTotal(t *testing.T) {
	index := NewIndex(catalogue)
	for _, c := range []struct {
		query string
		most  int
		want  []string
		total int
	}{
		{"issue", 5, []string{"github/create_issue", "gitlab/create_issue"}, 2},
		{"issue", 1, []string{"github/create_issue"}, 2},
		{"issue", 0, nil, 2},
	} {
		if best, total := index.bestAndTotal(c.query, c.most); !slices.Equal(ids(catalogue, best), c.want) || total != c.total {
			t.Errorf("%q, %d: found %v of %d, want %v of %d", c.query, c.most, ids(catalogue, best), total, c.want, c.total)
		}
	}
}

func TestSearchParts(t *testing.T) {
	tools := append(slices.Clone(catalogue), tool("misc", "scroll;issue", ""))
	index := NewIndex(tools)
	for _, c := range []struct {
		query           string
		limit, total    int
		best, unmatched string
	}{
		{"branch; secret；截圖;", 9, 4, "git/create_branch cloud/keyvault_secret_get browser/take_screenshot browser/take_snapshot", ""},
		{"screenshot; branch", 2, 3, "browser/take_screenshot git/create_branch", ""},
		{"branch; xyzzy ;branch", 9, 1, "git/create_branch", "xyzzy"},
		{"scroll;issue", 1, 5, "misc/scroll;issue", ""},
		{strings.Repeat("branch;", 2*maxParts) + "secret", 9, 2, "git/create_branch cloud/keyvault_secret_get", ""},
		{" ; ", 9, 0, "", ";"},
	} {
		got := index.Search(c.query, c.limit)
		if best := strings.Join(ids(tools, got.Best), " "); best != c.best || got.Total != c.total || strings.Join(got.Unmatched, " ") != c.unmatched {
			t.Errorf("%q found %s of %d, and nothing for %q", c.query, best, got.Total, got.Unmatched)
		}
	}
}

// The tools that share most words with the whole list would fill the first page.
func TestAListWithCommasFindsEachNeed(t *testing.T) {
	tools := []Tool{
		tool("disks", "snapshot", "Back up a volume"), tool("browser", "take_snapshot", "Give the page as text"), tool("browser", "hover", ""),
	}
	for i := range firstPage {
		tools = append(tools, tool("browser", fmt.Sprint("network_requests_", i), "List the network requests and console messages"))
	}
	index := NewIndex(tools)
	for query, within := range map[string]int{
		"browser network requests, console messages, take snapshot, hover":         4,
		"network requests,console messages,take snapshot and hover,":               4,
		"浏览器网络请求、控制台消息、快照和悬停":                                                      firstPage,
		"瀏覽器網路請求，控制台消息，快照，懸停":                                                      firstPage,
		"list the network requests and the console messages, take snapshot, hover": firstPage,
	} {
		found := ids(tools, index.Search(query, within).Best)
		if !slices.Contains(found, "browser/take_snapshot") || !slices.Contains(found, "browser/hover") || !slices.Contains(found, "browser/network_requests_0") {
			t.Errorf("%q found %v", query, found)
		}
	}
}

func TestOnlyAListReportsAPartThatFindsNothing(t *testing.T) {
	index := NewIndex(catalogue)
	for query, want := range map[string]string{
		"branch, xyzzy, secret": "xyzzy", "xyzzy, create a branch": "", "xyzzy, plugh, qwfp": "xyzzy, plugh, qwfp",
	} {
		if got := strings.Join(index.Search(query, 9).Unmatched, "|"); got != want {
			t.Errorf("%q found nothing for %q", query, got)
		}
	}
}

func TestPagesOfPartsDoNotOverlap(t *testing.T) {
	index := NewIndex(generate(200))
	for _, query := range []string{"read a file; delete the file; project", "read a file, delete the file, project", "read a file of the project for me, and delete it"} {
		all := index.Search(query, 200)
		if len(all.Best) != all.Total || all.Total < 100 {
			t.Fatalf("found %d of %d", len(all.Best), all.Total)
		}
		for limit := range 60 {
			if best := index.Search(query, limit).Best; !slices.Equal(best, all.Best[:limit]) {
				t.Errorf("the best %d are %v, want %v", limit, best, all.Best[:limit])
			}
		}
	}
}

func TestSuggestions(t *testing.T) {
	index := NewIndex([]Tool{
		tool("s", "read_file", ""), tool("s", "read_files", ""), tool("s", "zip_the_file", ""), tool("s", "op1", "天气"),
	})
	if got := index.Suggestions(9); !slices.Equal(got, []string{"file", "read", "zip", "weather"}) {
		t.Errorf("suggested %v", got)
	}
	if got := index.Suggestions(1); !slices.Equal(got, []string{"file"}) {
		t.Errorf("suggested %v", got)
	}
}

// Paging relies on this: every index, caller and limit sees the same order.
func TestOneOrder(t *testing.T) {
	const query = "serach the project fil"
	tools := generate(200)
	all, total := NewIndex(tools).bestAndTotal(query, len(tools))
	if len(all) != total || total < 100 {
		t.Fatalf("found %d of %d", len(all), total)
	}
	index := NewIndex(tools)
	var callers sync.WaitGroup
	for most := range 40 {
		callers.Go(func() {
			if best, _ := index.bestAndTotal(query, most); !slices.Equal(best, all[:most]) {
				t.Errorf("the best %d are %v, want %v", most, best, all[:most])
			}
		})
	}
	callers.Wait()
}

func TestHugeTextsAreReadInPart(t *testing.T) {
	filler := strings.Repeat("filler ", 100_000)
	longName := strings.Repeat("n", 500)
	deep := strings.Repeat(`{"items":`, 100_000) + `{"description":"omega"}` + strings.Repeat("}", 100_000)
	index := NewIndex([]Tool{
		tool("s", "wordy", "alpha "+filler+"omega"),
		tool("own", longName, ""),
		{Server: "s", Name: "deep", Definition: fmt.Appendf(nil, `{"inputSchema":%s}`, deep)},
	})
	for query, want := range map[string][]int{
		"alpha": {0}, "omega": nil, longName: {1}, "own/" + longName: {1},
		"deep " + strings.Repeat("? ", 100_000) + "alpha": {2},
	} {
		if best, _ := index.bestAndTotal(query, 5); !slices.Equal(best, want) {
			t.Errorf("%.20q found %v, want %v", query, best, want)
		}
	}
}

func FuzzExactNameIsFirst(f *testing.F) {
	f.Add("get_thing", `{"description":"Read a file"}`)
	f.Add("读 File", `{"inputSchema":{"properties":{"a":{"enum":[`)
	f.Add(" padded ", "")
	f.Add("! ", "")
	f.Add("\u0301e", "")
	f.Fuzz(func(t *testing.T, name, definition string) {
		if strings.TrimSpace(name) == "" || len(name) > maxQueryBytes/2 {
			return
		}
		tools := append(slices.Clone(catalogue[:8]), Tool{Server: "fuzz", Name: name, Definition: []byte(definition)})
		index := NewIndex(tools)
		index.bestAndTotal(definition, 1)
		for _, query := range []string{name, "fuzz/" + name} {
			best, _ := index.bestAndTotal(query, 1)
			if len(best) == 0 || tools[best[0]].Name != name && !strings.HasSuffix(strings.TrimSpace(name), tools[best[0]].Name) {
				t.Errorf("%q found %v", query, ids(tools, best))
			}
		}
	})
}

func (x *Index) bestAndTotal(query string, limit int) (best []int, total int) {
	result := x.Search(query, limit)
	return result.Best, result.Total
}
