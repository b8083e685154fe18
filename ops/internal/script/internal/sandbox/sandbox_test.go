package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

const (
	testMemory = 1 << 30 // the race detector takes much of it
	parentFlag = "--be-a-parent"
)

// The test binary also plays the child, which obeys one word on its stdin, and a parent that can be killed.
func TestMain(m *testing.M) {
	switch {
	case Enter():
		obey()
	case len(os.Args) == 2 && os.Args[1] == parentFlag:
		child := order("spin")
		fmt.Println(child.command.Process.Pid, firstLine(child))
		_, _ = io.Copy(io.Discard, os.Stdin)
		runtime.KeepAlive(child)
	default:
		os.Exit(m.Run())
	}
}

func obey() {
	switch firstLine(os.Stdin) {
	case "environment":
		fmt.Println(os.Environ())
	case "hold":
		held := []byte(strings.Repeat("x", 32<<20))
		fmt.Println("holding")
		_, _ = os.Stdin.Read(held)
	case "spin":
		for OwnCPU() < 150*time.Millisecond {
			runtime.Gosched()
		}
		fmt.Println("spinning")
		for n := 1; n != 0; {
			n++
		}
	case "allocate":
		fmt.Println(len(strings.Repeat("x", 2*testMemory)))
	}
}

func order(word string) *Child {
	child, err := Start(testMemory)
	if err != nil {
		panic(err)
	}
	_, _ = fmt.Fprintln(child, word)
	return child
}

func firstLine(from io.Reader) string {
	line, _ := bufio.NewReader(from).ReadString('\n')
	return strings.TrimSpace(line)
}

func end(child *Child) {
	child.Kill()
	child.Wait()
}

func TestTheChildInheritsOnlyTheTimeZone(t *testing.T) {
	t.Setenv("A_SECRET", "hunter2")
	t.Setenv("TZ", "Asia/Taipei")
	child := order("environment")
	defer end(child)
	// Windows needs SYSTEMROOT, and Wine adds a few of its own.
	if got := firstLine(child); got == "" || strings.Contains(got, "hunter2") || runtime.GOOS != "windows" && got != "[TZ=Asia/Taipei]" {
		t.Errorf("the environment is %q", got)
	}
}

func TestUsageIsSeenFromOutside(t *testing.T) {
	holder, spinner := order("hold"), order("spin")
	defer end(holder)
	defer end(spinner)
	if firstLine(holder); holder.Usage().ResidentBytes < 32<<20 {
		t.Errorf("a child that holds 32 MiB has %+v", holder.Usage())
	}
	if firstLine(spinner); spinner.Usage().CPU < 100*time.Millisecond {
		t.Errorf("a child that has computed for 150 ms has %+v", spinner.Usage())
	}
}

func TestTheChildEndsWithAKilledParent(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	parent := exec.Command(program, parentFlag)
	_, _ = parent.StdinPipe()
	output, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	var pid int
	if _, err := fmt.Sscanf(firstLine(output), "%d spinning", &pid); err != nil || usageOf(pid).ResidentBytes == 0 {
		t.Errorf("no child runs: %v", err)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	for deadline := time.Now().Add(time.Minute); usageOf(pid).ResidentBytes > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("process %d still runs", pid)
		}
	}
}
