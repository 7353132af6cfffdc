package deploy

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/diff"
	"github.com/stackhand/stackhand/internal/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/task"
)

const waitBeforeSecondRead = time.Second

func (a *attempt) factsOf(last execution) runFacts {
	facts := runFacts{reason: result.ReasonOf(last.err)}
	if last.Execution == nil {
		return facts
	}
	facts.writes = last.Operation.Writes()
	facts.ended = last.Ended
	facts.succeeded = last.Succeeded()
	facts.applied = last.Events.Applied()
	facts.startedChanges = last.Events.StartedChanges()
	facts.provesStateUnchanged = last.Events.LeftStateAlone(a.before.PublicOutputs())
	return facts
}

// conclude fills the outcome from the attempt's last Pulumi process and from the state.
func (a *attempt) conclude(last execution, facts runFacts) {
	before, err := a.revealed.Wait()
	if err != nil {
		// The run was stopped for this, so its own error would only mislead.
		a.outcome.Runs = nil
		a.outcome.Withhold = facts.applied
		a.outcome.AddFailure(err)
		return
	}
	if last.Execution != nil {
		a.describe(last)
	}
	a.outcome.AddFailure(last.err)

	afterwards := facts.stateAfterwards()
	if afterwards == keepEarlierState {
		adopt(a.outcome, before)
		return
	}
	a.noteWhatDidNotRun(last)
	if afterwards == stateIsUnknown {
		a.outcome.Withhold = true
		return
	}
	a.readAfter(before)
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
	if !last.Succeeded() {
		return
	}
	for _, cause := range last.Events.Errors() {
		r.Warnings = slices.Insert(r.Warnings, 0, result.Notice{URN: cause.URN, Message: "error: " + cause.Message, Count: 1})
		a.Log.Warnf("Pulumi succeeded, but reported an error: %s", cause)
	}
	if last.Operation.Verb == pulumi.Preview && a.before.HasSecretOutputs() {
		names, _ := pulumi.PlannedOutputChanges(last.Operation.Plan) // Without a plan, the events are all that we know.
		outputs := a.before.PublicOutputs()
		noteOutputChanges(r, names, outputs, outputs)
	}
}

func (a *attempt) withhold(reason error) {
	a.outcome.Withhold = true
	a.Log.Warnf("%s The reason: %v", result.WithheldNotice, reason)
}

func (a *attempt) noteWhatDidNotRun(last execution) {
	failure := a.outcome.Result.Failure
	if failure == nil || !last.Events.Applied() || last.Operation.Verb == pulumi.Refresh {
		return
	}
	var declared []string
	if last.Operation.Verb == pulumi.Up {
		declared = a.Project.ResourceNames()
	}
	failure.NotRun = last.Events.NotRun(a.before.URNs, declared)
}

// readAfter learns the outputs and the secrets that the operation has made. That is still done after a cancellation.
func (a *attempt) readAfter(before *pulumi.Revealed) {
	a.clock.Start("outputs", "Read the outputs")
	ctx := a.Grace.Ending
	after, err := a.currentState(ctx)
	if err != nil && task.Sleep(ctx, waitBeforeSecondRead) == nil {
		after, err = a.currentState(ctx)
	}
	if err != nil {
		a.withhold(err)
		a.readPublicOutputs(ctx)
		return
	}
	adopt(a.outcome, after)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(after.Outputs)), func(name string) bool {
		return reflect.DeepEqual(after.Outputs[name], before.Outputs[name])
	})
	noteOutputChanges(&a.outcome.Result, changed, before.PublicOutputs(), after.PublicOutputs())
}

// currentState has its secrets learnt. A stack that is gone has an empty one.
func (a *attempt) currentState(ctx context.Context) (*pulumi.Revealed, error) {
	state, err := a.stack.State(ctx)
	if pulumi.IsNotFound(err) {
		return a.learnSecrets(ctx, &pulumi.State{})
	}
	if err != nil {
		return nil, err
	}
	return a.learnSecrets(ctx, state)
}

// readPublicOutputs saves what it can where secrets cannot be read. If later steps would get nothing for some output,
// the run fails.
func (a *attempt) readPublicOutputs(ctx context.Context) {
	outputs, err := a.stack.PublicOutputs(ctx)
	a.outcome.Result.Outputs = outputs
	a.outcome.Outputs = map[string]any{}
	for name, value := range outputs {
		if !strings.Contains(jsontext.Compact(value), diff.SecretText) {
			a.outcome.Outputs[name] = value
		}
	}
	gotAll := err == nil && len(a.outcome.Outputs) == len(outputs)
	if gotAll || a.outcome.Result.Failure != nil {
		return
	}
	message := fmt.Sprintf("The %s succeeded, but the stack's outputs could not all be read.", a.Title)
	a.outcome.AddFailure(result.Fail(result.ReasonOther, message, "Do not deploy again for this: read them with command: output."))
}

// noteOutputChanges adds the changed outputs that the events do not show: secret ones, and all after a failure.
func noteOutputChanges(r *result.Result, names []string, before, after map[string]any) {
	for _, name := range names {
		r.HasChanges = new(true)
		isShown := slices.ContainsFunc(r.OutputChanges, func(p result.Property) bool { return p.Within(name) })
		if !isShown {
			r.OutputChanges = append(r.OutputChanges, diff.Whole(name, before[name], after[name]))
		}
	}
}
