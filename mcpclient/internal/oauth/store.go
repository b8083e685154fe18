package oauth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"time"

	"golang.org/x/oauth2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/protected"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/state"
)

// tokenFile is the format of a token file. docs/dev/architecture.md describes it, and testdata holds a file of each version.
var tokenFile = protected.Format{Version: 1, Key: "login"}

// A record is all that is stored for one server. The zero value means that nothing is.
type record struct {
	tokens
	Issuer        string     `json:"issuer,omitempty"`
	Resource      string     `json:"resource,omitempty"`
	TokenURL      string     `json:"tokenUrl,omitempty"`
	Client        client     `json:"client,omitzero"`
	Scopes        []string   `json:"scopes,omitempty"`        // asked for, which may be more than were granted
	GrantedScopes []string   `json:"grantedScopes,omitempty"` // if the issuer named them at the login
	StepUpScopes  []string   `json:"stepUpScopes,omitempty"`  // that the server found missing
	Challenge     *challenge `json:"challenge,omitempty"`     // for servers that challenge only some requests
}

// tokens are the part of a record that ends with the login.
type tokens struct {
	LoginID      string    `json:"loginId,omitempty"` // new at each login, to keep two accounts' catalogues apart
	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

func (s *tokens) setToken(token *oauth2.Token) {
	s.AccessToken, s.RefreshToken, s.Expiry = token.AccessToken, token.RefreshToken, token.Expiry
}

func (s *tokens) expired() bool { return !s.Expiry.IsZero() && time.Now().After(s.Expiry) }

// Folder returns the folder that holds the token files.
func Folder(dir state.Dir) string { return dir.Path("oauth") }

// path names the token file. It depends on the URL and the configured client, so that an edited entry never finds the old tokens, and on
// the name, so that two entries can be two accounts.
func (t Target) path() string {
	binding := state.Hash(16, fmt.Sprintf("%q %q %t", t.Launch.URL, t.settings().ClientID, t.usesClientCredentials()))
	return filepath.Join(Folder(t.State), fmt.Sprintf("%s-%s.json", state.FileName(t.Server), binding))
}

// load returns the zero record if there is no file.
func (t Target) load() (record, error) {
	var stored record
	err := tokenFile.Read(t.path(), &stored)
	switch version, newer := errors.AsType[protected.NewerError](err); {
	case errors.Is(err, fs.ErrNotExist):
		return record{}, nil
	case newer:
		return record{}, fault.New(fault.AuthRequired, "the login for %q was stored by a newer queqiao-mcp (format %d). Upgrade, or delete %s and log in again.",
			t.Server, int(version), t.path())
	case errors.Is(err, protected.ErrEncrypted):
		return record{}, fault.New(fault.AuthRequired, "cannot use the token file %s: %v. It is kept. Run as the Windows user who logged in, "+
			"in a session that was opened with the password, or else delete the file and log in again.", t.path(), err)
	case errors.Is(err, protected.ErrDamaged):
		return record{}, damagedError{fault.New(fault.AuthRequired, "the token file %s is damaged. To replace it, run: %s", t.path(), t.LoginCommand)}
	case err != nil:
		return record{}, t.storageError(err)
	}
	t.reportSecrets(&stored)
	return stored, nil
}

// A damagedError is for a token file that cannot be understood, and so may be replaced.
type damagedError struct{ error }

func (e damagedError) Unwrap() error { return e.error }

// loadOrReset is like load, but takes a damaged file for an empty one. A file that may be sound is still an error.
func (t Target) loadOrReset() (record, error) {
	stored, err := t.load()
	if _, damaged := errors.AsType[damagedError](err); damaged {
		return record{}, nil
	}
	return stored, err
}

func (t Target) save(r record) error {
	t.reportSecrets(&r)
	if err := tokenFile.Write(t.path(), r); err != nil {
		return t.storageError(err)
	}
	return nil
}

// update loads the record, changes it and saves it, under a lock that all processes share. The changes are saved even
// if change returns an error.
func (t Target) update(ctx context.Context, load func() (record, error), change func(*record) error) (record, error) {
	unlock, err := t.lock(ctx)
	if err != nil {
		return record{}, err
	}
	defer unlock()
	before, err := load()
	if err != nil {
		return record{}, err
	}
	after := before
	failure := change(&after)
	if !reflect.DeepEqual(before, after) {
		if err := t.save(after); err != nil {
			return record{}, err
		}
	}
	return after, failure
}

func (t Target) lock(ctx context.Context) (unlock func(), err error) {
	unlock, err = state.Lock(ctx, t.path()+".lock")
	if err != nil && ctx.Err() == nil {
		err = t.storageError(err)
	}
	return unlock, err
}

func (t Target) storageError(err error) error {
	return fault.New(fault.ServerUnavailable, "cannot keep the login for %q: %v. Check the folder's permissions and free space, or set QUEQIAO_MCP_STATE_DIR.", t.Server, err)
}

func (t Target) reportSecrets(r *record) {
	for _, secret := range []string{r.AccessToken, r.RefreshToken, r.Client.Secret} {
		if secret != "" && t.OnSecret != nil {
			t.OnSecret(secret)
		}
	}
}

// tokenFileName captures the server's name, as far as state.FileName keeps it.
var tokenFileName = lazy.Regexp(`^([\w-]*)-[0-9a-f]{12}-[0-9a-f]{32}\.json$`)

// ReportAll reports every stored token and client secret, also those of other configs and of entries that are gone. Its
// error is for files that could not be read just now.
func ReportAll(dir state.Dir, report func(server, secret string)) error {
	return protected.ReadAll(tokenFile, Folder(dir), tokenFileName(), func(server string, stored record) {
		Target{OnSecret: func(secret string) { report(server, secret) }}.reportSecrets(&stored)
	})
}
