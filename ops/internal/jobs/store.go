package jobs

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/spool"
)

// A stored job is one file: a record on one line, and then its result. It is written when the job is detached,
// when its wait for approval begins or ends, and when it ends. A process that stores jobs holds a lock on a file of its
// own, which the system releases however the process ends. That tells a job which runs elsewhere from an interrupted one.

const (
	recordFormat = 1

	storedFor      = 24 * time.Hour
	maxStored      = 1000
	maxStoredBytes = 256 << 20

	// followInterval is how often the file of a job that runs in another process is read.
	followInterval = 200 * time.Millisecond
)

var (
	errDamaged     = errors.New("its file is damaged")
	errInterrupted = fault.New(fault.OutcomeUnknown, `the work was interrupted: the process that ran it has ended. Its calls may have run: check before repeating it. "history" with its handle shows any writes.`)

	storedName = lazy.Regexp(`^[0-9a-f]{8}-([0-9a-f]{16})-([a-z2-7]{16})\.work$`)
)

type record struct {
	Format int `json:"format"`
	caller.Identity
	Spec
	StartedAt time.Time `json:"startedAt"`
	Status    string    `json:"status"`
	IsHeld    bool      `json:"isHeld,omitempty"` // it is running, and waits for approval
	Process   string    `json:"process"`

	Result      Result     `json:"result"`
	ResultBytes int        `json:"resultBytes"`
	ErrorCode   fault.Code `json:"errorCode,omitempty"`
	Error       string     `json:"error,omitempty"`
}

// belongsTo checks a record whose path has matched the caller. A damaged record names no caller, so its path decides.
func (r *record) belongsTo(who caller.Identity) bool {
	return r.Caller.Name == "" || who.Owns(r.Caller)
}

// lose makes a record say that its result is not there.
func (r *record) lose(why error) {
	r.Result, r.ResultBytes, r.ErrorCode = Result{}, 0, fault.OutcomeUnknown
	r.Error = fmt.Sprintf("the result of this work is lost: %v. The work may have run: check before repeating it.", why)
}

type store struct {
	files      *spool.Folder
	configPath string

	process   string
	processes string // the folder of the lock files
	locking   sync.Mutex
	unlock    func() // nil while this process holds no lock
}

func openStore(dir state.Dir, configPath string) *store {
	s := &store{
		files:      &spool.Folder{Dir: dir.Path("work-v1"), Lifetime: storedFor, MaxBytes: maxStoredBytes, MaxFiles: maxStored},
		configPath: configPath, process: newID(), processes: dir.Path("work-v1", "processes"),
	}
	s.files.StartSweeping()
	return s
}

func (s *store) close() {
	s.files.Close()
	s.locking.Lock()
	defer s.locking.Unlock()
	if s.unlock != nil {
		s.unlock()
		_ = os.Remove(s.lockPath(s.process))
	}
}

func (s *store) configHash() string { return spool.Hash(8, s.configPath) }

func (s *store) path(who caller.Identity, id string) string {
	return s.files.Path(s.configPath+"\x00"+who.Name, s.configHash()+"-"+id+".work")
}

func (s *store) lockPath(process string) string {
	return filepath.Join(s.processes, state.FileName(process))
}

// announce takes this process's lock, unless it has it, and removes the old lock files of killed processes.
func (s *store) announce() (err error) {
	s.locking.Lock()
	defer s.locking.Unlock()
	if s.unlock != nil {
		return nil
	}
	files, _ := os.ReadDir(s.processes) // without the folder there are none
	for _, file := range files {
		path := filepath.Join(s.processes, file.Name())
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > maxDuration && !isLocked(path) {
			_ = os.Remove(path)
		}
	}
	s.unlock, err = state.Lock(context.Background(), s.lockPath(s.process))
	return err
}

// Announce returns the name under which IsAlive knows this process, in any process.
func (t *Table) Announce() (string, error) { return t.store.process, t.store.announce() }

// IsAlive reports whether a process that announced itself still runs.
func (t *Table) IsAlive(process string) bool { return isLocked(t.store.lockPath(process)) }

// isLocked also reports true if the file cannot be tested, so that no work is called interrupted on a guess.
func isLocked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	isFree, err := lock.TryRLock()
	return !isFree && !errors.Is(err, fs.ErrNotExist)
}

func (s *store) write(id string, r record) error {
	if err := s.announce(); err != nil {
		return err
	}
	r.Format, r.Identity, r.Process, r.ResultBytes = recordFormat, r.Caller, s.process, len(r.Result.Raw)
	line, err := jsonenc.Marshal(r)
	if err != nil {
		return err
	}
	return s.files.Replace(spool.File{Path: s.path(r.Caller, id), Data: append(append(line, '\n'), r.Result.Raw...)})
}

