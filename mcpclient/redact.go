package mcpclient

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/internal/oauth"
	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

// Redactor returns the pool's one redactor, once it knows every credential that we hold now: those in the store, the
// tokens, and those of every entry, started or not. While none changes, that costs a stat of the config, of two folders
// and of each file that the config refers to. It takes no lock of the pool or of a server.
func (p *Pool) Redactor() *redact.Redactor {
	began := time.Now()
	current, _ := p.source.Current()
	p.secrets.update(current, p.options.State)
	p.secrets.updatedAt.Store(&began)
	return p.secrets.redactor
}

// RedactorAsOf is Redactor for the credentials that we held at a past moment. It costs no stat if Redactor has run since.
func (p *Pool) RedactorAsOf(moment time.Time) *redact.Redactor {
	if last := p.secrets.updatedAt.Load(); last != nil && last.After(moment) {
		return p.secrets.redactor
	}
	return p.Redactor()
}

// A secretWatch tells a redactor of each new secret. A file in the two folders is only ever replaced, which changes the
// folder's stamp.
type secretWatch struct {
	redactor  *redact.Redactor
	updatedAt atomic.Pointer[time.Time] // the start of an update that has ended

	mu             sync.Mutex
	config         *config.Config
	stored, tokens state.FileCache[struct{}]
	files          map[string]*state.FileCache[struct{}] // that the config refers to
}

func (w *secretWatch) update(current *config.Config, dir state.Dir) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A read that fails is tried again at the next update. Whoever needs that secret reports the error.
	onChange := func(cache *state.FileCache[struct{}], path string, read func() error) {
		_, _ = cache.Get(path, func(none struct{}) (struct{}, error) { return none, read() })
	}
	entriesChanged := current != w.config
	onChange(&w.stored, secrets.Folder(dir), func() error {
		entriesChanged = true
		stored, err := secrets.All(dir)
		for _, secret := range stored {
			w.redactor.Add(config.Credentials(secret.Name, secret.Value)...)
		}
		return err
	})
	onChange(&w.tokens, oauth.Folder(dir), func() error {
		return oauth.ReportAll(dir, func(server, token string) { w.redactor.Add(tokenOf(server, token)) })
	})
	for path, cache := range w.files {
		onChange(cache, path, func() error { entriesChanged = true; return nil })
	}
	if !entriesChanged {
		return
	}
	files := map[string]*state.FileCache[struct{}]{}
	for _, entry := range current.Servers {
		found, paths := entry.Secrets()
		w.redactor.Add(found...)
		for _, path := range paths {
			// A file that is new here has no stamp yet, so the next update reads it once more.
			files[path] = cmp.Or(w.files[path], new(state.FileCache[struct{}]))
		}
	}
	w.config, w.files = current, files
}

func tokenOf(server, token string) redact.Secret {
	return redact.Secret{Name: config.VariableName(server, "token"), Value: token, Server: server, Kind: redact.Token}
}
