// Package redact knows a run's secrets and removes them from text.
package redact

import (
	"crypto/sha256"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stackhand/stackhand/internal/base/jsontext"
)

// Placeholder stands where a secret was.
const Placeholder = "***"

// Set is a growing set of secrets. The zero value is empty, and safe for concurrent use.
type Set struct {
	mu       sync.Mutex
	secrets  map[string]bool
	patterns map[string]bool // every spelling of the secrets
	guesses  guesses
	compiled *matcher

	credentials []string
	learnt      map[[sha256.Size]byte]bool
}

// Add makes the set redact each secret, as it is and in its common encodings.
func (s *Set) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		s.add(finding{text: secret})
	}
}

// AddCredentials is like Add, for texts that are hidden in plain stack outputs too.
func (s *Set) AddCredentials(credentials ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, credential := range credentials {
		s.add(finding{text: credential, isCredential: true})
	}
}

// AddGuesses is like Add, for texts that are not hidden if the stack turns out to hold them in clear.
func (s *Set) AddGuesses(texts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range texts {
		s.guesses.add(finding{text: text}, nil)
		s.compiled = nil
	}
}

// AddEnvironment hides the variables that are named like credentials. A name proves little, so only a value that
// looks like a credential too is taken out of a stack's outputs, which later steps compute with.
func (s *Set) AddEnvironment(env map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range Environment(env) {
		s.add(finding{text: secret, isCredential: looksRandom(secret)})
	}
}

// Learn hides a secret and the credentials in it. It returns the masks that the runner should get now.
// Those of guesses are kept for GuessedMasks, because a mask cannot be taken back.
func (s *Set) Learn(secret Secret) (masks []string) {
	if !s.isNew(secret) {
		return nil
	}
	findings := secret.findings()
	planned := make([][]string, len(findings))
	if secret.Origin != FromResource {
		planned = planMasks(findings)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, found := range findings {
		if found.isGuess {
			s.guesses.add(found, planned[i])
			s.compiled = nil
			continue
		}
		s.add(found)
		masks = append(masks, planned[i]...)
	}
	return masks
}

// isNew spares the search of a large secret that is an input and an output, in the state before and after a run.
func (s *Set) isNew(secret Secret) bool {
	digest := sha256.Sum256([]byte(jsontext.Compact(secret)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.learnt == nil {
		s.learnt = map[[sha256.Size]byte]bool{}
	}
	known := s.learnt[digest]
	s.learnt[digest] = true
	return !known
}

// AddPlain notes texts that the stack holds in clear. A guess that is part of one is not hidden.
func (s *Set) AddPlain(texts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.guesses.addPlain(texts)
	if len(s.guesses.open) > 0 && !s.guesses.settled {
		s.compiled = nil
	}
}

// GuessedMasks lists the masks of the guesses that have not turned out to be plain.
func (s *Set) GuessedMasks() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var masks []string
	for _, guess := range s.guesses.standing() {
		masks = append(masks, guess.masks...)
	}
	return masks
}

// Credentials is the part of the set that is certain, and opens something.
func (s *Set) Credentials() *Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	only := &Set{}
	only.Add(s.credentials...)
	return only
}

func (s *Set) add(found finding) {
	if found.isCredential {
		s.credentials = append(s.credentials, found.text)
	}
	if s.secrets[found.text] {
		return
	}
	if s.secrets == nil {
		s.secrets = map[string]bool{}
		s.patterns = map[string]bool{}
	}
	s.secrets[found.text] = true
	s.compiled = nil
	for _, pattern := range found.patterns() {
		s.patterns[pattern] = true
	}
}

// patterns lists the ways in which the text may be spelled in a log.
func (f finding) patterns() []string {
	forms := []string{f.text}
	if !f.isVerbatim {
		forms = append(spellings(f.text), embeddedBase64(f.text)...)
	}
	// Text loses its colour before it is searched, so a pattern must too.
	for i, form := range forms {
		forms[i] = StripColour(form)
	}
	return slices.DeleteFunc(forms, func(form string) bool { return form == "" })
}

func (s *Set) matcher() *matcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.compiled == nil {
		patterns := slices.Collect(maps.Keys(s.patterns))
		for _, guess := range s.guesses.standing() {
			patterns = append(patterns, guess.patterns...)
		}
		slices.Sort(patterns)
		s.compiled = newMatcher(slices.Compact(patterns))
	}
	return s.compiled
}

// Text returns text without colour codes and secrets.
func (s *Set) Text(text string) string {
	var clean strings.Builder
	filter := s.Filter(&clean)
	_ = filter.advance([]byte(text), true) // A Builder cannot fail.
	return clean.String()
}

// Value returns a copy of a decoded JSON value in which every key and scalar has passed Text.
func (s *Set) Value(value any) any {
	switch value := value.(type) {
	case map[string]any:
		clean := make(map[string]any, len(value))
		for key, item := range value {
			clean[s.Text(key)] = s.Value(item)
		}
		return clean
	case []any:
		clean := make([]any, len(value))
		for i, item := range value {
			clean[i] = s.Value(item)
		}
		return clean
	}
	text, isScalar := scalarText(value)
	if !isScalar {
		return value
	}
	clean := s.Text(text)
	if clean == text {
		return value // A number stays one.
	}
	return clean
}

// Filter returns a writer that passes text on to out without colour codes and secrets.
func (s *Set) Filter(out io.Writer) *Filter { return &Filter{set: s, out: out} }

// ColourFilter is like Filter, but keeps the colour codes.
func (s *Set) ColourFilter(out io.Writer) *Filter {
	return &Filter{set: s, out: out, keepColour: true}
}
