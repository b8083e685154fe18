package bridgeclient

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// Build compiles the executables queqiao-mcp, with these flags, and fixture into dir.
func Build(dir string, flags ...string) error {
	for _, target := range [][]string{
		slices.Concat(flags, []string{"queqiao-mcp"}),
		{"queqiao-mcp/testscripts/fixture/cmd/fixture"},
	} {
		args := append([]string{"build", "-buildvcs=false", "-o", dir + string(filepath.Separator)}, target...)
		if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("go %v: %w\n%s", args, err, output)
		}
	}
	return nil
}
