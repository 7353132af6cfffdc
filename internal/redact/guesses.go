package redact

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// guess is a text that is hidden unless the stack turns out to hold it in clear.
type guess struct {
	patterns, masks []string
}

// guesses weighs guesses against plain texts. Either may be learnt first.
type guesses struct {
	open    map[string]*guess
	plain   map[string]bool
	settled bool // no guess in open is part of a plain text
}

func (g *guesses) add(found finding, masks []string) {
	if g.open == nil {
		g.open = map[string]*guess{}
	}
	if g.open[found.text] == nil {
		g.open[found.text] = &guess{patterns: found.patterns()}
		g.settled = false
	}
	g.open[found.text].masks = append(g.open[found.text].masks, masks...)
}

func (g *guesses) addPlain(texts []string) {
	if g.plain == nil {
		g.plain = map[string]bool{}
	}
	for _, text := range texts {
		if !g.plain[text] {
			g.plain[text] = true
			g.settled = false
		}
	}
}

// standing drops the guesses that are plain, and returns the others.
func (g *guesses) standing() map[string]*guess {
	if g.settled || len(g.open) == 0 {
		return g.open
	}
	candidates := newMatcher(slices.Sorted(maps.Keys(g.open)))
	for text := range g.plain {
		candidates.each([]byte(text), func(found string) { delete(g.open, found) })
	}
	g.settled = true
	return g.open
}

// Texts appends every key and every scalar of a decoded JSON value to list, for Set.AddPlain.
// It does not enter Pulumi's wrapper around a secret.
func Texts(list []string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		if value[sig.Key] == sig.Secret {
			return append(list, sig.Key)
		}
		for key, item := range value {
			list = Texts(append(list, key), item)
		}
	case []any:
		for _, item := range value {
			list = Texts(list, item)
		}
	default:
		text, isScalar := scalarText(value)
		if isScalar {
			list = append(list, text)
		}
	}
	return list
}
