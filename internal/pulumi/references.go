package pulumi

import (
	"crypto/sha256"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/stackhand/stackhand/internal/diff"
	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/result"
)

// OutputDigests stand for a stack's outputs, in little memory. One that holds a secret has the zero digest.
type OutputDigests map[string][sha256.Size]byte

func digestsOf(outputs object) OutputDigests {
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

// OutputDigests are those of the stack's own outputs.
func (s *State) OutputDigests() OutputDigests { return digestsOf(s.outputs) }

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

func (s *State) addReference(resource apitype.ResourceV3) {
	name := result.ReferencedStack(string(resource.ID), resource.Inputs)
	s.References = append(s.References, name)
	outputs, isThere := resource.Outputs["outputs"].(object)
	if !isThere || diff.IsSecret(outputs) {
		return
	}
	if s.Seen == nil {
		s.Seen = map[string]OutputDigests{}
	}
	s.Seen[name] = digestsOf(outputs)
}
