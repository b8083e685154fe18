package catalog

import (
	"os"
	"testing"
	"time"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/state"
)

func TestACatalogueOfTheFirstReleaseIsStillFound(t *testing.T) {
	const releasedKey = "a04fb60726077c75348ede39a3b63730" // what version 0.1.0 computes for this launch and salt
	dir := state.Dir(t.TempDir())
	for path, text := range map[string]string{
		dir.Path("catalog-salt.json"):         `{"version":1,"salt":"SALT"}`,
		dir.Path(folder, releasedKey+".json"): `{"version":1,"key":"` + releasedKey + `","listedAt":"` + time.Now().Format(time.RFC3339) + `"}`,
	} {
		if err := state.WriteFile(path, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	store, owner := NewStore(dir), OwnerOf("config.json", "files")
	launch := config.Launch{Transport: config.Stdio, Command: "npx", Args: []string{"files"}, Dir: "/config", Env: map[string]string{}}
	stored := store.Load(owner, store.Key(&launch, ""), new(state.FileCache[*Catalog]))
	if stored == nil {
		t.Fatalf("nothing is found under %s", store.Key(&launch, ""))
	}

	if err := store.Save(owner, stored, func(text string) string { return text }); err != nil {
		t.Fatal(err)
	}
	files, _ := os.ReadDir(dir.Path(folder))
	if again := store.Load(owner, releasedKey, new(state.FileCache[*Catalog])); again == nil || len(files) != 1 {
		t.Errorf("after saving, got %v from the files %v", again, files)
	}

	asking, rooted := launch, launch
	asking.Elicitation, rooted.Roots = true, []string{"/notes"}
	if store.Key(&asking, "") == releasedKey || store.Key(&rooted, "") == releasedKey {
		t.Error("what we advertise is not part of the key")
	}
}
