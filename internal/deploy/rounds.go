package deploy

import (
	"context"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/gate/urnglob"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

// A program can declare a resource inside apply(), where no preview sees it. The gates' plan stops the update cleanly
// before such a resource. It is then previewed, judged and applied in another round.

const (
	maxRounds       = 10
	lockWaitInRound = 3 * time.Second
)

// applyThroughGates returns the last Pulumi process. The earlier updates are in o.rounds.
func (o *operator) applyThroughGates(ctx context.Context, gates *gatekeeper) processOutcome {
	lockDeadline := time.Now()
	previewed := o.before
	for {
		command := engine.Command{Operation: o.restOfOperation()}
		preview, plan := gates.pass(ctx, command.Operation, len(o.rounds) > 0)
		if preview.err != nil || !command.Operation.Writes() {
			return preview
		}
		var planned *plannedFrom
		if plan != "" {
			planned = &plannedFrom{preview: preview.Execution, state: previewed}
			command.Operation.Plan = plan
			command.Env = gates.recordChecker.marks()
		}
		ran := o.apply(ctx, command, planned)
		switch {
		case plan != "" && o.needsAnotherRound(ran):
			o.rounds = append(o.rounds, ran.Execution)
			lockDeadline = time.Now().Add(o.spec.LockTimeout)
			o.log.Infof("The plan has stopped the update at a step that no preview could show, such as a resource that is declared inside apply(). " +
				"That step is now previewed and judged.")
		case o.lostTheLockBetweenRounds(ran) && time.Now().Before(lockDeadline):
			o.log.Infof("%v Waiting for up to %s more.", ran.err, time.Until(lockDeadline).Round(time.Second))
			o.guards.hasWaited = true
			_ = task.Sleep(ctx, lockWaitInRound) // What follows reports a cancellation.
		default:
			return ran
		}
		// The next preview may print a secret that this round has made.
		current, err := o.executor.secrets.learnCurrent(ctx)
		if err != nil {
			return neverStarted(err)
		}
		o.executor.showRestOfText(ran.Execution == nil || !ran.Events.FailedToSave())
		previewed = current.State
	}
}

func (o *operator) needsAnotherRound(ran processOutcome) bool {
	if ran.err == nil || ran.Execution == nil || !ran.Ended || result.ReasonOf(ran.err) == result.ReasonCancelled {
		return false
	}
	facts := roundFacts{
		number:    len(o.rounds) + 1,
		stoppedAt: ran.Events.StoppedByPlan(),
		tookSteps: slices.ContainsFunc(ran.Events.Changes(), result.Change.TookEffect),
	}
	for _, round := range o.rounds {
		facts.stoppedAtBefore = append(facts.stoppedAtBefore, round.Events.StoppedByPlan()...)
	}
	return facts.leadsToAnother(maxRounds)
}

func (o *operator) lostTheLockBetweenRounds(ran processOutcome) bool {
	hasApplied := ran.Execution != nil && ran.Events.Applied()
	return len(o.rounds) > 0 && result.ReasonOf(ran.err) == result.ReasonLocked && !hasApplied
}

// restOfOperation keeps a later round from replacing on request what an earlier one has just replaced or made.
func (o *operator) restOfOperation() pulumi.Operation {
	if len(o.rounds) == 0 {
		return o.spec.Operation
	}
	isNew := map[string]bool{}
	for _, round := range o.rounds {
		for _, change := range round.Events.Changes() {
			if change.TookEffect() && !change.OldCopy {
				isNew[change.URN] = true
			}
		}
	}
	rest := o.spec.Operation.WithAllReplaces()
	patterns := rest.Replaces
	rest.Replaces = nil
	for _, urn := range o.before.URNs {
		isAskedFor := slices.ContainsFunc(patterns, func(pattern string) bool { return urnglob.Fits(pattern, urn) })
		if isAskedFor && !isNew[urn] && !result.IsBookkeeping(urn) {
			rest.Replaces = append(rest.Replaces, urn)
		}
	}
	return rest
}
