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

// operator runs the operation of one attempt, in several rounds if a gate makes those necessary.
type operator struct {
	spec     Spec
	stack    pulumi.Stack
	log      *actions.Log
	clock    *phase.Clock
	setup    *setup
	guards   *guardPost
	executor *executor
	before   *pulumi.State

	// rounds are the updates that their plan has stopped halfway, and after which the attempt has gone on.
	rounds []*engine.Execution
	// noteErr is a failure to tell the post step how the run ended, which must not take the place of the run's own error.
	noteErr error
}

// operate passes the gates and runs the operation. It returns the last Pulumi process of that.
func (o *operator) operate(ctx context.Context, gates *gatekeeper) processOutcome {
	if o.spec.Gates.areSet() {
		return o.applyThroughGates(ctx, gates)
	}
	return o.apply(ctx, engine.Command{Operation: o.spec.Operation}, nil)
}

// apply runs the operation itself. planned is nil unless the gates have given it a plan.
func (o *operator) apply(ctx context.Context, command engine.Command, planned *plannedFrom) processOutcome {
	isFirstRound := len(o.rounds) == 0
	if isFirstRound {
		if err := o.lastChecks(ctx); err != nil {
			return neverStarted(err)
		}
	}
	hasOurPlan := planned != nil
	command.Operation.PlanIsFresh = hasOurPlan && o.isStillCurrent(ctx, *planned)
	command.SavePlan = o.before.HasSecretOutputs()
	// A fresh plan shows that no other run has had the stack since the guards were asked.
	asksAgain := !command.Operation.PlanIsFresh && (hasOurPlan || o.guards.isDue())
	ran := o.executeIfAdmitted(ctx, command, asksAgain)
	if isFirstRound {
		o.noteErr = o.noteWhatIsLeftToUndo(ran)
	}
	if ran.Execution != nil && o.isFalseAlarm(ran, hasOurPlan) {
		ran.err = nil
	}
	return ran
}

func (o *operator) executeIfAdmitted(ctx context.Context, command engine.Command, asksAgain bool) processOutcome {
	if asksAgain {
		if err := o.guards.admit(ctx); err != nil {
			return neverStarted(err)
		}
	}
	o.clock.Start(o.spec.Title, o.spec.operationTitle())
	return o.executor.execute(ctx, command)
}

// lastChecks comes right before the operation, which does not start if it fails.
func (o *operator) lastChecks(ctx context.Context) error {
	if err := o.checkNobodyCameBetween(ctx); err != nil {
		return err
	}
	if o.spec.Operation.Writes() {
		if err := o.guards.beforeChanges(ctx); err != nil {
			return err
		}
	}
	// From here on the post step has to assume that there is something to destroy.
	return o.setup.noteTemporary(journal.Temporary{Destroy: true, Remove: o.setup.created})
}

func (o *operator) noteWhatIsLeftToUndo(ran processOutcome) error {
	leftToUndo := journal.Temporary{Remove: o.setup.created}
	switch {
	case ran.Execution == nil:
		return o.setup.noteTemporary(leftToUndo)
	case ran.Ended:
		return o.setup.noteTemporary(leftToUndo.After(ran.Events, ran.Succeeded()))
	}
	return nil
}

// checkNobodyCameBetween reads the state once more, where we have judged it and no plan holds the operation to that:
// destroy-on-exit has found the stack empty, or the gates have passed the preview of a destroy or of a state migration.
func (o *operator) checkNobodyCameBetween(ctx context.Context) error {
	hasNoPlan := o.spec.Operation.Verb == pulumi.Destroy || o.executor.cannotPlan
	if !o.spec.Temporary && (!hasNoPlan || !o.spec.Gates.areSet()) {
		return nil
	}
	now, err := o.stack.EncryptedState(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		return err
	}
	if err != nil || !slices.Equal(now.URNs, o.before.URNs) {
		return result.Fail(result.ReasonLocked, "Another run changed the stack after this one had checked it.",
			"Nothing was changed. Run again, or set lock-timeout.")
	}
	return nil
}

// isFalseAlarm knows the two cases in which Pulumi complains of unexpected changes, and is wrong. It says so in the log.
func (o *operator) isFalseAlarm(ran processOutcome, hasOurPlan bool) bool {
	if result.ReasonOf(ran.err) != result.ReasonUnexpectedChanges {
		return false
	}
	if hasOurPlan && ran.Events.DidLessThanPlanned() {
		o.log.Warnf("A resource that the preview expected to replace did not need it. Pulumi calls that a failure of the plan, but all changes are applied.")
		return true
	}
	foundNoDrift := o.spec.Operation.Verb == pulumi.Refresh && ran.Events.Complete() && len(ran.Events.Changes()) == 0
	if foundNoDrift {
		o.log.Infof("Only the outputs of a referenced stack have changed. Pulumi counts that as a change, but it is not drift.")
	}
	return foundNoDrift
}
