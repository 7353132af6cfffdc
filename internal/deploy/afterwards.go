package deploy

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

const waitBeforeSecondRead = time.Second

// readAfter learns the outputs and the secrets that an update has made. That is still done after a cancellation.
func (c *conclusion) readAfter(before *pulumi.Revealed, update processOutcome) {
	c.clock.StartInSameGroup("outputs")
	ctx := c.request.Grace.Ending
	after, err := c.secrets.learnCurrent(ctx)
	// Even a refusal gets a second try here, because much depends on this read.
	if err != nil && !c.owner.Stack.Retry.IsSpent() && task.Sleep(ctx, waitBeforeSecondRead) == nil {
		after, err = c.secrets.learnCurrent(ctx)
	}
	switch {
	case err != nil:
		c.withholdUnlessNoSecret(update, err)
		c.markUnsaved(update.Execution, nil)
		c.readPublicOutputs(ctx, update)
	case c.compareWithRun(after.State, update).isAnotherRuns():
		c.keepToOwnEvents(after.State, update)
		c.markUnsaved(update.Execution, nil)
	default:
		c.outcome.adopt(after)
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(after.Outputs)), func(name string) bool {
			return reflect.DeepEqual(after.Outputs[name], before.Outputs[name])
		})
		c.markUnsaved(update.Execution, after.State)
		noteOutputChanges(&c.outcome.Result, changed, before.PublicOutputs(), after.PublicOutputs())
	}
}

func (c *conclusion) withhold(reason error) {
	c.outcome.Withhold = true
	if !c.outcome.Result.TextDropped {
		c.request.Log.Warnf("%s The reason: %v", result.WithheldNotice, reason)
	}
}

// withholdUnlessNoSecret is for a state that does not have, or does not give, the secrets that the update has made.
func (c *conclusion) withholdUnlessNoSecret(update processOutcome, reason error) {
	neverRanTheProgram := update.Ended && update.ExitCode != 0 && len(update.Events.Tree()) == 0
	hasNoNewSecret := len(c.rounds) == 0 && (neverRanTheProgram || update.Events.MadeNoSecret())
	if !hasNoNewSecret || c.secrets.upstreamErr != nil {
		c.withhold(reason)
	}
}

func (c *conclusion) compareWithRun(after *pulumi.State, update processOutcome) stateFacts {
	facts := stateFacts{
		lastStepBy:      update.Events.EndedBy(),
		writtenBefore:   c.before.Written,
		written:         after.Written,
		modifiedBefore:  c.before.Modified,
		modified:        after.Modified,
		hasOtherOutputs: update.Succeeded() && update.Operation.Verb == pulumi.Up && update.Events.Contradicts(after.PublicOutputs()),
	}
	if !pulumi.IsCloud(c.owner.Stack.Backend) {
		facts.processEnded = update.EndedAt
	}
	return facts
}

// keepToOwnEvents is for a state that the next run has already written. Its outputs are not ours to hand on, and a secret
// that we made may no longer be in it.
func (c *conclusion) keepToOwnEvents(theirs *pulumi.State, update processOutcome) {
	r := &c.outcome.Result
	warning := "Another run has changed the stack since this one ended."
	c.withholdUnlessNoSecret(update, result.Fail(result.ReasonOther, warning, ""))
	for _, operation := range theirs.Pending {
		if slices.Contains(c.before.Pending, operation) {
			r.Pending = append(r.Pending, operation)
		} else {
			r.Running = append(r.Running, operation)
		}
	}
	if update.err != nil || update.Events.Outputs() == nil {
		c.outcome.warnf("%s This step has no stack outputs, because those in the state are that run's.", warning)
		return
	}
	warning += " This step's stack outputs are those that it left, and may be out of date."
	unknown := c.handOnPlain(update.Events.Outputs())
	if len(unknown) > 0 {
		warning += " These are withheld, because only the state had their values: " + result.Few(unknown) + "."
	}
	c.outcome.warnf("%s", warning)
}

// handOnPlain takes outputs in which each secret reads "[secret]". It returns the names of those that hold one.
func (c *conclusion) handOnPlain(public map[string]any) (withheld []string) {
	c.outcome.Result.Outputs = public
	c.outcome.Outputs = map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(public)) {
		if strings.Contains(jsontext.Compact(public[name]), diff.SecretText) {
			withheld = append(withheld, name)
		} else {
			c.outcome.Outputs[name] = public[name]
		}
	}
	return withheld
}

// readPublicOutputs saves what it can where secrets cannot be read. If later steps would get nothing for some output,
// the run fails.
func (c *conclusion) readPublicOutputs(ctx context.Context, update processOutcome) {
	outputs, err := c.owner.Stack.PublicOutputs(ctx)
	isKnown := err == nil
	// Without the state, nothing shows whether those that were just read are still ours.
	ofEvents := update.Events.Outputs()
	eventsHaveOutputs := update.err == nil && ofEvents != nil
	preferEvents := eventsHaveOutputs && (!isKnown || update.Events.Contradicts(outputs))
	if preferEvents {
		outputs = ofEvents
		isKnown = true
	}
	withheld := c.handOnPlain(outputs)
	areAllHandedOn := isKnown && len(withheld) == 0
	if areAllHandedOn || c.outcome.Result.Failure != nil {
		return
	}
	message := fmt.Sprintf("The %s succeeded, but the stack's outputs could not all be read.", c.request.Title)
	c.outcome.AddFailure(result.Fail(result.ReasonOther, message, "Do not deploy again for this: read them with command: output."))
}

// markUnsaved names what an update has done and could not save. saved is the state that it has left, or nil if that is
// not known. The events alone are less exact: a later write saves what an earlier one could not.
func (c *conclusion) markUnsaved(update *engine.Execution, saved *pulumi.State) {
	events := update.Events
	if !events.FailedToSave() || c.outcome.Result.Failure == nil {
		return
	}
	isUnsaved := func(change result.Change) bool {
		if result.IsRoot(change.URN) {
			return false
		}
		// A refresh saves only once, at its end.
		wasNeverWritten := saved != nil && saved.Written.Equal(c.before.Written)
		if update.Operation.Verb == pulumi.Refresh || wasNeverWritten {
			return saved == nil || wasNeverWritten
		}
		if saved == nil {
			return events.FailedToSaveAfter(change.URN)
		}
		isMissing := change.Op != result.Delete && !saved.Has(change.URN)
		isStillThere := change.Op == result.Delete && !change.OldCopy && saved.Has(change.URN)
		return isMissing || isStillThere || saved.HasPending(change.URN)
	}
	outputsAreUnsaved := events.FailedToSaveAfter("") && len(c.outcome.Result.OutputChanges) > 0
	if saved != nil && !saved.HasSecretOutputs() && events.Outputs() != nil {
		outputsAreUnsaved = events.FailedToSaveAfter("") && !reflect.DeepEqual(events.Outputs(), saved.PublicOutputs())
	}
	c.outcome.Result.MarkUnsaved(isUnsaved, outputsAreUnsaved)
	if !c.outcome.Withhold && events.SawSecrets() {
		c.withhold(result.Fail(result.ReasonOther, "The state could not be saved.", ""))
	}
}

// noteOutputChanges adds the changed outputs that the events do not show: secret ones, and all after a failure.
func noteOutputChanges(r *result.Result, names []string, before, after map[string]any) {
	var wholes []result.Property
	for _, name := range names {
		r.HasChanges = new(true)
		wholes = append(wholes, diff.Whole(name, before[name], after[name]))
	}
	r.OutputChanges = diff.AddWhole(r.OutputChanges, wholes)
}
