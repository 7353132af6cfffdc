package app

import (
	"context"
	"errors"
	"fmt"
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

// conclude fills the result from the last run and the state. It returns the attempt's error.
func (d *deployment) conclude(last *outcome, err error) error {
	before, revealErr := d.revealed()
	if revealErr != nil {
		d.withhold = last != nil && last.events.Applied()
		d.transcript.discardText()
		return revealErr
	}
	if last == nil {
		d.adoptState(before)
		return err
	}
	d.describe(last, before, err)
	if d.upstreamErr != nil && !last.events.Applied() { // An update saves what it has read in its own state.
		d.withhold = true
		d.log.Warnf("%s The reason: %v", result.WithheldNotice, d.upstreamErr)
	}
	// Missing events prove nothing: on a full disk Pulumi goes on without them.
	untouched := last.succeeded() && last.events.LeftStateAlone(before.BlindedOutputs()) || !d.started && hasReason(err, result.ReasonLocked)
	if !last.operation.Writes() || untouched {
		d.adoptState(before)
		return err
	}
	if failure, ok := errors.AsType[*result.Failure](err); ok && last.events.Applied() && last.operation.Verb != pulumi.Refresh {
		failure.NotRun = last.events.NotRun(before.URNs, d.declaredNames(last.operation))
	}
	if !last.ended {
		d.withhold = true // What it is still creating is not in the state.
		return err
	}
	readErr := d.readAfter(before, err != nil)
	if err != nil {
		return err
	}
	return readErr
}

// describe puts what a run's events, text and exit code say into the result.
func (d *deployment) describe(last *outcome, before *pulumi.State, err error) {
	r := d.result
	// expect-no-changes fails only after it has seen everything. A plan's violation has the same reason, but an error event.
	sawUnexpected := hasReason(err, result.ReasonUnexpectedChanges) && len(last.events.Errors()) == 0
	last.events.Fill(r, last.succeeded() || err == nil || sawUnexpected)
	r.UpdateURL = result.UpdateURL(last.stdoutStart())
	r.Preview = !last.operation.Writes() || !last.events.Applied() && len(r.Changes) > 0
	// When a gate stops the run, the exit code of its preview would only mislead.
	if isGate := d.cfg.Operation.Writes() && !last.operation.Writes(); last.ended && (!isGate || last.exitCode != 0) {
		r.ExitCode = &last.exitCode
	}
	if !last.succeeded() {
		return
	}
	for _, cause := range last.events.Errors() {
		r.Warnings = slices.Insert(r.Warnings, 0, result.Notice{URN: cause.URN, Message: "error: " + cause.Message, Count: 1})
		d.log.Warnf("Pulumi succeeded, but reported an error: %s", cause)
	}
	if last.operation.Verb == pulumi.Preview && d.hasSecretOutputs {
		names, _ := pulumi.PlannedOutputChanges(last.operation.Plan) // Without a plan, the events are all that we know.
		d.noteOutputChanges(names, before.BlindedOutputs(), before.BlindedOutputs())
	}
}

func (d *deployment) declaredNames(operation pulumi.Operation) []string {
	if operation.Verb != pulumi.Up {
		return nil
	}
	return d.cfg.Project.ResourceNames()
}

// readAfter learns the outputs and the secrets that the operation has made.
func (d *deployment) readAfter(before *pulumi.State, failed bool) error {
	d.phase("outputs", "Read the outputs")
	ctx := d.stop.publish
	after, err := d.currentState(ctx)
	if err != nil && task.Sleep(ctx, time.Second) == nil {
		after, err = d.currentState(ctx)
	}
	if err != nil {
		d.withhold = true
		d.log.Warnf("%s The reason: %v", result.WithheldNotice, err)
		return d.readPlainOutputs(ctx, failed)
	}
	d.adoptState(after)
	var changed []string
	earlier := before.Outputs()
	for name, value := range d.outputs {
		if !reflect.DeepEqual(value, earlier[name]) {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	d.noteOutputChanges(changed, before.BlindedOutputs(), after.BlindedOutputs())
	return nil
}

// currentState has its secrets learnt. A stack that is gone has an empty one.
func (s *step) currentState(ctx context.Context) (*pulumi.State, error) {
	state, err := s.stack.State(ctx)
	if err != nil || state == nil {
		return &pulumi.State{}, err
	}
	return s.learnSecrets(ctx, state)
}

// readPlainOutputs fails a run whose later steps would get nothing for a secret output.
func (d *deployment) readPlainOutputs(ctx context.Context, failed bool) error {
	outputs, err := d.stack.PlainOutputs(ctx)
	d.result.Outputs, d.outputs = outputs, map[string]any{}
	for name, value := range outputs {
		if !strings.Contains(jsontext.Compact(value), diff.SecretText) {
			d.outputs[name] = value
		}
	}
	if failed || err == nil && len(d.outputs) == len(outputs) {
		return nil
	}
	return result.Fail(result.ReasonOther, fmt.Sprintf("The %s succeeded, but the stack's outputs could not all be read.", d.cfg.Command),
		"Do not deploy again for this: read them with command: output.")
}

// noteOutputChanges adds the changed outputs that the events do not show: secret ones, and all after a failure.
func (d *deployment) noteOutputChanges(names []string, before, after map[string]any) {
	for _, name := range names {
		shown := slices.ContainsFunc(d.result.OutputChanges, func(p result.Property) bool { return p.Within(name) })
		if d.result.HasChanges = new(true); !shown {
			d.result.OutputChanges = append(d.result.OutputChanges, diff.Whole(name, before[name], after[name]))
		}
	}
}
