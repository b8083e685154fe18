package oauth

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
)

func TestTokensAreForThisUserAlone(t *testing.T) {
	f := newFixture(t)
	f.login()
	must(t, f.call())
	data, err := os.ReadFile(f.path())
	must(t, err)
	var file struct {
		Version int
		Login   *record
		DPAPI   []byte
	}
	must(t, json.Unmarshal(data, &file))
	equal(t, file.Version, 1)
	equal(t, file.Login, nil)
	equal(t, len(file.DPAPI) > 0, true)
	for _, token := range []string{f.stored().AccessToken, f.stored().RefreshToken} {
		equal(t, bytes.Contains(data, []byte(token)) || bytes.Contains(file.DPAPI, []byte(token)), false)
	}
}
