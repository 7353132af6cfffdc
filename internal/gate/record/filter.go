package record

import (
	"crypto/sha256"
	"iter"
	"math"
	"math/rand/v2"
	"strings"
)

// fact is one statement about a preview, such as that it updates some resource.
type fact [sha256.Size]byte

func newFact(parts ...string) fact { return sha256.Sum256([]byte(strings.Join(parts, "\x00"))) }

// Filter is a Bloom filter: a set that can only be asked whether it has a given fact. It never misses one that it has.
// The fewer bits it has for each, the more often it claims one that it has not.
// With single facts in it, any subset of a preview's changes can be checked, and 5,000 changes fit into a comment.
type Filter struct {
	Bits []byte `json:"bits"`
	// Probes is how many bits stand for one fact.
	Probes int `json:"probes"`
}

const (
	// With this many bits for each fact, one question in ten thousand million gets a wrong answer.
	ampleBits = 48
	// With this many, it is one in a million. A filter with fewer does not decide.
	enoughBits = 29
	maxProbes  = 64
)

// newFilter holds the facts in at most maxBytes.
func newFilter(facts []fact, maxBytes int) Filter {
	count := max(len(facts), 1)
	size := min(count*ampleBits/8, maxBytes)
	bitsPerFact := float64(8*size) / float64(count)
	filter := Filter{Bits: make([]byte, size), Probes: max(int(bitsPerFact*math.Ln2), 1)}
	for _, one := range facts {
		for index, mask := range filter.bitsOf(one) {
			filter.Bits[index] |= mask
		}
	}
	return filter
}

func (f Filter) isValid() bool { return len(f.Bits) > 0 && f.Probes >= 1 && f.Probes <= maxProbes }

func (f Filter) has(one fact) bool {
	for index, mask := range f.bitsOf(one) {
		if f.Bits[index]&mask == 0 {
			return false
		}
	}
	return true
}

// bitsOf yields the byte and the mask of each bit of a fact. ChaCha8 has a specification, so its numbers stay the same.
func (f Filter) bitsOf(one fact) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		numbers := rand.NewChaCha8(one)
		for range f.Probes {
			bit := numbers.Uint64() % uint64(8*len(f.Bits))
			if !yield(int(bit/8), 1<<(bit%8)) {
				return
			}
		}
	}
}
