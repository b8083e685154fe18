package toolindex

import (
	"fmt"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/ops/internal/search"
)

// sourcesNamed makes a new list each time, as each Workspace's own instance of a server has.
func sourcesNamed(name string) []toolSource {
	return []toolSource{{tools: []catalog.Item{{Definition: []byte(name)}}}}
}

func oneTool() [][]search.Tool { return [][]search.Tool{{{Server: "s", Name: "echo"}}} }

func TestSingleServersDoNotDisplaceTheIndexOfAll(t *testing.T) {
	var cache Cache
	all := cache.get(sourcesNamed("all"), true, oneTool)
	first := cache.get(sourcesNamed("first"), false, oneTool)
	for i := range 3 * maxToolSets {
		cache.get(sourcesNamed(fmt.Sprint(i)), false, oneTool)
	}
	if cache.get(sourcesNamed("all"), true, oneTool) != all {
		t.Error("the set of all servers was dropped")
	}
	if cache.get(sourcesNamed("first"), false, oneTool) == first || len(cache.recent) != maxToolSets+1 {
		t.Errorf("%d sets are kept, or the oldest is among them", len(cache.recent))
	}
}

func TestWorkspacesThatTakeTurnsKeepTheirIndexes(t *testing.T) {
	for different, padding := range map[int]int{1: maxToolSetBytes / 4, 20: 1000} {
		var cache Cache
		sets := map[*Set]bool{}
		for workspace := range 40 {
			sets[cache.get(sourcesNamed(fmt.Sprint(workspace%different, strings.Repeat(" ", padding))), true, oneTool)] = true
		}
		if len(sets) != different {
			t.Errorf("%d sets were made for %d lists of tools", len(sets), different)
		}
	}
}

func TestLargeSetsAreKeptInTheLeastNumber(t *testing.T) {
	var cache Cache
	for i := range 2 * minToolSets {
		cache.get(sourcesNamed(fmt.Sprint(i, strings.Repeat(" ", maxToolSetBytes/4))), true, oneTool)
	}
	if len(cache.recent) != minToolSets {
		t.Errorf("%d sets are kept", len(cache.recent))
	}
}

func TestBuildingAnIndexHoldsUpNoOtherSearch(t *testing.T) {
	var cache Cache
	building, release, built := make(chan struct{}), make(chan struct{}), make(chan *search.Index)
	go func() {
		built <- cache.get(sourcesNamed("slow"), true, func() [][]search.Tool {
			close(building)
			<-release
			return oneTool()
		}).index()
	}()
	<-building
	if total := cache.get(sourcesNamed("other"), true, oneTool).index().Search("echo", 1).Total; total != 1 {
		t.Errorf("the other search found %d tools", total)
	}
	same := cache.get(sourcesNamed("slow"), true, oneTool)
	close(release)
	if <-built != same.index() {
		t.Error("one set was indexed twice")
	}
}
