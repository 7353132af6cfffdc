package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

// updater runs the operation of one attempt, in several rounds if a gate makes those necessary.
type updater struct {
	spec     Spec
	stack    pulumi.Stack
	log      *actions.Log
	clock    *phase.Clock
	setup    *setup
	executor *executor
	before   *pulumi.State

	// rounds are the updates that their plan has stopped halfway, and after which the attempt has gone on.
	rounds []*engine.Execution
	// noteErr is a failure to tell the post step how the run ended, which must not take the place of the run's own error.
	noteErr error
}

// operate passes the gates and runs the operation. It returns the last Pulumi process of that.
func (u *updater) operate(ctx context.Context, gates *gatekeeper) execution {
	if u.spec.Gates.areSet() {
		return u.applyThroughGates(ctx, gates)
	}
	return u.apply(ctx, engine.Command{Operation: u.spec.Operation}, nil)
}

// apply runs the operation itself. planned is nil unless the gates have given it a plan.
func (u *updater) apply(ctx context.Context, command engine.Command, planned *plannedFrom) execution {
	isFirstRound := len(u.rounds) == 0
	if isFirstRound {
		if err := u.announce(ctx); err != nil {
			return neverStarted(err)
		}
	}
	hasOurPlan := planned != nil
	command.Operation.PlanIsFresh = hasOurPlan && u.isStillCurrent(ctx, *planned)
	command.SavePlan = u.before.HasSecretOutputs()
	u.clock.Start(u.spec.Title, u.spec.operationTitle())
	ran := u.executor.execute(ctx, command)
	if isFirstRound {
		u.noteErr = u.noteWhatIsLeftToUndo(ran)
	}
	if ran.Execution != nil && u.isFalseAlarm(ran, hasOurPlan) {
		ran.err = nil
	}
	return ran
}

func (u *updater) announce(ctx context.Context) error {
	if err := u.checkNobodyCameBetween(ctx); err != nil {
		return err
	}
	if u.spec.Operation.Writes() {
		for _, guard := range u.setup.guards {
			if err := guard.BeforeChanges(ctx, u.stack); err != nil {
				return err
			}
		}
	}
	// From here on the post step has to assume that there is something to destroy.
	return u.setup.noteTemporary(journal.Temporary{Destroy: true, Remove: u.setup.created})
}

func (u *updater) noteWhatIsLeftToUndo(ran execution) error {
	leftToUndo := journal.Temporary{Remove: u.setup.created}
	switch {
	case ran.Execution == nil:
		return u.setup.noteTemporary(leftToUndo)
	case ran.Ended:
		return u.setup.noteTemporary(leftToUndo.After(ran.Events, ran.Succeeded()))
	}
	return nil
}

// checkNobodyCameBetween reads the state once more, where we have judged it and no plan holds the operation to that:
// destroy-on-exit has found the stack empty, or forbid has passed the preview of a destroy.
func (u *updater) checkNobodyCameBetween(ctx context.Context) error {
	isGatedDestroy := u.spec.Operation.Verb == pulumi.Destroy && len(u.spec.Gates.Forbid) > 0
	if !u.spec.Temporary && !isGatedDestroy {
		return nil
	}
	now, err := u.stack.EncryptedState(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		return err
	}
	if err != nil || !slices.Equal(now.URNs, u.before.URNs) {
		return result.Fail(result.ReasonLocked, "Another run changed the stack after this one had checked it.",
			"Nothing was changed. Run again, or set lock-timeout.")
	}
	return nil
}

// isFalseAlarm knows the two cases in which Pulumi complains of unexpected changes, and is wrong. It says so in the log.
func (u *updater) isFalseAlarm(ran execution, hasOurPlan bool) bool {
	if result.ReasonOf(ran.err) != result.ReasonUnexpectedChanges {
		return false
	}
	if hasOurPlan && ran.Events.DidLessThanPlanned() {
		u.log.Warnf("A resource that the preview expected to replace did not need it. Pulumi calls that a failure of the plan, but all changes are applied.")
		return true
	}
	foundNoDrift := u.spec.Operation.Verb == pulumi.Refresh && ran.Events.Complete() && len(ran.Events.Changes()) == 0
	if foundNoDrift {
		u.log.Infof("Only the outputs of a referenced stack have changed. Pulumi counts that as a change, but it is not drift.")
	}
	return foundNoDrift
}
