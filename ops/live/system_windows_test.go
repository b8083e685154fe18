package live

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

const roleVariable = "LIVE_TEST_ROLE"

var shellLimits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION // global, so that it does not move during the system call

func actAs(role string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.run=^TestADetachedCommandOutlivesAShellsJob$")
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

// actAsShell starts an echo from inside a job that ends its processes when this one exits.
func actAsShell(t *testing.T, flags uint32) {
	job, err := windows.CreateJobObject(nil, nil)
	must(t, err)
	shellLimits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | flags
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&shellLimits)), uint32(unsafe.Sizeof(shellLimits)))
	must(t, err)
	must(t, windows.AssignProcessToJobObject(job, windows.CurrentProcess()))
	_, err = startDetached(func() *exec.Cmd {
		cmd := actAs("echo")
		cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
		return cmd
	}, func(warning string) { fmt.Println(warning) })
	must(t, err)
}

func TestADetachedCommandOutlivesAShellsJob(t *testing.T) {
	switch os.Getenv(roleVariable) {
	case "echo":
		_, _ = io.Copy(os.Stdout, os.Stdin)
		os.Exit(0)
	case "shell":
		actAsShell(t, windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK)
		os.Exit(0)
	case "strict shell":
		actAsShell(t, 0)
		os.Exit(0)
	}
	runToEnd := func(role string) (io.Writer, *bufio.Reader) {
		stdin, input, err := os.Pipe()
		must(t, err)
		output, stdout, err := os.Pipe()
		must(t, err)
		t.Cleanup(func() { _, _ = input.Close(), output.Close() })
		defer stdin.Close()
		defer stdout.Close()
		shell := actAs(role)
		shell.Stdin, shell.Stdout = stdin, stdout
		must(t, shell.Run())
		return input, bufio.NewReader(output)
	}

	input, output := runToEnd("shell")
	_, _ = io.WriteString(input, "alive\n")
	if line, err := output.ReadString('\n'); line != "alive\n" {
		t.Errorf("after its shell, the command said %q, %v", line, err)
	}
	_, output = runToEnd("strict shell")
	if all, _ := io.ReadAll(output); !strings.Contains(string(all), "may end with it") {
		t.Errorf("no warning in %q", all)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
