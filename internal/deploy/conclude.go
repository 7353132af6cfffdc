package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

// conclusion fills an outcome from an attempt's Pulumi processes and from the state.
type conclusion struct {
	request Request
	owner   *engine.LockOwner
	clock   *phase.Clock
	secrets *secretReader
	before  *pulumi.State
	rounds  []*engine.Execution
	outcome *Outcome

	// ignoredErrors are those that Pulumi has reported in a run that succeeded all the same.
	ignoredErrors []result.Cause
}

func factsOf(last processOutcome, before *pulumi.State, hasEarlierRounds bool) runFacts {
	facts := runFacts{reason: result.ReasonOf(last.err), hadPending: len(before.Pending) > 0}
	if last.Execution != nil {
		facts.writes = last.Operation.Writes()
		facts.ended = last.Ended
		facts.succeeded = last.Succeeded()
		facts.applied = last.Events.Applied()
		facts.startedChanges = last.Events.StartedChanges()
		facts.provesStateUnchanged = last.Events.LeftStateAlone(before.PublicOutputs())
	}
	if hasEarlierRounds {
		facts.ended = facts.ended || !facts.writes
		facts.writes = true
		facts.applied = true
		facts.startedChanges = true
		facts.provesStateUnchanged = false
	}
	return facts
}

func (c *conclusion) conclude(ctx context.Context, last processOutcome, facts runFacts) {
	r := &c.outcome.Result
	before, err := c.secrets.earlier.Wait()
	isSuccessfulUpdate := facts.writes && facts.succeeded
	hasWritten := facts.applied || isSuccessfulUpdate
	if err != nil && !hasWritten {
		// The run was stopped for this or has failed for the same reason, so its own error would only mislead.
		c.outcome.Runs = nil
		c.outcome.AddFailure(err)
		return
	}
	if err != nil {
		before = c.revealAfterAll(last)
	}
	if last.Execution != nil {
		c.describe(last)
	}
	for _, round := range slices.Backward(c.rounds) {
		r.AddEarlierRound(round.Events)
	}
	c.outcome.AddFailure(last.err)

	switch facts.stateAfterwards() {
	case keepEarlierState:
		c.outcome.adopt(before)
		sortPending(ctx, c.request, r, c.owner)
	case stateIsUnknown:
		c.noteWhatDidNotRun(last)
		c.outcome.Withhold = true
		c.markUnsaved(last.Execution, nil)
		return
	case readStateAgain:
		c.noteWhatDidNotRun(last)
		c.readAfter(before, c.lastUpdate(last))
	}
	if len(r.Pending) == 0 && r.Outputs != nil {
		r.DropPendingWarning()
	}
}

// revealAfterAll tries once more for the secrets that could not be read beside an update, which has gone on without them.
func (c *conclusion) revealAfterAll(last processOutcome) *pulumi.Revealed {
	before, err := c.secrets.learnEarlier()
	if err == nil {
		if last.Ended {
			last.ShowHeldText(c.request.Grace.Ending)
		}
		return before
	}
	c.outcome.Result.TextDropped = true
	c.request.Log.Warnf("%s The reason: %v", c.outcome.Result.WhereTheTextIs(), err)
	return &pulumi.Revealed{State: c.before, Outputs: c.before.PublicOutputs()}
}

// lastUpdate is the last process that had the stack to itself.
func (c *conclusion) lastUpdate(last processOutcome) processOutcome {
	isUpdate := last.Execution != nil && last.Operation.Writes()
	hasApplied := isUpdate && last.Events.Applied()
	if len(c.rounds) == 0 || hasApplied {
		return last
	}
	return processOutcome{Execution: c.rounds[len(c.rounds)-1], err: last.err}
}

// describe puts what a run's events, text and exit code say into the result.
func (c *conclusion) describe(last processOutcome) {
	r := &c.outcome.Result
	// expect-no-changes fails only after it has seen everything. A plan's violation has the same reason, but an error event.
	onlyFoundChanges := result.ReasonOf(last.err) == result.ReasonUnexpectedChanges && len(last.Events.Errors()) == 0
	last.Events.Fill(r, last.Succeeded() || last.err == nil || onlyFoundChanges)
	if c.request.Refactoring.Restate != nil && !last.Operation.Writes() && r.HasChanges != nil {
		r.Restate(c.request.Refactoring.Restate(r.Changes))
	}
	r.UpdateURL = last.UpdateURL()
	stoppedInOwnPreview := !last.Events.Applied() && len(r.Changes) > 0
	r.Preview = !last.Operation.Writes() || stoppedInOwnPreview

	// When a gate refuses, the 0 of its preview would only mislead.
	isRefusedPreview := c.request.Operation.Writes() && !last.Operation.Writes() && last.ExitCode == 0
	if last.Ended && !isRefusedPreview {
		r.ExitCode = new(last.ExitCode)
	}
	// An update saves what it has read from other stacks in its own state, from which the secrets are learnt after all.
	if c.secrets.upstreamErr != nil && !last.Events.Applied() {
		c.withhold(c.secrets.upstreamErr)
	}
	if !last.Succeeded() || r.TextDropped {
		return
	}
	for _, cause := range last.Events.Errors() {
		r.Warnings = slices.Insert(r.Warnings, 0, result.Notice{URN: cause.URN, Message: "error: " + cause.Message, Count: 1})
		c.ignoredErrors = append(c.ignoredErrors, cause)
	}
	if last.Operation.Verb == pulumi.Preview && last.Operation.Plan != "" {
		c.describeSecretOutputs(last.Operation.Plan)
	}
}

// describeSecretOutputs adds what only a plan shows. Without a readable one, the events are all that we know.
func (c *conclusion) describeSecretOutputs(plan string) {
	r := &c.outcome.Result
	names, _ := pulumi.PlannedOutputChanges(plan)
	outputs := c.before.PublicOutputs()
	noteOutputChanges(r, names, outputs, outputs)
	c.outcome.UnknownSecrets = c.owner.Stack.UnknownSecretOutputs(c.request.Grace.Ending, plan, c.before.Encryption)
	for i, output := range r.OutputChanges {
		isUnknown := slices.ContainsFunc(c.outcome.UnknownSecrets, func(name string) bool { return diff.Whole(name, nil, nil).Path == output.Path })
		if isUnknown && output.Old != nil {
			r.OutputChanges[i].Note = diff.NoteUncertain
		}
	}
}

func (c *conclusion) noteWhatDidNotRun(last processOutcome) {
	failure := c.outcome.Result.Failure
	if failure == nil || last.Execution == nil || !last.Events.Applied() || last.Operation.Verb == pulumi.Refresh {
		return
	}
	var declared []string
	if last.Operation.Verb == pulumi.Up {
		declared = c.request.Project.ResourceNames()
	}
	failure.NotRun = last.Events.NotRun(c.before.URNs, declared)
}

// warnOfIgnoredErrors has to wait until the secrets that the run has made are known.
func (c *conclusion) warnOfIgnoredErrors() {
	for _, cause := range c.ignoredErrors {
		text := c.request.Log.Secrets().Text(cause.String())
		if c.outcome.Withhold {
			text = redact.HideRandomWords(text)
		}
		c.request.Log.Warnf("Pulumi succeeded, but reported an error: %s", text)
	}
}
