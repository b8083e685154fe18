// Package redact keeps secrets out of what is shown, stored and logged.
//
// There are two rules. A result loses only credentials of MinResultBytes or more, because replacing a short or an
// ordinary value would corrupt data. An error, a log or a definition loses its server's other secrets too.
//
// Encoders disagree on which characters they escape and how, so the escaped spellings of a secret cannot be listed.
// Instead the text is unescaped, one layer at a time, and each layer is searched for all secrets at once.
package redact

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	// MinResultBytes is the length from which a credential is redacted in results.
	MinResultBytes = 12
	// LookaheadBytes is how far past a cut a text must be searched, so that a secret across the cut is found.
	LookaheadBytes = 32 * pieceBytes

	// Hiding a shorter value, such as "1", would garble every message and protect nothing.
	minTextBytes = 4
	// maxTokens bounds the tokens of one name, which rotate for as long as a Worker runs.
	maxTokens = 30

	placeholder = "[redacted]"
	markStart   = "[redacted "
)

// A Secret is a value that must not be shown.
type Secret struct {
	// Name stands in the value's place in a result.
	Name, Value string
	// Server is the entry that has the secret, or "".
	Server string
	Kind   Kind
}

// A Kind says how secret a value is.
type Kind int

// The kinds of secret.
const (
	Private    Kind = iota // may be a credential, as any variable's content may. It stays in results.
	Credential             // is known to be one
	Token                  // is a credential that expires, and is forgotten once many newer ones have its name
)

func (s Secret) isForResults() bool { return s.Kind != Private && len(s.Value) >= MinResultBytes }

// A Redactor hides the secrets that it has been given, old ones too. It is safe for concurrent use.
type Redactor struct {
	*store
	server string // "" for all
}

// A store is shared by a Redactor and those that For makes of it.
type store struct {
	mu      sync.Mutex
	secrets []Secret // the oldest first
	known   map[Secret]bool
	// These are built on first use after a change.
	forText, forResults func() *matcher
}

// New returns a Redactor that knows no secret yet.
func New() *Redactor {
	s := &store{known: map[Secret]bool{}}
	s.resetMatchers()
	return &Redactor{store: s}
}

// For returns a Redactor with the same secrets for one server's text. Of the other servers' secrets it hides only
// those that a result loses, so that one entry's password "test" does not garble the tools and errors of all.
func (r *Redactor) For(server string) *Redactor { return &Redactor{r.store, server} }

// inName replaces each character of a name that JSON would escape, or that would end its mark.
func inName(r rune) rune {
	if unicode.IsPrint(r) && !strings.ContainsRune(`"\[]%&`, r) {
		return r
	}
	return '_'
}

// Add makes secrets known. Adding one again costs little.
func (r *Redactor) Add(secrets ...Secret) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := false
	for _, secret := range secrets {
		secret.Name = strings.Map(inName, secret.Name)
		if secret.Kind == Token {
			r.makeRoomFor(secret)
		} else if r.known[secret] {
			continue
		}
		changed = changed || !r.known[secret]
		r.secrets, r.known[secret] = append(r.secrets, secret), true
	}
	if changed {
		r.resetMatchers()
	}
}

// makeRoomFor takes a token out of the list if it is there already, and otherwise the oldest of its name if there are
// too many. So a token that is still in use stays among the newest.
func (s *store) makeRoomFor(token Secret) {
	if i := slices.Index(s.secrets, token); i >= 0 {
		s.secrets = slices.Delete(s.secrets, i, i+1)
		return
	}
	count := 0
	for i, other := range slices.Backward(s.secrets) {
		if other.Kind != Token || other.Name != token.Name {
			continue
		}
		if count++; count == maxTokens {
			delete(s.known, other)
			s.secrets = slices.Delete(s.secrets, i, i+1)
			return
		}
	}
}

func (s *store) resetMatchers() {
	secrets := slices.Clone(s.secrets)
	s.forText = sync.OnceValue(func() *matcher { return newMatcher(secrets, minTextBytes) })
	s.forResults = sync.OnceValue(func() *matcher {
		long := slices.DeleteFunc(slices.Clone(secrets), func(secret Secret) bool { return !secret.isForResults() })
		return newMatcher(long, gramBytes)
	})
}

func (s *store) matchers() (forText, forResults func() *matcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.forText, s.forResults
}

// hides reports whether Text replaces a secret.
func (r *Redactor) hides(secret Secret) bool {
	return r.server == "" || r.server == secret.Server || secret.isForResults()
}

// HasSecrets reports whether Text has anything to hide.
func (r *Redactor) HasSecrets() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.secrets, r.hides)
}

// Text replaces every secret in an error, a line of a log or the like by "[redacted]".
func (r *Redactor) Text(text string) string { return r.Prefix(text, len(text)) }

// Prefix returns the first n bytes of text, redacted, and an ellipsis if there is more. Its cost does not depend on the
// length of the rest.
func (r *Redactor) Prefix(text string, n int) string {
	n = min(n, len(text))
	forText, _ := r.matchers()
	found := merged(forText().find([]byte(text[:min(len(text), n+LookaheadBytes)]), r.hides))
	if len(found) == 0 && n == len(text) {
		return text
	}
	var redacted strings.Builder
	done := 0
	for _, secret := range found {
		if secret.start < n {
			redacted.WriteString(text[done:secret.start] + placeholder)
			done = secret.end
		}
	}
	redacted.WriteString(text[min(done, n):n])
	if max(done, n) < len(text) {
		redacted.WriteString("…")
	}
	return redacted.String()
}

// FindMark returns the name in the first mark that Result could have put into a text, which may be JSON. Whoever
// writes such a text back destroys the credential that stood there.
func (r *Redactor) FindMark(text []byte) (name string, found bool) {
	const maxNameBytes = 1200 // 100 characters, each as two \u escapes
	for {
		if _, text, found = bytes.Cut(text, []byte(markStart)); !found {
			return "", false
		}
		if escaped, _, closed := bytes.Cut(text[:min(len(text), maxNameBytes+1)], []byte("]")); closed {
			if name = string(unescape(nil, escaped, nil)); r.isName(name) {
				return name, true
			}
		}
	}
}

func (s *store) isName(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.secrets, func(secret Secret) bool { return secret.Name == name && secret.isForResults() })
}
