package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOptionalReference(t *testing.T) {
	folder, _ := surroundings(t)
	launch, err := serverIn(t, folder, `"url": "http://h", "headers": {
		"Set": {"env": "Q_KEY", "optional": true, "prefix": "Bearer "},
		"Authorization": {"env": "Q_UNSET", "optional": true, "prefix": "Bearer "},
		"Empty": {"env": "Q_EMPTY", "optional": true}}`).Resolve("")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{"Set": "Bearer " + planted}, launch.Headers); diff != "" {
		t.Error(diff)
	}
	for _, members := range []string{`"args": [{"env": "A", "optional": true}]`, `"env": {"A": {"file": "a", "optional": true}}`} {
		wantMistake(t, serverIn(t, folder, `"command": "x", `+members).Err, `this key goes with {"env": "NAME"}`)
	}
}
