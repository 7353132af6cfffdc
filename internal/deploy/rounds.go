package deploy

import (
	"context"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/task"
)

// A program can declare a resource inside apply(), where no preview sees it. The gates' plan stops the update cleanly
// before such a resource. It is then previewed, judged and applied in another round.

const (
	maxRounds       = 10
	lockWaitInRound = 3 * time.Second
)

// applyThroughGates returns the last Pulumi process. The earlier updates are in a.rounds.
func (a *attempt) applyThroughGates(ctx context.Context, gates *gatekeeper) (last execution, noteErr error) {
	defer gates.warnOfIdleRules()
	lockDeadline := time.Now()
	previewed := a.before
	for {
		job := engine.Job{Operation: a.restOfOperation()}
		preview, plan := gates.pass(ctx, job.Operation)
		if preview.err != nil || !job.Operation.Writes() {
			return preview, noteErr
		}
		var planned *plannedFrom
		if plan != "" {
			planned = &plannedFrom{preview: preview.Execution, state: previewed}
			job.Operation.Plan = plan
			job.Env = gates.lateMarks()
		}
		ran, err := a.apply(ctx, job, planned)
		if err != nil {
			noteErr = err
		}
		switch {
		case plan != "" && a.needsAnotherRound(ran):
			a.rounds = append(a.rounds, ran.Execution)
			lockDeadline = time.Now().Add(a.LockTimeout)
			a.Log.Infof("The plan has stopped the update at a step that no preview could show, such as a resource that is declared inside apply(). " +
				"That step is now previewed and judged.")
		case a.lostTheLockBetweenRounds(ran) && time.Now().Before(lockDeadline):
			a.Log.Infof("%v Waiting for up to %s more.", ran.err, time.Until(lockDeadline).Round(time.Second))
			_ = task.Sleep(ctx, lockWaitInRound) // What follows reports a cancellation.
		default:
			return ran, noteErr
		}
		// The next preview may print a secret that this round has made.
		current, err := a.currentState(ctx)
		if err != nil {
			return neverStarted(err), noteErr
		}
		a.showRestOfText(!ran.Events.FailedToSave())
		previewed = current.State
	}
}

func (a *attempt) needsAnotherRound(ran execution) bool {
	if ran.err == nil || ran.Execution == nil || !ran.Ended || result.ReasonOf(ran.err) == result.ReasonCancelled {
		return false
	}
	facts := roundFacts{
		number:    len(a.rounds) + 1,
		stoppedAt: ran.Events.StoppedByPlan(),
		tookSteps: slices.ContainsFunc(ran.Events.Changes(), result.Change.TookEffect),
	}
	for _, round := range a.rounds {
		facts.stoppedAtBefore = append(facts.stoppedAtBefore, round.Events.StoppedByPlan()...)
	}
	return facts.leadsToAnother(maxRounds)
}

func (a *attempt) lostTheLockBetweenRounds(ran execution) bool {
	return len(a.rounds) > 0 && result.ReasonOf(ran.err) == result.ReasonLocked && ran.Execution != nil && !ran.Events.Applied()
}

// restOfOperation keeps a later round from replacing on request what an earlier one has just replaced or made.
func (a *attempt) restOfOperation() pulumi.Operation {
	if len(a.rounds) == 0 {
		return a.Operation
	}
	isNew := map[string]bool{}
	for _, round := range a.rounds {
		for _, change := range round.Events.Changes() {
			if change.TookEffect() && !change.OldCopy {
				isNew[change.URN] = true
			}
		}
	}
	rest := a.Operation.WithAllReplaces()
	patterns := rest.Replaces
	rest.Replaces = nil
	for _, urn := range a.before.URNs {
		isAskedFor := slices.ContainsFunc(patterns, func(pattern string) bool { return gate.Fits(pattern, urn) })
		if isAskedFor && !isNew[urn] && !result.IsBookkeeping(urn) {
			rest.Replaces = append(rest.Replaces, urn)
		}
	}
	return rest
}
