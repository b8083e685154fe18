// Package sandbox runs a copy of this executable that has limited memory and no variable but TZ, and that ends
// when its parent does, however the parent ends.
package sandbox

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"
)

// childFlag is the child's first argument. The second is its memory limit in bytes.
const childFlag = "--script-engine"

// A Child is a running copy of this executable.
type Child struct {
	io.Writer // its stdin
	io.Reader // its stdout

	command *exec.Cmd
	stderr  firstBytes
	tie     io.Closer // the system closes it when this process ends, and that ends the child
}

// Usage is what a process has consumed.
type Usage struct {
	CPU           time.Duration
	ResidentBytes int
}

// Start runs a child that the system allows memoryBytes more than it starts with. The caller must call Wait.
func Start(memoryBytes int) (_ *Child, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &Child{command: exec.Command(program, childFlag, strconv.Itoa(memoryBytes))}
	c.command.Env = []string{"GOGC=400"} // see collectAsUsual
	if zone := os.Getenv("TZ"); zone != "" {
		c.command.Env = append(c.command.Env, "TZ="+zone)
	}
	c.command.Stderr = &c.stderr
	if c.Writer, err = c.command.StdinPipe(); err != nil {
		return nil, err
	}
	if c.Reader, err = c.command.StdoutPipe(); err != nil {
		return nil, err
	}
	if c.tie, err = startTied(c.command, memoryBytes); err != nil {
		return nil, err
	}
	return c, nil
}

// Usage asks the system about the child. It must not be called after Wait, when the child's id may be another's.
func (c *Child) Usage() Usage { return usageOf(c.command.Process.Pid) }

// Kill ends the child at once, which unblocks Write and Read. It may be called again or concurrently.
func (c *Child) Kill() { _ = c.command.Process.Kill() }

// Wait returns once the child has ended, with its exit status and the start of what it wrote on stderr.
func (c *Child) Wait() (status, stderr string) {
	_ = c.command.Wait() // the status says it
	_ = c.tie.Close()
	return c.command.ProcessState.String(), string(c.stderr)
}

// Enter reports whether Start started this process. If so, the process is confined by the time Enter returns.
func Enter() bool {
	if len(os.Args) != 3 || os.Args[1] != childFlag {
		return false
	}
	memoryBytes, err := strconv.Atoi(os.Args[2])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	confine(memoryBytes)
	collectAsUsual()
	return true
}

// collectAsUsual undoes the child's GOGC after the first collection. That variable only spares a short script a
// collection of what the packages allocate at their start, which would add a third to its time.
func collectAsUsual() {
	_ = os.Unsetenv("GOGC") // the name is valid
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 100)
}

// firstBytes is a writer that keeps the start of its input, which is where Go says why it crashed.
type firstBytes []byte

func (f *firstBytes) Write(data []byte) (int, error) {
	const kept = 1 << 10
	*f = append(*f, data[:min(len(data), kept-len(*f))]...)
	return len(data), nil
}
