package clip

import "testing"

func TestText(t *testing.T) {
	for maxBytes, want := range []string{"…", "a…", "a…", "a…", "a北…", "a北b"} {
		if got := Text("a北b", maxBytes); got != want {
			t.Errorf("within %d bytes: got %q, want %q", maxBytes, got, want)
		}
	}
}