// read returns a job's record, with its result if withResult is set. found is false if there is no such file.
func (s *store) read(path string, withResult bool) (r record, found bool) {
	r, err := s.decode(path, withResult)
	if err == nil && r.Status == Running && !isLocked(s.lockPath(r.Process)) {
		r, err = s.decode(path, withResult) // the job may have ended just before its process did
		if r.Status == Running {
			r.Status, r.ErrorCode, r.Error = Interrupted, errInterrupted.Code, errInterrupted.Message
		}
	}
	if err != nil {
		r.lose(err)
	}
	if r.Status == "" {
		r.Status = Unknown
	}
	return r, !errors.Is(err, fs.ErrNotExist)
}

func (s *store) decode(path string, withResult bool) (r record, err error) {
	file, size, err := s.files.Open(path)
	if err != nil {
		return record{}, err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	line, err := reader.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &r) != nil {
		return record{}, errDamaged
	}
	r.Caller = r.Identity
	switch {
	case r.Format != recordFormat:
		return record{}, errors.New("another version of queqiao-mcp wrote it")
	case r.ResultBytes != size-len(line):
		return r, errDamaged
	case !withResult || r.Status == Running || r.ErrorCode != "":
		return r, nil
	}
	r.Result.Raw = make([]byte, r.ResultBytes)
	if _, err := io.ReadFull(reader, r.Result.Raw); err != nil || !json.Valid(r.Result.Raw) {
		return r, errDamaged
	}
	return r, nil
}

// list returns the jobs of one caller or, for the zero identity, of all, but for those whose id is in except.
func (s *store) list(who caller.Identity, except map[string]bool) (list []Summary) {
	for _, info := range s.files.Files() {
		parts := storedName().FindStringSubmatch(info.Name())
		if parts == nil || parts[1] != s.configHash() {
			continue
		}
		id, path := parts[2], filepath.Join(s.files.Dir, info.Name())
		if except[id] || who.Name != "" && path != s.path(who, id) {
			continue
		}
		r, found := s.read(path, false)
		if r.StartedAt.IsZero() {
			r.StartedAt = info.ModTime()
		}
		if r.Status == Running && r.IsHeld {
			r.Status = ApprovalRequired
		}
		if found && (who.Name == "" || r.belongsTo(who)) {
			list = append(list, Summary{r.Spec, jobPrefix + id, r.Status, r.StartedAt})
		}
	}
	return list
}

// Save writes a detached job as it stands. A failure costs only the job's place on disk.
func (j *Job) Save() {
	if !j.Stored {
		return
	}
	j.saving.Lock()
	defer j.saving.Unlock()
	if j.savedEnd {
		return
	}
	j.table.mu.Lock()
	j.savedEnd = !j.endedAt.IsZero()
	j.table.mu.Unlock()

	r := record{Spec: j.Spec, StartedAt: j.startedAt, Status: Running, IsHeld: j.isHeld()}
	if j.savedEnd {
		r.Status, r.Result = j.finalStatus(), j.result
	}
	if j.savedEnd && j.err != nil {
		r.Result, r.ErrorCode, r.Error = Result{}, fault.From(j.err).Code, fault.From(j.err).Message
	}
	j.saveErr = j.table.store.write(j.id, r)
	if j.saveErr != nil && j.savedEnd { // or the file would say for ever that the job runs
		r.lose(fmt.Errorf("it could not be stored (%w)", j.saveErr))
		_ = j.table.store.write(j.id, r)
	}
}

// SaveError says why an ended job's outcome is not on disk, or is nil.
func (j *Job) SaveError() error {
	j.saving.Lock()
	defer j.saving.Unlock()
	return j.saveErr
}

// load returns a job that only the disk knows, or nil. One that another process runs is followed until ctx ends.
func (t *Table) load(ctx context.Context, who caller.Identity, id string) *Job {
	path := t.store.path(who, id)
	if strings.ContainsAny(id, `/\`) || !storedName().MatchString(filepath.Base(path)) {
		return nil
	}
	r, found := t.store.read(path, true)
	if !found || !r.belongsTo(who) {
		return nil
	}
	job := t.newJob(r.Spec, id, r.StartedAt)
	job.detached = true
	if r.Status == Running {
		go job.follow(ctx, path)
	} else {
		job.endAs(r)
	}
	return job
}

func (j *Job) follow(ctx context.Context, path string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followInterval):
		}
		if r, _ := j.table.store.read(path, true); r.Status != Running {
			j.endAs(r)
			return
		}
	}
}

func (j *Job) endAs(r record) {
	j.result, j.storedStatus = r.Result, r.Status
	if r.ErrorCode != "" {
		j.err = fault.New(r.ErrorCode, "%s", r.Error)
	}
	close(j.done)
}
