package deploy

import (
	"context"

	"github.com/stackhand/stackhand/internal/diff"
	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// previews is what a gate judges: a preview, and where needed a second one of the same program.
type previews struct {
	first, second *engine.Execution
}

func notPreviewed(message, nextStep string) *result.Failure {
	return result.Fail(result.ReasonNotPreviewed, message, nextStep)
}

// shownBy is what the report would say about a preview.
func shownBy(preview *engine.Execution) gate.Preview {
	shown := gate.Preview{Changes: preview.Events.Changes(), Outputs: preview.Events.OutputChanges(), Root: preview.Events.Tree().Root()}
	names, _ := pulumi.PlannedOutputChanges(preview.Operation.Plan) // Without a plan, the events are all that we know.
	var secrets []result.Property
	for _, name := range names {
		secrets = append(secrets, diff.Whole(name, diff.SecretText, diff.SecretText))
	}
	shown.Outputs = diff.AddWhole(shown.Outputs, secrets)
	return shown
}

// inputsOf is a preview as records of version 1 have it.
func inputsOf(ctx context.Context, preview *engine.Execution) gate.Preview {
	reader := &gate.InputReader{}
	preview.Run.Replay(ctx, reader)
	return reader.Preview()
}

// previewAgain shows which values differ between any two previews, such as auto-names and timestamps.
func (a *attempt) previewAgain(ctx context.Context, p *previews) error {
	shown := shownBy(p.first)
	if !shown.HasValues() && !inputsOf(ctx, p.first).HasValues() {
		p.second = p.first
		return ctx.Err()
	}
	a.Log.Infof("Previewing again, to tell auto-names and other values that differ in every run from real changes.")
	job := engine.Job{Operation: p.first.Operation, Quiet: true, SavePlan: p.first.Operation.Plan != ""}
	job.Operation.Plan = ""
	again := a.execute(ctx, job)
	if again.err != nil {
		return again.err
	}
	if !again.Events.Complete() || !shown.SameSteps(shownBy(again.Execution)) {
		return notPreviewed("Two previews in a row showed different steps, so there is nothing to hold a deploy to.",
			"Make the program declare the same resources in every run.")
	}
	p.second = again.Execution
	return ctx.Err()
}

// describePreviews puts them into the words of a record. commits are the run's own ids.
func (a *attempt) describePreviews(p previews, commits []string) gate.Description {
	setting := gate.Setting{
		Checkout:    a.Workspace,
		Commits:     commits,
		Secrets:     a.Secrets,
		MayDiffer:   a.Gates.MayDiffer,
		HideOutputs: a.Operation.SuppressOutputs,
	}
	description := gate.Describe(shownBy(p.first), setting)
	if p.second == nil {
		return description
	}
	return description.WithSecond(gate.Describe(shownBy(p.second), setting))
}

// keepRecord binds a preview's record to the stack and the commit. A preview that cannot be recorded still passes.
func (a *attempt) keepRecord(ctx context.Context, preview *engine.Execution) error {
	commit, err := a.Reviews.CommitToRecord(ctx)
	if err != nil {
		a.outcome.warnf("require-previewed: the preview is not recorded: %v.", err)
		return ctx.Err()
	}
	both := previews{first: preview}
	if err := a.previewAgain(ctx, &both); err != nil {
		return err
	}
	if a.lacksUpstreamSecrets() {
		a.outcome.warnf("require-previewed: the preview is not recorded, because its comment cannot show the values.")
		return nil
	}
	merge := a.Reviews.RunCommit()
	a.outcome.Recording = &gate.Recording{
		Target:   a.target(),
		Commit:   commit,
		Merge:    merge,
		Describe: func() gate.Description { return a.describePreviews(both, []string{commit, merge}) },
	}
	return nil
}
