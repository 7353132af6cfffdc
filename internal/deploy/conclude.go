package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

func (a *attempt) factsOf(last execution) runFacts {
	facts := runFacts{reason: result.ReasonOf(last.err), hadPending: len(a.before.Pending) > 0}
	if last.Execution != nil {
		facts.writes = last.Operation.Writes()
		facts.ended = last.Ended
		facts.succeeded = last.Succeeded()
		facts.applied = last.Events.Applied()
		facts.startedChanges = last.Events.StartedChanges()
		facts.provesStateUnchanged = last.Events.LeftStateAlone(a.before.PublicOutputs())
	}
	if len(a.rounds) > 0 {
		facts.ended = facts.ended || !facts.writes
		facts.writes = true
		facts.applied = true
		facts.startedChanges = true
		facts.provesStateUnchanged = false
	}
	return facts
}

// conclude fills the outcome from the attempt's Pulumi processes and from the state.
func (a *attempt) conclude(ctx context.Context, last execution, facts runFacts) {
	r := &a.outcome.Result
	before, err := a.revealed.Wait()
	isSuccessfulUpdate := facts.writes && facts.succeeded
	hasWritten := facts.applied || isSuccessfulUpdate
	if err != nil && !hasWritten {
		// The run was stopped for this or has failed for the same reason, so its own error would only mislead.
		a.outcome.Runs = nil
		a.outcome.AddFailure(err)
		return
	}
	if err != nil {
		before = a.revealAfterAll(last)
	}
	if last.Execution != nil {
		a.describe(last)
	}
	for _, round := range slices.Backward(a.rounds) {
		r.AddEarlierRound(round.Events)
	}
	a.outcome.AddFailure(last.err)

	switch facts.stateAfterwards() {
	case keepEarlierState:
		adopt(a.outcome, before)
		a.sortPending(ctx, r)
	case stateIsUnknown:
		a.noteWhatDidNotRun(last)
		a.outcome.Withhold = true
		a.markUnsaved(last.Execution, nil)
		return
	case readStateAgain:
		a.noteWhatDidNotRun(last)
		a.readAfter(before, a.lastUpdate(last))
	}
	if len(r.Pending) == 0 && r.Outputs != nil {
		r.DropPendingWarning()
	}
}

// revealAfterAll tries once more for the secrets that could not be read beside an update, which has gone on without them.
func (a *attempt) revealAfterAll(last execution) *pulumi.Revealed {
	before, err := a.revealSecrets(a.Grace.Ending)
	if err == nil {
		if last.Ended {
			last.ShowHeldText(a.Grace.Ending)
		}
		return before
	}
	a.outcome.Result.TextDropped = true
	a.Log.Warnf("%s The reason: %v", a.outcome.Result.WhereTheTextIs(), err)
	return &pulumi.Revealed{State: a.before, Outputs: a.before.PublicOutputs()}
}

// lastUpdate is the last process that had the stack to itself.
func (a *attempt) lastUpdate(last execution) execution {
	isUpdate := last.Execution != nil && last.Operation.Writes()
	hasApplied := isUpdate && last.Events.Applied()
	if len(a.rounds) == 0 || hasApplied {
		return last
	}
	return execution{Execution: a.rounds[len(a.rounds)-1], err: last.err}
}

// describe puts what a run's events, text and exit code say into the result.
func (a *attempt) describe(last execution) {
	r := &a.outcome.Result
	// expect-no-changes fails only after it has seen everything. A plan's violation has the same reason, but an error event.
	onlyFoundChanges := result.ReasonOf(last.err) == result.ReasonUnexpectedChanges && len(last.Events.Errors()) == 0
	last.Events.Fill(r, last.Succeeded() || last.err == nil || onlyFoundChanges)
	r.UpdateURL = last.UpdateURL()
	stoppedInOwnPreview := !last.Events.Applied() && len(r.Changes) > 0
	r.Preview = !last.Operation.Writes() || stoppedInOwnPreview

	// When a gate refuses, the 0 of its preview would only mislead.
	isRefusedPreview := a.Operation.Writes() && !last.Operation.Writes() && last.ExitCode == 0
	if last.Ended && !isRefusedPreview {
		r.ExitCode = new(last.ExitCode)
	}
	// An update saves what it has read from other stacks in its own state, from which the secrets are learnt after all.
	if a.upstreamErr != nil && !last.Events.Applied() {
		a.withhold(a.upstreamErr)
	}
	if !last.Succeeded() || r.TextDropped {
		return
	}
	for _, cause := range last.Events.Errors() {
		r.Warnings = slices.Insert(r.Warnings, 0, result.Notice{URN: cause.URN, Message: "error: " + cause.Message, Count: 1})
		a.ignoredErrors = append(a.ignoredErrors, cause)
	}
	if last.Operation.Verb == pulumi.Preview && a.before.HasSecretOutputs() {
		names, _ := pulumi.PlannedOutputChanges(last.Operation.Plan) // Without a plan, the events are all that we know.
		outputs := a.before.PublicOutputs()
		noteOutputChanges(r, names, outputs, outputs)
	}
}

func (a *attempt) noteWhatDidNotRun(last execution) {
	failure := a.outcome.Result.Failure
	if failure == nil || last.Execution == nil || !last.Events.Applied() || last.Operation.Verb == pulumi.Refresh {
		return
	}
	var declared []string
	if last.Operation.Verb == pulumi.Up {
		declared = a.Project.ResourceNames()
	}
	failure.NotRun = last.Events.NotRun(a.before.URNs, declared)
}
