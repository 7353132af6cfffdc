package deploy

import (
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// runFacts is what is known about the last Pulumi process of an attempt.
type runFacts struct {
	writes    bool // its operation may change the stack
	ended     bool
	succeeded bool
	// applied means that the engine got as far as a real step, and startedChanges that a step was about to change a resource.
	applied, startedChanges bool
	// provesStateUnchanged means that the events show no change, no new secret and the same outputs.
	provesStateUnchanged bool
	reason               result.Reason // of its failure
}

// hasStarted reports whether the run may have changed something, so that it must never be repeated.
func (f runFacts) hasStarted() bool {
	// A plugin is loaded after the stack's own step, which changes no resource.
	return f.startedChanges || f.applied && f.reason != result.ReasonPlugin
}

// afterRun is where the outputs come from once a run is over.
type afterRun int

const (
	keepEarlierState afterRun = iota
	readStateAgain
	// stateIsUnknown is for a run that was left to the post step: what it is still creating is not in the state.
	stateIsUnknown
)

func (f runFacts) stateAfterwards() afterRun {
	// Missing events prove nothing: on a full disk Pulumi goes on without them.
	changedNothing := f.succeeded && f.provesStateUnchanged
	neverHadTheStack := f.reason == result.ReasonLocked && !f.hasStarted()
	switch {
	case !f.writes || changedNothing || neverHadTheStack:
		return keepEarlierState
	case !f.ended:
		return stateIsUnknown
	}
	return readStateAgain
}

// attemptFacts is what decides whether there is another attempt.
type attemptFacts struct {
	failure          *result.Failure // nil for a success
	started          bool
	writes           bool
	relayedAll       bool
	mayWaitForLonger bool
}

// nextStep is what follows an attempt.
type nextStep int

const (
	finish nextStep = iota
	// repeatWithoutRelay lets Pulumi look up a plugin's latest version, which it cannot do through the relay.
	repeatWithoutRelay
	waitForLock
	// waitIfLocked is for a gate's refusal. A preview in the middle of another run's update has not seen what we would change.
	waitIfLocked
)

func (f attemptFacts) next() nextStep {
	if f.failure == nil || f.started {
		return finish
	}
	reason := f.failure.Reason
	neededLookup := reason == result.ReasonPlugin && strings.Contains(f.failure.Error(), "GetLatestVersion")
	wasRefused := reason == result.ReasonNotPreviewed || reason == result.ReasonForbiddenChange
	switch {
	case neededLookup && f.relayedAll:
		return repeatWithoutRelay
	case !f.mayWaitForLonger:
		return finish
	case reason == result.ReasonLocked:
		return waitForLock
	case wasRefused && f.writes:
		return waitIfLocked
	}
	return finish
}
