package live

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/internal/caller"
)

func newRegistry(t *testing.T, stateFolder string) (Registry, *admin.Admin) {
	t.Helper()
	dir := t.TempDir()
	options := ops.Options{ConfigPath: filepath.Join(dir, "config.json"), State: state.Dir(filepath.Join(dir, stateFolder)), Version: "1"}
	if err := os.WriteFile(options.ConfigPath, []byte(`{"servers": {"idle": {"command": "unused"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	return NewRegistry(options.State, options.ConfigPath, options.Version), admin.New(ops.New(options), options)
}

func startWorker(t *testing.T, stateFolder string) (Registry, *Endpoint) {
	t.Helper()
	registry, service := newRegistry(t, stateFolder)
	t.Cleanup(service.Close)
	endpoint := registry.Listen(Worker, service, nil, func(warning string) { t.Fatal(warning) })
	t.Cleanup(endpoint.Close)
	return registry, endpoint
}

func expectAnswer(t *testing.T, registry Registry) {
	t.Helper()
	instances := registry.List(t.Context())
	if len(instances) != 1 {
		t.Fatalf("%d instances", len(instances))
	}
	answer, err := instances[0].Do(t.Context(), ops.Request{Operation: "servers"}, caller.Local(caller.Owner))
	if err != nil || !bytes.Contains(answer, []byte(`"idle"`)) {
		t.Fatalf("%s, %v", answer, err)
	}
}

func TestAStateFolderTooLongForASocketWorks(t *testing.T) {
	registry, endpoint := startWorker(t, strings.Repeat("鹊桥", 20))
	expectAnswer(t, registry)
	endpoint.Close()
	if instances := registry.List(t.Context()); len(instances) > 0 {
		t.Errorf("%d instances after Close", len(instances))
	}
}

func TestTheFilesOfAKilledInstanceAreRemoved(t *testing.T) {
	registry, endpoint := startWorker(t, "state")
	announced, err := os.ReadFile(endpoint.announcement)
	if err != nil {
		t.Fatal(err)
	}
	endpoint.Close()
	if err := os.WriteFile(endpoint.announcement, announced, 0o600); err != nil {
		t.Fatal(err)
	}
	instances := registry.List(t.Context())
	if files, _ := os.ReadDir(registry.folder()); len(instances)+len(files) > 0 {
		t.Errorf("%v and %v are left", instances, files)
	}
}

func TestAStrangerAtTheAddressGetsNoRequest(t *testing.T) {
	registry, _ := startWorker(t, "state")
	ended := registry.List(t.Context())[0]
	ended.token = "that of an instance which had this address"
	if _, err := ended.Do(t.Context(), ops.Request{Operation: "servers"}, caller.Local(caller.Owner)); !fault.Is(err, fault.ServerUnavailable) {
		t.Error(err)
	}
}

func TestStuckAndHostileClientsStallNobody(t *testing.T) {
	registry, endpoint := startWorker(t, "state")
	request, _ := jsonenc.Marshal(map[string]any{"id": 1, "input": ops.Request{Operation: "servers"}, "caller": caller.Local(caller.Owner)})
	for _, sent := range []string{"", `{"id":1,"inp`, "\x00\xff[[[\n", `{"id":1}` + "\n", strings.Repeat(string(request)+"\n", 100)} {
		connection, err := dial(t.Context(), endpoint.listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = connection.Close() }()
		_, _ = io.WriteString(connection, sent) // and it never reads
	}
	expectAnswer(t, registry)
	endpoint.Close() // the test hangs if a client can hold this up
}

func TestATimeoutHoldsWhenTheInstanceHangsAfterItsGreeting(t *testing.T) {
	listener, err := listen(t.TempDir(), "hung")
	if err != nil {
		t.Fatal(err)
	}
	hung := Instance{address: listener.Addr().String(), token: "token"}
	defer removeAddress(hung.address)
	defer func() { _ = listener.Close() }()
	go func() {
		if connection, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(connection, "0 hello 5\ntoken")
			_, _ = io.Copy(io.Discard, connection)
			_ = connection.Close()
		}
	}()
	_, err = hung.Do(t.Context(), ops.Request{Operation: "servers"}, ops.Caller{Timeout: time.Millisecond})
	if !fault.Is(err, fault.Timeout) {
		t.Error(err)
	}
}

func TestOnlyADaemonStops(t *testing.T) {
	registry, _ := startWorker(t, "state")
	if _, err := registry.List(t.Context())[0].send(t.Context(), map[string]any{"command": commandStop}, nil); !fault.Is(err, fault.InvalidRequest) {
		t.Error(err)
	}
	expectAnswer(t, registry)
}

func TestAnotherVersionCanShowAndStopADaemon(t *testing.T) {
	older, service := newRegistry(t, "state")
	ready, readyWriter := io.Pipe()
	ended := make(chan error)
	go func() { ended <- older.RunDaemon(t.Context(), service, readyWriter) }()
	if _, err := ready.Read(make([]byte, len(readyLine))); err != nil {
		t.Fatal(err)
	}
	newer := Registry{older.state, older.configPath, "2"}
	instance, _ := newer.findDaemon(t.Context())
	if states, err := instance.ServerStates(t.Context()); err != nil || len(states) != 1 || instance.Version != "1" {
		t.Errorf("version %s: %v, %v", instance.Version, states, err)
	}
	if _, found, err := newer.StopDaemon(t.Context()); !found || err != nil {
		t.Fatal(found, err)
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestADaemonEndsWhenIdleOrOutOfReach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endpoint := &Endpoint{ctx: context.Background(), announcement: t.TempDir()}
		lasts := func(want time.Duration) {
			t.Helper()
			began := time.Now()
			if endpoint.waitUntilUnneeded(t.Context()); time.Since(began) != want {
				t.Errorf("it lasted %v, not %v", time.Since(began), want)
			}
		}
		lasts(30 * time.Minute)
		time.AfterFunc(time.Hour, endpoint.usage.begin()) // a call that takes an hour
		lasts(90 * time.Minute)
		endpoint.announcement = filepath.Join(endpoint.announcement, "deleted")
		lasts(idleCheckInterval)
	})
}
