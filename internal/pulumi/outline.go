package pulumi

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/redact"
)

// Outline is the little that a step keeps of each of many states. It never stands in for an operation's own read: another
// run may have changed the outputs since, or made a secret that this one prints.
type Outline struct {
	// References name the stacks that the program has read, as it wrote them.
	References []string
	// Resources counts what a destroy would delete, and Counted what Pulumi counts in an update's summary.
	Resources, Counted int
	// Written is when the state was saved. Modified has each second in which a resource was last changed.
	Written  time.Time
	Modified []time.Time

	encryption stackconfig.Encryption
	// outputs are the stack's own, and read those that it has got under each reference. Secrets are in their wrappers.
	outputs object
	read    map[string]object
}

// Outline keeps far less than the state.
func (s *State) Outline() Outline {
	return Outline{
		References: s.References,
		Resources:  s.Resources(),
		Counted:    s.counted,
		Written:    s.Written,
		Modified:   slices.Collect(maps.Keys(s.modifiedSeconds)),
		encryption: s.Encryption,
		outputs:    s.outputs,
		read:       s.read,
	}
}

// OutputsAsState is a state that has nothing but the stack's outputs.
func (o Outline) OutputsAsState() *State {
	state := &State{Encryption: o.encryption, Written: o.Written}
	state.setOutputs(o.outputs)
	return state
}

// HasSecretOutputs reports whether any stack output is or holds a secret.
func (o Outline) HasSecretOutputs() bool { return diff.HoldsSecret(o.outputs) }

// HasOutdated reports whether the outputs that it has read under a reference are surely no longer those of the upstream.
// One that has none would hand on nothing but nulls.
func (o Outline) HasOutdated(reference string, upstream Outline) bool {
	return len(upstream.outputs) > 0 && contradict(o.read[reference], upstream.outputs)
}

// contradict leaves out what is still in a secret's wrapper. It is false if nothing is known of what was read.
func contradict(read, present object) bool {
	if read == nil || diff.IsSecret(read) {
		return false
	}
	// Pulumi may drop a null on the way, so that counts as no output.
	differs := func(name string) bool {
		return !diff.HoldsSecret(present[name]) && jsontext.Compact(read[name]) != jsontext.Compact(present[name])
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(present)), differs) || slices.ContainsFunc(slices.Collect(maps.Keys(read)), differs)
}

// RevealOutputs takes the stack's own outputs, and those that it has read, out of their wrappers.
func (s Stack) RevealOutputs(ctx context.Context, outline Outline) (Outline, error) {
	revealed, err := s.openWithPassphrase(ctx, outline)
	if err == nil {
		return revealed, nil
	}
	state, err := s.decryptedState(ctx)
	if err != nil {
		return Outline{}, err
	}
	return state.Outline().open(ctx, config.NopDecrypter)
}

// openWithPassphrase tries ours even behind a wrapper. A wrong one opens nothing.
func (s Stack) openWithPassphrase(ctx context.Context, o Outline) (Outline, error) {
	passphrase, hasPassphrase := Passphrase(s.Env, s.Dir)
	if !hasPassphrase || o.encryption.Provider != stackconfig.Passphrase {
		return Outline{}, errOnlyCLIDecrypts
	}
	decrypter, err := passphraseDecrypter(passphrase, o.encryption.Salt)
	if err != nil {
		return Outline{}, err
	}
	return o.open(ctx, decrypter)
}

func (o Outline) open(ctx context.Context, decrypter config.Decrypter) (Outline, error) {
	opener := &opener{decrypter: decrypter}
	o.outputs, _ = opener.open(ctx, redact.FromOutput, "", o.outputs).(object)
	o.read = maps.Clone(o.read)
	for reference, outputs := range o.read {
		o.read[reference], _ = opener.open(ctx, redact.FromOutput, "", outputs).(object)
	}
	return o, opener.err
}
