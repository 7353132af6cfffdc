package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

// previews is what a gate judges: a preview, and where needed a second one of the same program.
type previews struct {
	first, second *engine.Execution
}

// recorder puts previews into the words of a record.
type recorder struct {
	spec     Spec
	log      *actions.Log
	records  Records
	executor *executor
	// before is the state that the previews start from.
	before *pulumi.State
}

func notPreviewed(message, nextStep string) *result.Failure {
	return result.Fail(result.ReasonNotPreviewed, message, nextStep)
}

// shownBy is what the report would say about a preview. For nil, that is only the edits of the state.
func (r *recorder) shownBy(preview *engine.Execution) record.Preview {
	if preview == nil {
		return record.Preview{Changes: r.changesOf(nil), Events: slices.Values([][]byte{})}
	}
	shown := record.Preview{Changes: r.changesOf(preview), Outputs: preview.Events.OutputChanges(), Root: preview.Events.Tree().Root()}
	shown.Events = preview.Run.Events()
	names, _ := pulumi.PlannedOutputChanges(preview.Operation.Plan) // Without a plan, the events are all that we know.
	var secrets []result.Property
	for _, name := range names {
		secrets = append(secrets, diff.Whole(name, diff.SecretText, diff.SecretText))
	}
	shown.Outputs = diff.AddWhole(shown.Outputs, secrets)
	return shown
}

func (r *recorder) changesOf(preview *engine.Execution) (changes []result.Change) {
	if preview != nil {
		changes = preview.Events.Changes()
	}
	return r.executor.request.Refactoring.restate(changes)
}

// previewAgain shows which values differ between any two previews, such as auto-names and timestamps.
// Side by side, the two could agree on a timestamp, and their builds would share a folder.
func (r *recorder) previewAgain(ctx context.Context, p *previews) error {
	if p.second != nil {
		return nil
	}
	shown := r.shownBy(p.first)
	r.log.Infof("Previewing again, to tell auto-names and other values that differ in every run from real changes.")
	command := engine.Command{Operation: p.first.Operation, Quiet: true, SavePlan: p.first.Operation.Plan != ""}
	command.Operation.Plan = ""
	again := r.executor.execute(ctx, command)
	if again.err != nil {
		return again.err
	}
	if !again.Events.Complete() {
		return r.spec.Gates.refuseUnread()
	}
	// forbid alone judges the first preview, and takes from the second only which values are volatile.
	if r.spec.Gates.usesRecords() && !shown.SameSteps(r.shownBy(again.Execution)) {
		return notPreviewed("Two previews in a row showed different steps, so there is nothing to hold a deploy to.",
			"Make the program declare the same resources in every run.")
	}
	p.second = again.Execution
	return ctx.Err()
}

// describePreviews puts them into the words of a record. commits are the run's own ids.
func (r *recorder) describePreviews(p previews, commits []string) record.Description {
	setting := record.Setting{
		Checkout:    r.spec.Workspace,
		Commits:     commits,
		Secrets:     r.log.Secrets(),
		MayDiffer:   r.spec.Gates.MayDiffer,
		HideOutputs: r.spec.Operation.SuppressOutputs,
	}
	description := record.Describe(r.shownBy(p.first), setting)
	if p.second == nil {
		return description
	}
	return description.WithSecond(record.Describe(r.shownBy(p.second), setting))
}

// keepRecord binds a preview's record to the stack and the commit. A preview that cannot be recorded still passes.
func (r *recorder) keepRecord(ctx context.Context, seen *previews) error {
	commit, err := r.records.CommitToRecord(ctx)
	if err != nil {
		r.executor.outcome.warnf("require-previewed: the preview is not recorded: %v.", err)
		return ctx.Err()
	}
	if r.shownBy(seen.first).HasValues() {
		if err := r.previewAgain(ctx, seen); err != nil {
			return err
		}
	}
	if r.executor.secrets.upstreamErr != nil {
		r.executor.outcome.warnf("require-previewed: the preview is not recorded, because its comment cannot show the values.")
		return nil //nolint:nilerr // The preview itself has succeeded.
	}
	merge := r.records.RunCommit()
	r.executor.outcome.Recording = &record.Recording{
		Target:           r.executor.outcome.Target,
		Commit:           commit,
		Merge:            merge,
		FoundNoResources: r.before.IsEmpty(),
		Describe:         func() record.Description { return r.describePreviews(*seen, []string{commit, merge}) },
	}
	return nil
}
