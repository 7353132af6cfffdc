package deploy

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// mayVary says which top-level properties may have another value in the update than in the preview that was judged.
type mayVary func(urn, property string) bool

// anyValue is for forbid alone, whose rules are about steps and not about values.
func anyValue(string, string) bool { return true }

func (g Gates) usesRecords() bool { return g.WriteRecord || g.NeedRecord }

func (g Gates) areSet() bool { return g.usesRecords() || len(g.Forbid) > 0 }

// passGates previews the operation and judges that preview. A refusal is the preview's error.
// If the operation is an up without a plan of the user's, the returned plan holds it to what was judged.
func (a *attempt) passGates(ctx context.Context) (preview execution, plan string) {
	var reviewed []gate.Reviewed
	if a.Gates.NeedRecord {
		var err error
		reviewed, err = a.findRecords(ctx)
		if err != nil {
			return execution{err: err}, ""
		}
	}
	needsPlan := a.Operation.Verb == pulumi.Up && a.Operation.Plan == ""
	job := engine.Job{Operation: a.Operation, SavePlan: needsPlan || a.before.HasSecretOutputs()}
	title := a.operationTitle()
	if a.Operation.Writes() {
		job.Operation = a.Operation.Previewed()
		title = "Preview before " + title
	}
	a.clock.Start(pulumi.Preview, title)
	preview = a.execute(ctx, job)
	if preview.err != nil {
		return preview, ""
	}
	varying, err := a.judge(ctx, preview.Execution, reviewed)
	if err != nil || !needsPlan {
		preview.err = err
		return preview, ""
	}
	plan = preview.Operation.Plan
	preview.err = pulumi.RelaxPlan(plan, varying)
	return preview, plan
}

func (a *attempt) findRecords(ctx context.Context) ([]gate.Reviewed, error) {
	reviewed, err := a.Reviews.Records(ctx, a.target())
	if err == nil {
		return reviewed, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, notPreviewed("No preview of these changes was found: " + err.Error())
}

func notPreviewed(message string) error {
	return result.Fail(result.ReasonNotPreviewed, message,
		"Nothing was changed. Preview the pull request's last commit with require-previewed, or open a new one to review these changes.")
}

func (a *attempt) judge(ctx context.Context, preview *engine.Execution, reviewed []gate.Reviewed) (mayVary, error) {
	if !preview.Events.Complete() {
		reason := result.ReasonForbiddenChange
		if a.Gates.usesRecords() {
			reason = result.ReasonNotPreviewed
		}
		return nil, result.Fail(reason, "The preview's events could not all be read, so its changes cannot be checked.", "Nothing was changed.")
	}
	violation := gate.CheckRules(a.Gates.Forbid, preview.Events.Changes())
	if violation != nil {
		return nil, violation
	}
	if !a.Gates.usesRecords() {
		return anyValue, nil
	}
	first := readPreview(ctx, preview)
	second, err := a.previewAgain(ctx, preview.Operation, first)
	if err != nil {
		return nil, err
	}
	present := map[int]gate.Record{
		gate.InputsVersion: gate.NewRecord(gate.InputsVersion, first.inputs, second.inputs, a.Workspace, a.Secrets),
		gate.Version:       gate.NewRecord(gate.Version, first.shown, second.shown, a.Workspace, a.Secrets),
	}
	varying := gate.Volatile(first.inputs, second.inputs)
	if a.Gates.WriteRecord {
		return varying, a.keepRecord(ctx, present[gate.Version])
	}
	return varying, a.compareRecords(reviewed, present)
}

// previewViews is one preview in the two ways that records describe it.
type previewViews struct{ shown, inputs gate.Preview }

func readPreview(ctx context.Context, preview *engine.Execution) previewViews {
	reader := &gate.InputReader{}
	preview.Run.Replay(ctx, reader)
	return previewViews{shown: gate.Shown(preview.Events.Changes(), preview.Events.OutputChanges()), inputs: reader.Preview()}
}

// previewAgain shows which values differ between any two previews, such as auto-names and timestamps.
func (a *attempt) previewAgain(ctx context.Context, operation pulumi.Operation, first previewViews) (previewViews, error) {
	if !first.shown.HasValues() && !first.inputs.HasValues() {
		return first, ctx.Err()
	}
	a.Log.Infof("Previewing again, to tell auto-names and other values that differ in every run from real changes.")
	operation.Plan = ""
	again := a.execute(ctx, engine.Job{Operation: operation, Quiet: true})
	if again.err != nil {
		return previewViews{}, again.err
	}
	second := readPreview(ctx, again.Execution)
	if !again.Events.Complete() || !first.shown.SameSteps(second.shown) {
		return previewViews{}, notPreviewed("Two previews in a row showed different steps, so there is nothing to hold a deploy to.")
	}
	return second, ctx.Err() // A cancellation may have cut the reading short.
}

// keepRecord binds a preview's record to the stack and the commit. A preview that cannot be recorded still passes.
func (a *attempt) keepRecord(ctx context.Context, record gate.Record) error {
	commit, err := a.Reviews.CommitToRecord(ctx)
	if err != nil {
		a.Log.Warnf("require-previewed: the preview is not recorded: %v.", err)
		return ctx.Err()
	}
	record.Target = a.target()
	record.Commit = commit
	a.outcome.Record = record.Encode()
	return nil
}

// compareRecords passes if any reviewed record agrees with the present one of its own version.
func (a *attempt) compareRecords(reviewed []gate.Reviewed, present map[int]gate.Record) error {
	var refusal error
	for _, earlier := range reviewed {
		differences := gate.Differences(earlier.Record, present[earlier.Version])
		if len(differences) == 0 {
			a.Log.Infof("The changes are those that pull request #%d previewed.", earlier.Pull)
			return nil
		}
		refusal = notPreviewed(fmt.Sprintf("The changes are not those that pull request #%d previewed:\n  %s",
			earlier.Pull, strings.Join(differences, "\n  ")))
	}
	if refusal == nil {
		return notPreviewed("No preview of these changes was found.")
	}
	return refusal
}
