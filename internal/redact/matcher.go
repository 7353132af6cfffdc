package redact

import (
	"encoding/binary"
	"sort"
)

const (
	probeSize = 4
	hashBits  = 20
)

// matcher finds patterns in a stream. A bit set of their first bytes rules out nearly every position, and a binary
// search settles the rest. An Aho-Corasick table would need hundreds of megabytes for a large stack's secrets, and
// the libraries cannot tell that a buffer ends in the middle of a pattern.
type matcher struct {
	patterns    []string // sorted
	shorter     []int    // for each pattern, the longest other one that it starts with, or -1
	startsShort [256]bool
	starts      [1 << hashBits / 64]uint64
}

func newMatcher(sorted []string) *matcher {
	m := &matcher{patterns: sorted, shorter: make([]int, len(sorted))}
	for i, pattern := range sorted {
		m.shorter[i] = m.longestPrefix(i-1, []byte(pattern))
		if len(pattern) < probeSize {
			m.startsShort[pattern[0]] = true
			continue
		}
		bit := hash([]byte(pattern[:probeSize]))
		m.starts[bit/64] |= 1 << (bit % 64)
	}
	return m
}

// hash is Knuth's multiplicative hash of the first probeSize bytes, cut to hashBits bits.
func hash(text []byte) uint32 {
	return binary.LittleEndian.Uint32(text) * 2654435761 >> (32 - hashBits)
}

// candidate returns the first position from i on at which a pattern may start.
func (m *matcher) candidate(text []byte, i int) int {
	for ; i+probeSize <= len(text); i++ {
		bit := hash(text[i:])
		mayStartLong := m.starts[bit/64]&(1<<(bit%64)) != 0
		if mayStartLong || m.startsShort[text[i]] {
			break
		}
	}
	return i
}

// match returns the length of the longest pattern that text starts with, and whether more text could complete another.
func (m *matcher) match(text []byte) (length int, unfinished bool) {
	above := sort.Search(len(m.patterns), func(i int) bool { return m.patterns[i] > string(text) })
	if above < len(m.patterns) {
		next := m.patterns[above]
		unfinished = len(next) > len(text) && next[:len(text)] == string(text)
	}
	found := m.longestPrefix(above-1, text)
	if found >= 0 {
		length = len(m.patterns[found])
	}
	return length, unfinished
}

// each calls visit for every occurrence of a pattern in text.
func (m *matcher) each(text []byte, visit func(pattern string)) {
	for at := 0; at < len(text); at++ {
		at = m.candidate(text, at)
		rest := text[at:]
		above := sort.Search(len(m.patterns), func(i int) bool { return m.patterns[i] > string(rest) })
		for found := m.longestPrefix(above-1, rest); found >= 0; found = m.shorter[found] {
			visit(m.patterns[found])
		}
	}
}

// longestPrefix returns the index of the longest pattern that text starts with, or -1.
// i is that of the last pattern that does not sort after text.
func (m *matcher) longestPrefix(i int, text []byte) int {
	for ; i >= 0; i = m.shorter[i] {
		pattern := m.patterns[i]
		if len(pattern) <= len(text) && pattern == string(text[:len(pattern)]) {
			break
		}
	}
	return i
}
