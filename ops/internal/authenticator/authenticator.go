// Package authenticator checks the codes of the owner's TOTP app (RFC 6238, with its defaults). The key, the codes
// that were used and the count of wrong ones are one record in the store of secrets, which all processes share.
package authenticator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pquerna/otp/hotp"
	"github.com/pquerna/otp/totp"
	"golang.org/x/text/width"

	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

const (
	stepSeconds = 30
	// A chat is slow, so a code is good for longer than usual. One that is older still is late, and not wrong.
	stepsAhead  = 1
	stepsBehind = 4
	stepsLate   = 20

	maxWrong = 5
	// rememberedSteps is more than can be good or late at one time.
	rememberedSteps = 32
)

// These say why a code was not taken.
var (
	ErrNotEnrolled = errors.New("no authenticator is enrolled")
	ErrLocked      = errors.New("the authenticator is locked, after five wrong codes in a row")
	ErrMalformed   = errors.New("a code has six digits")
	ErrWrong       = errors.New("the code is wrong")
	ErrUsed        = errors.New("the code has been used, and each is good once")
	ErrLate        = errors.New("the code has expired")
)

// ErrEnrolled refuses to replace a key.
var ErrEnrolled = errors.New("an authenticator is enrolled already")

type record struct {
	Key       string  `json:"key"`
	UsedSteps []int64 `json:"usedSteps,omitempty"`
	Wrong     int     `json:"wrong,omitempty"`
}

// An Authenticator is that of one state folder.
type Authenticator struct{ stored secrets.Reserved[record] }

// In touches no file.
func In(dir state.Dir) Authenticator {
	return Authenticator{secrets.Reserved[record]{State: dir, Name: "authenticator"}}
}

// Check returns nil if a code could be taken now, and else ErrNotEnrolled, ErrLocked, or why the record cannot be read.
func (a Authenticator) Check() error {
	r, err := a.stored.Read()
	if err != nil {
		return err
	}
	return r.check()
}

func (r *record) check() error {
	switch {
	case r.Key == "":
		return ErrNotEnrolled
	case r.Wrong >= maxWrong:
		return ErrLocked
	}
	return nil
}

// Take uses a code up. It fails unless the code is good and its use is on disk.
func (a Authenticator) Take(ctx context.Context, code string) error {
	return a.stored.Update(ctx, func(r *record) error { return r.take(code) })
}

var sixDigits = lazy.Regexp(`^\d{6}$`)

func (r *record) take(typed string) error {
	if err := r.check(); err != nil {
		return err
	}
	code := strings.Join(strings.Fields(width.Fold.String(typed)), "") // apps show a space, and a Chinese keyboard types wide digits
	if !sixDigits().MatchString(code) {
		return ErrMalformed
	}
	now := time.Now().Unix() / stepSeconds
	var steps []int64 // two may have the same code
	for step := now - stepsLate; step <= now+stepsAhead; step++ {
		if hotp.Validate(code, uint64(step), r.Key) {
			steps = append(steps, step)
		}
	}
	switch {
	case len(steps) == 0:
		r.Wrong++
		return cmp.Or(r.check(), ErrWrong)
	case slices.ContainsFunc(steps, func(step int64) bool { return slices.Contains(r.UsedSteps, step) }):
		return ErrUsed
	case slices.Max(steps) < now-stepsBehind:
		return ErrLate
	}
	r.UsedSteps = append(r.UsedSteps, steps...)
	r.UsedSteps, r.Wrong = r.UsedSteps[max(0, len(r.UsedSteps)-rememberedSteps):], 0
	return nil
}

// An Enrolment is a new key that is not in use yet.
type Enrolment struct {
	// URL is the otpauth:// address, which holds the key.
	URL    string
	record record
}

// NewEnrolment makes a key. account is how the app lists it.
func NewEnrolment(account string) (*Enrolment, error) {
	key, err := totp.Generate(totp.GenerateOpts{Issuer: "queqiao-mcp", AccountName: account})
	if err != nil {
		return nil, err
	}
	return &Enrolment{URL: key.URL(), record: record{Key: key.Secret()}}, nil
}

// Try takes a first code, which shows that the app has the key. A wrong one counts for nothing.
func (e *Enrolment) Try(code string) error {
	e.record.Wrong = 0
	return e.record.take(code)
}

// Enrol puts the key to use, unless there is one already.
func (a Authenticator) Enrol(ctx context.Context, e *Enrolment) error {
	return a.stored.Update(ctx, func(r *record) error {
		if r.Key != "" {
			return ErrEnrolled
		}
		*r = e.record
		return nil
	})
}

// Unlock forgets the wrong codes.
func (a Authenticator) Unlock(ctx context.Context) error {
	return a.stored.Update(ctx, func(r *record) error {
		r.Wrong = 0
		return r.check()
	})
}

// Remove forgets the key, also a damaged one.
func (a Authenticator) Remove(ctx context.Context) error { return a.stored.Remove(ctx) }
