// Package redact knows a run's secrets and removes them from text.
package redact

import (
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Placeholder stands where a secret was.
const Placeholder = "***"

// Set is a growing set of secrets. The zero value is empty, and safe for concurrent use.
type Set struct {
	mu       sync.Mutex
	secrets  map[string]bool
	patterns map[string]bool
	compiled *matcher
}

// Add makes the set redact each secret, as it is and in its common encodings.
func (s *Set) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.secrets == nil {
		s.secrets, s.patterns = map[string]bool{}, map[string]bool{}
	}
	for _, secret := range secrets {
		if s.secrets[secret] {
			continue
		}
		s.secrets[secret], s.compiled = true, nil
		for _, form := range append(spellings(secret), embeddedBase64(secret)...) {
			// Text loses its colour before it is searched, so a pattern must too.
			if form = StripColour(form); form != "" {
				s.patterns[form] = true
			}
		}
	}
}

func (s *Set) matcher() *matcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.compiled == nil {
		s.compiled = newMatcher(slices.Sorted(maps.Keys(s.patterns)))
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
	if text, ok := scalarText(value); ok {
		if clean := s.Text(text); clean != text {
			return clean
		}
	}
	return value
}

// Filter returns a writer that passes text on to out without colour codes and secrets.
func (s *Set) Filter(out io.Writer) *Filter { return &Filter{set: s, out: out} }

// ColourFilter is like Filter, but keeps the colour codes.
func (s *Set) ColourFilter(out io.Writer) *Filter {
	return &Filter{set: s, out: out, keepColour: true}
}
