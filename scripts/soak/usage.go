package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/testscripts/fixture"
)

// usage is what the bridge holds.
type usage struct{ processes, goroutines, descriptors, heapBytes int }

// usageAtRest takes every server out of the config and measures the bridge once it has wound down. A heap of more
// than mostHeap gets the minute for which calls that were given up are remembered.
func (r *rig) usageAtRest(mostHeap int) (u usage, err error) {
	if err := r.configure(nil); err != nil {
		return u, err
	}
	if _, err := await(r.send("servers", map[string]any{})); err != nil {
		return u, err
	}
	// Servers stop in the background, within three seconds.
	const quiet = 4 * time.Second
	deadline := time.Now().Add(time.Minute + quiet)
	for last := (usage{}); ; last = u {
		time.Sleep(quiet)
		if u, err = r.usage(); err != nil {
			return u, err
		}
		settled := last.goroutines > 0 && u.goroutines >= last.goroutines && u.processes >= last.processes
		if settled && (u.heapBytes <= mostHeap || time.Now().After(deadline)) {
			return u, r.configure(servers)
		}
	}
}

func (r *rig) usage() (usage, error) {
	pid := r.bridge.Process().Pid
	stats, statsErr := await(r.bridge.Stats())
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	u := usage{
		processes:   children(pid),
		goroutines:  int(gjson.GetBytes(stats, "goroutines").Int()),
		descriptors: len(descriptors),
		heapBytes:   int(gjson.GetBytes(stats, "heapBytes").Int()),
	}
	for _, s := range servers {
		if s.transport == "stdio" {
			u.processes += len(fixture.Running(r.journal(s))) // those that lost their parent, too
		}
	}
	if statsErr == nil && u.goroutines == 0 {
		statsErr = fmt.Errorf("no figures in %s", stats)
	}
	return u, errors.Join(statsErr, err)
}

// children counts a process's children, zombies included.
func children(pid int) (count int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		status, _ := os.ReadFile(path) // it may have ended meanwhile
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			count++
		}
	}
	return count
}
