package approval

import (
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
)

// Parsing would refuse these arguments for their repeated key, and with another code.
func TestAPlanIsMeasuredBeforeItIsParsed(t *testing.T) {
	for size, want := range map[int]fault.Code{1: fault.InvalidRequest, 34 << 20: fault.TooLarge} {
		arguments := `{"a": 1, "a": "` + strings.Repeat("x", size) + `"}`
		if _, err := new(Board).NewApprover(&jobs.Job{}).Hold(t.Context(), Call{Arguments: []byte(arguments)}); !fault.Is(err, want) {
			t.Errorf("%d bytes gave %v", size, err)
		}
	}
}
