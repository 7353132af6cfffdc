package deploy

import (
	"context"
	"time"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/task"
)

// timeToRemove is long because Pulumi deletes the stack's history too, one file after another.
const timeToRemove = 15 * time.Minute

// try makes one attempt, and fills outcome with it. It reports whether Pulumi has begun to change things.
func try(ctx context.Context, s *setup, relayEverything bool, outcome *Outcome) (started bool) {
	env, err := s.Tools.RelayedEnv(relayEverything)
	if err != nil {
		outcome.AddFailure(err)
		return false
	}
	a := &attempt{setup: s, outcome: outcome, env: env}
	defer a.dropHeadStart()
	defer a.showRestOfText(false) // After a bug, nothing is known.
	a.before, err = a.readState(ctx, a.readBesidePreview)
	if pulumi.IsNotFound(err) {
		outcome.AddFailure(s.missingStack(outcome, err))
		return false
	}
	if err != nil {
		outcome.AddFailure(err)
		return false
	}
	// The secrets are decrypted even after a cancellation, because the run's text cannot be published without hiding them.
	a.revealed = task.Start(func() (*pulumi.Revealed, error) { return a.revealSecrets(s.Grace.Ending) })
	if !s.isSelected && s.Project.HasFile() {
		s.isSelected = true
		// One more process at this moment would take the processor from the operation's start.
		s.Later.SelectAfter(ctx, s.stack, a.revealed.Done())
	}

	gates := newGatekeeper(a)
	last, noteErr := a.operate(ctx, gates)
	facts := a.factsOf(last)
	if s.AfterOperation != nil && facts.ended && facts.hasStarted() {
		s.AfterOperation()
	}
	a.conclude(ctx, last, facts)
	a.showRestOfText(!outcome.Withhold)
	outcome.AddFailure(noteErr)
	// A failed update leaves notes for its re-run in the stack's history, which takes a write to the backend.
	// That comes after conclude, which would take it for a write of another run.
	if s.Gates.NeedRecord && s.Operation.Plan == "" && facts.mayLeaveLateChanges() {
		gates.markLateForRerun(ctx, a.restOfOperation())
	}
	if s.RemoveAfter && outcome.Result.Failure == nil {
		outcome.AddFailure(a.removeStack(ctx))
	}
	return facts.hasStarted()
}

// operate passes the gates and runs the operation. It returns the last Pulumi process of that.
func (a *attempt) operate(ctx context.Context, gates *gatekeeper) (last execution, noteErr error) {
	// A resource that is to be deleted needs the provider version that made it, which the program may no longer name.
	a.Tools.InstallPlugins(ctx, a.Project.NotLocal(a.before.Providers))
	if a.Gates.areSet() {
		return a.applyThroughGates(ctx, gates)
	}
	return a.apply(ctx, engine.Job{Operation: a.Operation}, nil)
}

func (a *attempt) removeStack(ctx context.Context) error {
	a.Later.Wait(a.Grace.Waiting) // The stack must not be selected after it has gone.
	if err := a.keeper.RemoveStack(ctx, false, timeToRemove); err != nil {
		return result.Explain(err, result.ReasonOther).Within("remove: the destroy succeeded, but the stack may still be there: " + err.Error())
	}
	a.Log.Infof("Removed the stack %s", a.stack.Name)
	return nil
}
