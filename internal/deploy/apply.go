package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/journal"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// apply runs the operation itself. planned is nil unless the gates have given it a plan.
// noteErr is a failure to tell the post step how the run ended, which must not take the place of the run's own error.
func (a *attempt) apply(ctx context.Context, job engine.Job, planned *plannedFrom) (ran execution, noteErr error) {
	isFirstRound := len(a.rounds) == 0
	if isFirstRound {
		if err := a.announce(ctx); err != nil {
			return neverStarted(err), nil
		}
	}
	hasOurPlan := planned != nil
	job.Operation.PlanIsFresh = hasOurPlan && a.isStillCurrent(ctx, *planned)
	job.SavePlan = a.before.HasSecretOutputs()
	a.clock.Start(a.Title, a.operationTitle())
	ran = a.execute(ctx, job)
	if isFirstRound {
		noteErr = a.noteWhatIsLeftToUndo(ran)
	}
	if ran.Execution != nil && a.isFalseAlarm(ran, hasOurPlan) {
		ran.err = nil
	}
	return ran, noteErr
}

func (a *attempt) announce(ctx context.Context) error {
	if err := a.checkNobodyCameBetween(ctx); err != nil {
		return err
	}
	if a.Guard != nil && a.Operation.Writes() {
		if err := a.Guard.BeforeChanges(ctx, a.stack); err != nil {
			return err
		}
	}
	// From here on the post step has to assume that there is something to destroy.
	return a.noteTemporary(journal.Temporary{Destroy: true, Remove: a.created})
}

func (a *attempt) noteWhatIsLeftToUndo(ran execution) error {
	leftToUndo := journal.Temporary{Remove: a.created}
	switch {
	case ran.Execution == nil:
		return a.noteTemporary(leftToUndo)
	case ran.Ended:
		return a.noteTemporary(leftToUndo.After(ran.Events, ran.Succeeded()))
	}
	return nil
}

// checkNobodyCameBetween reads the state once more, where we have judged it and no plan holds the operation to that:
// destroy-on-exit has found the stack empty, or forbid has passed the preview of a destroy.
func (a *attempt) checkNobodyCameBetween(ctx context.Context) error {
	isGatedDestroy := a.Operation.Verb == pulumi.Destroy && len(a.Gates.Forbid) > 0
	if !a.Temporary && !isGatedDestroy {
		return nil
	}
	now, err := a.stack.EncryptedState(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		return err
	}
	if err != nil || !slices.Equal(now.URNs, a.before.URNs) {
		return result.Fail(result.ReasonLocked, "Another run changed the stack after this one had checked it.",
			"Nothing was changed. Run again, or set lock-timeout.")
	}
	return nil
}

// isFalseAlarm knows the two cases in which Pulumi complains of unexpected changes, and is wrong. It says so in the log.
func (a *attempt) isFalseAlarm(ran execution, hasOurPlan bool) bool {
	if result.ReasonOf(ran.err) != result.ReasonUnexpectedChanges {
		return false
	}
	if hasOurPlan && ran.Events.DidLessThanPlanned() {
		a.Log.Warnf("A resource that the preview expected to replace did not need it. Pulumi calls that a failure of the plan, but all changes are applied.")
		return true
	}
	foundNoDrift := a.Operation.Verb == pulumi.Refresh && ran.Events.Complete() && len(ran.Events.Changes()) == 0
	if foundNoDrift {
		a.Log.Infof("Only the outputs of a referenced stack have changed. Pulumi counts that as a change, but it is not drift.")
	}
	return foundNoDrift
}
