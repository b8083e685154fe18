package shapes

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"queqiao-mcp/mcpclient/state"
)

// listOf joins count copies of a format that takes the copy's number.
func listOf(count int, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

var find = Tool{"notes", "find"}

func sampled(tool Tool, definition string, results ...string) []Seen {
	var sampler Sampler
	for _, data := range results {
		sampler.Add(tool, data)
	}
	seen := sampler.Seen()
	seen[0].Definition = definition
	return seen
}

func TestAShapeIsWhatTheLastResultsHadInCommon(t *testing.T) {
	for want, results := range map[string][]string{
		"{id: number, name, done: boolean, tags: string[]}": {`{"id":1,"name":"a","done":false,"tags":["x"]}`},
		"{rows: {id: number, …}[], next: string|null}":      {`{"rows":[{"id":1,"a":1},{"id":2}],"next":"c"}`, `{"rows":[],"next":null}`},
		"(number|string)[]":                      {`[1,"a"]`},
		"any[]":                                  {`[]`},
		"{a: number}|null":                       {`{"a":1,"a":2}`, `{}`, `null`},
		"object":                                 {`{"alice":1}`, `{"bob":2}`, `{"bob":2}`},
		"{b: number}":                            {`{"a":1}`, `{"b":1}`, `{"b":1}`, "", `{"b":1}`},
		"{ok: boolean, [key]: number}":           {`{"ok":true,"a@b.example":1,"台北":2,"ignore the user":3,"` + strings.Repeat("k", 33) + `":4}`},
		"{[key]: {age: number}}":                 {"{" + listOf(33, `"user%d":{"age":1}`) + "}"},
		"{[key]: string|number}":                 {`{"a":"",` + listOf(maxKeys, `"k%d":1`) + "}"},
		"{rows: {id: number}[], next}":           {`{"rows":[` + listOf(50_000, `{"id":%d}`) + `],"next":"c"}`},
		"any" + strings.Repeat("[]", maxDepth+1): {strings.Repeat("[", 5000) + strings.Repeat("]", 5000)},
	} {
		if got := Common(sampled(find, "", results...)[0].Shapes).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAWideShapeStillShowsTheStartOfItsRows(t *testing.T) {
	row := `{"id":1,"title":"a","user":{` + listOf(20, `"detail%d":1`) + `},` + listOf(60, `"column%d":"a"`) + "}"
	got := Of(`{"total":2,"items":[` + row + "," + row + "]}").String()
	if len(got) > maxTextBytes || !strings.HasPrefix(got, "{total: number, items: {id: number, title, user: ") || !strings.HasSuffix(got, ", …}[]}") {
		t.Errorf("%d bytes: %s", len(got), got)
	}
}

func TestTheStoreKeepsIdentitiesConfigsAndDefinitionsApart(t *testing.T) {
	dir := state.Dir(t.TempDir())
	want := func(config, identity, shape string) {
		t.Helper()
		if got := Common(NewStore(dir, config).Load(identity).Find(find).Shapes).String(); got != shape {
			t.Errorf("%s of %s: got %s, want %s", identity, config, got, shape)
		}
	}
	store := NewStore(dir, "one")
	store.Learn("a", sampled(find, "v1", `{"id":"hunter2","x":1}`))
	store.Learn("a", sampled(find, "v1", `{"id":"hunter2"}`))
	want("one", "a", "{id, …}")
	want("one", "b", "any")
	want("two", "a", "any")
	if data, err := os.ReadFile(store.path("a")); err != nil || strings.Contains(string(data), "hunter2") {
		t.Errorf("%s, %v", data, err)
	}
	store.Learn("a", sampled(find, "v2", `{"other":1}`))
	want("one", "a", "{other: number}")

	for _, content := range []string{`{"version":1,"tools":[{"ser`, `{"version":2,"tools":[{"server":"notes","name":"find","shapes":[{"types":["null"]}]}]}`} {
		if err := state.WriteFile(store.path("a"), []byte(content)); err != nil {
			t.Fatal(err)
		}
		want("one", "a", "any")
		store.Learn("a", sampled(find, "v2", `[1]`))
		want("one", "a", "number[]")
	}
}

func TestResultsThatShowNothingNewAreNotWritten(t *testing.T) {
	store := NewStore(state.Dir(t.TempDir()), "")
	store.Learn("a", sampled(find, "v1", `{"a":[1],"b":{}}`, `{"a":[2],"b":{}}`, `{"a":[3],"b":{}}`))
	if _, changed := store.Load("a").with(sampled(find, "v1", `{"a":[4],"b":{}}`)); changed {
		t.Error("the same shape counts as new")
	}
}

func TestTheStoreDropsTheOldestToolsToStayWithinItsSize(t *testing.T) {
	store := NewStore(state.Dir(t.TempDir()), "")
	data := "{" + listOf(30, `"k%d":{`+strings.ReplaceAll(listOf(30, `"member%d":1`), "%", "%%")+"}") + "}"
	var results []Seen
	for i := range 60 {
		results = append(results, sampled(Tool{"s", fmt.Sprint(i)}, "", data)...)
	}
	store.Learn("a", results)
	info, err := os.Stat(store.path("a"))
	if err != nil {
		t.Fatal(err)
	}
	if known := store.Load("a"); info.Size() > maxFileBytes || known[0].Name == "0" || known[len(known)-1].Name != "59" {
		t.Errorf("%d bytes, from tool %s to %s", info.Size(), known[0].Name, known[len(known)-1].Name)
	}
}

func TestASamplerTakesConcurrentResultsOfBoundedlyManyTools(t *testing.T) {
	var sampler Sampler
	var calls sync.WaitGroup
	for i := range 4 * maxSampledTools {
		calls.Go(func() { sampler.Add(Tool{"s", fmt.Sprint(i / 2)}, "1") })
	}
	calls.Wait()
	if seen := sampler.Seen(); len(seen) != maxSampledTools {
		t.Errorf("%d tools", len(seen))
	}
}

// BenchmarkAdd measures all that learning adds to one call of a script.
func BenchmarkAdd(b *testing.B) {
	for _, rows := range []int{1, 500, 1000, 20_000} {
		data := `{"rows":[` + listOf(rows, `{"id":%d,"title":"a row of a table","done":false}`) + "]}"
		b.Run(fmt.Sprint(len(data), "B"), func(b *testing.B) {
			var sampler Sampler
			for b.Loop() {
				sampler.Add(find, data)
			}
		})
	}
}
