package elicit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestTwoRedactedChoicesStayApart(t *testing.T) {
	redact := strings.NewReplacer("first-secret", "[redacted]", "other-secret", "[redacted]").Replace
	e, err := Parse(gjson.Parse(`{"requestedSchema":{"properties":{"key":{"enum":["first-secret","other-secret"]}}}}`), redact)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{`{"key":"first-secret"}`, `{"key":"other-secret"}`} {
		shown := gjson.GetBytes(e.Schema, fmt.Sprint("properties.key.enum.", i))
		if got := e.Unredact(Reply{Content: []byte(`{"key":` + shown.Raw + `}`)}); string(got.Content) != want || shown.Str[0] != '[' {
			t.Errorf("%s was shown, and the server got %s", shown.Raw, got.Content)
		}
	}
}
