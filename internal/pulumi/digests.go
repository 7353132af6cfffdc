package pulumi

import (
	"crypto/sha256"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// OutputDigests stand for a stack's outputs, in little memory. One that holds a secret has the zero digest.
type OutputDigests map[string][sha256.Size]byte

func digestsOf(outputs map[string]any) OutputDigests {
	digests := OutputDigests{}
	for name, value := range outputs {
		switch {
		case value == nil: // Pulumi may drop a null on the way.
		case diff.HoldsSecret(value):
			digests[name] = [sha256.Size]byte{}
		default:
			digests[name] = sha256.Sum256([]byte(jsontext.Compact(value)))
		}
	}
	return digests
}

// Contradict reports whether the outputs that a stack has read are surely no longer the present ones. It is false for nil.
// Secrets do not count: a reader that cannot decrypt one does not get it.
func (d OutputDigests) Contradict(present OutputDigests) bool {
	if d == nil {
		return false
	}
	var secret [sha256.Size]byte
	for name, digest := range present {
		if digest != secret && digest != d[name] {
			return true
		}
	}
	for name := range d {
		_, isThere := present[name]
		if !isThere {
			return true
		}
	}
	return false
}
