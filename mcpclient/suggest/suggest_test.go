package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"take_screenshot", "take_snapshot", "get-sum", "echo"}
	for wrong, want := range map[string]string{
		"takeScreenshot": "take_screenshot",
		"screenshot":     "take_screenshot",
		"get_sum":        "get-sum",
		"ehco":           "echo",
		"take":           "take_snapshot take_screenshot",
		"delete":         "",
		"":               "",
	} {
		if got := strings.Join(Nearest(wrong, names), " "); got != want {
			t.Errorf("%q: got %q, want %q", wrong, got, want)
		}
	}
}
