package deploy

import (
	"slices"
	"strings"
	"time"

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
	// hadPending means that the state had pending operations, which a run can clear without any event.
	hadPending bool
	reason     result.Reason // of its failure
}

// hasStarted reports whether the run may have changed something, so that it must never be repeated.
func (f runFacts) hasStarted() bool {
	if f.startedChanges {
		return true
	}
	// A run that fails for a missing plugin has applied only the step of the stack itself, which changes no resource.
	return f.applied && f.reason != result.ReasonPlugin
}

// mayLeaveLateChanges reports whether an update has ended halfway for a fault or a refusal that a re-run may get past.
func (f runFacts) mayLeaveLateChanges() bool {
	reasons := []result.Reason{result.ReasonResource, result.ReasonProgram, result.ReasonForbiddenChange, result.ReasonNotPreviewed}
	return f.startedChanges && slices.Contains(reasons, f.reason)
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
	changedNothing := f.succeeded && f.provesStateUnchanged && !f.hadPending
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
	mayWaitForLonger bool // for a lock
	// mayTryBackendAgain means that tries are left, and that no lock or half-made stack of ours is in the way.
	mayTryBackendAgain bool
}

// nextStep is what follows an attempt.
type nextStep int

const (
	finish nextStep = iota
	// repeatWithoutRelay lets Pulumi look up a plugin's latest version, which it cannot do through the relay.
	repeatWithoutRelay
	waitForBackend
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
	case f.failure.MayPass() && f.mayTryBackendAgain:
		return waitForBackend
	case !f.mayWaitForLonger:
		return finish
	case reason == result.ReasonLocked:
		return waitForLock
	case wasRefused && f.writes:
		return waitIfLocked
	}
	return finish
}

// roundFacts is what is known about a gated update that has failed.
type roundFacts struct {
	number int
	// stoppedAt lists the resources at which the plan has stopped it, if nothing else went wrong.
	stoppedAt, stoppedAtBefore []string
	tookSteps                  bool
}

func (f roundFacts) leadsToAnother(limit int) bool {
	stoppedAtANewPlace := slices.ContainsFunc(f.stoppedAt, func(urn string) bool { return !slices.Contains(f.stoppedAtBefore, urn) })
	isGettingOn := f.tookSteps || stoppedAtANewPlace
	return len(f.stoppedAt) > 0 && isGettingOn && f.number < limit
}

// stateFacts compares the state that is read after a run with that run. The lock is free by then.
type stateFacts struct {
	// processEnded is zero where the backend, and not the CLI, dates a state. lastStepBy is zero without a summary.
	processEnded, lastStepBy time.Time
	// These are the State's fields of the same names, before the run and now.
	writtenBefore, written   time.Time
	modifiedBefore, modified time.Time
	// hasOtherOutputs means that the run succeeded, and left other outputs than the state has.
	hasOtherOutputs bool
}

// isAnotherRuns reports whether the next run has already written the state. Only a time that has changed counts, because
// an earlier run's clock may have been ahead of ours.
func (f stateFacts) isAnotherRuns() bool {
	wasWrittenLater := !f.processEnded.IsZero() && f.written.After(f.processEnded) && !f.written.Equal(f.writtenBefore)
	wasModifiedLater := !f.lastStepBy.IsZero() && !f.modified.Before(f.lastStepBy) && f.modified.After(f.modifiedBefore)
	return wasWrittenLater || wasModifiedLater || f.hasOtherOutputs
}
