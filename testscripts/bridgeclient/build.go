package bridgeclient

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Build puts the executables queqiao-mcp, compiled with these flags, and fixture into dir. If QUEQIAO_MCP_TEST_BIN names
// a folder, they are copied from there instead, so that one build serves several runs, and a system without Go too.
func Build(dir string, flags ...string) error {
	if built := os.Getenv("QUEQIAO_MCP_TEST_BIN"); built != "" {
		if err := os.CopyFS(dir, os.DirFS(built)); !errors.Is(err, fs.ErrExist) { // else an earlier call has copied them
			return err
		}
		return nil
	}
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
