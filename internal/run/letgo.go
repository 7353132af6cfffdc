package run

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/refactor"
)

// This file has what stackhand.yaml asks of a job at its turn: to forget resources, and to retire its stack.

// previewAt runs one preview. If a rename leaves it no stack to run on, it only shows that.
func (s *scheduler) previewAt(ctx context.Context, r *jobRun, request deploy.Request, stage refactor.Stage) deploy.Outcome {
	member := r.job.Refactoring
	if member == nil {
		return deploy.Run(ctx, request)
	}
	request = member.Adjust(request, stage)
	// Reading the history for that is worth it where someone will act on the preview.
	if !s.step.Settings.Command.Deploys && !s.step.previewsPull() && !member.IsConcerned {
		request.Refactoring.Kept = nil
	}
	run := deploy.Run
	if !member.CanBePreviewed(stage) {
		run = deploy.ShowEdits
	}
	outcome := run(ctx, request)
	outcome.Overrule(member.Verify(&outcome.Result, stage))
	return outcome
}

// updater runs a job's operation that writes.
type updater func(context.Context, *jobRun, deploy.Request) deploy.Outcome

// forgetAndUpdate is for an up or a retirement. It first takes out of the state what forget keeps from being deleted.
func (s *scheduler) forgetAndUpdate(ctx context.Context, r *jobRun, request deploy.Request, update updater) deploy.Outcome {
	member := r.job.Refactoring
	if member == nil {
		return update(ctx, r, request)
	}
	var urns []string
	if member.MayForget() {
		preview := s.findForgotten(ctx, r, request)
		if preview.Result.Failure != nil {
			return preview
		}
		urns = member.ToForget(&preview.Result)
		request.Refactoring.Rehearsed = slices.Concat(request.Refactoring.Rehearsed, preview.Rehearsed)
		request.Refactoring.Accepted = preview.Result.Accepted
	}
	request = member.Adjust(request, refactor.Edited)
	var earlier *deploy.Outcome
	afterEarlier := func(outcome deploy.Outcome) deploy.Outcome {
		if earlier != nil {
			outcome.AddEarlierRun(*earlier)
		}
		return outcome
	}
	for len(urns) > 0 {
		rest, err := member.Forget(ctx, request, urns, earlier != nil)
		if err != nil {
			return afterEarlier(deploy.OutcomeOf(err))
		}
		if len(rest) == 0 {
			break
		}
		request.Log.Infof("Other resources still depend on those to forget, so they are updated first.")
		partial := request
		partial.Operation.Excludes = slices.Concat(request.Operation.Excludes, rest)
		outcome := afterEarlier(update(ctx, r, partial))
		if outcome.Result.Failure != nil {
			return outcome
		}
		earlier = &outcome
		urns = rest
	}
	return afterEarlier(update(ctx, r, request))
}

// findForgotten previews the operation with its gates, and again if that has read a stack too early.
func (s *scheduler) findForgotten(ctx context.Context, r *jobRun, request deploy.Request) deploy.Outcome {
	request.Operation = request.Operation.Previewed()
	for {
		preview := s.previewAt(ctx, r, request, refactor.Edited)
		early, err := s.awaitRead(ctx, r, preview.Reads)
		if err != nil {
			return deploy.OutcomeOf(err)
		}
		if len(early) == 0 {
			return preview
		}
	}
}

// retire destroys a stack in the place of its up, or shows that in the place of its preview.
func (s *scheduler) retire(ctx context.Context, r *jobRun, request deploy.Request) deploy.Outcome {
	member := r.job.Refactoring
	if !member.HasAnythingToRetire() {
		nothing := result.Result{HasChanges: new(false), Counts: map[string]int{}, Outputs: map[string]any{}, ExitCode: new(0)}
		nothing.Remark = "The stack is retired, so it is not deployed."
		return deploy.Outcome{Result: nothing}
	}
	if err := member.CheckUnread(ctx, s.previewed(s.at(s.queue.upstreamsOf(r.index)))); err != nil {
		return deploy.OutcomeOf(err)
	}
	isPreview := !request.Operation.Writes()
	request.Operation = request.Operation.AsDestroy()
	request.Operation.PreviewOnly = isPreview
	request.Create = false
	if request.Project.IsStandIn {
		request.Config.Entries = nil
		request.ConfigFrom = ""
		request.Operation.RunProgram = false
	}
	request.Log.Infof("The stack is to be destroyed, because of %s.", member.Retirement)
	if isPreview {
		return s.preview(ctx, r, request)
	}
	return s.forgetAndUpdate(ctx, r, request, func(ctx context.Context, _ *jobRun, request deploy.Request) deploy.Outcome {
		return deploy.Run(ctx, request)
	})
}

// previewed takes jobs that have ended. What one has really done is in its state.
func (s *scheduler) previewed(runs []*jobRun) refactor.Previewed {
	previewed := refactor.Previewed{}
	for _, r := range runs {
		own := r.outcome.Result
		isWholePreview := !r.job.Spec.Operation.Writes() && own.HasChanges != nil && !r.job.Spec.Operation.IsPartial() && !r.report.WasNotRun
		switch {
		case isWholePreview && r.job.isRetired():
			previewed[r.job.Key()] = nil
		case isWholePreview:
			previewed[r.job.Key()] = r.outcome.Reads
		}
	}
	return previewed
}
