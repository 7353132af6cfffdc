package run

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// rehearseAndEdit runs an up's step as a preview, with the up's guards and gates, and then edits the states of each group that
// has passed. All stacks of their backends take part, because only a run shows which a program reads.
func rehearseAndEdit(ctx context.Context, step Step, jobs []Job, due []*namesakes, clock *phase.Clock) {
	step.Host.Log.Infof("Before any state is edited, a preview has to show that the result is sound.")
	isInReach := map[string]bool{}
	for _, group := range due {
		for _, job := range group.concerned() {
			isInReach[job.place()] = true
		}
	}
	previews := make([]Job, len(jobs))
	err := task.Each(len(jobs), 2*runtime.NumCPU(), func(i int) error {
		previews[i] = asRehearsal(ctx, jobs[i], isInReach[jobs[i].place()])
		return nil
	})
	var rehearsal *scheduler
	if err == nil {
		rehearsal = newScheduler(step, "rehearsal", previews, nil)
		_, err = rehearsal.run(ctx)
	}
	clock.Start("editing the states", "")
	for _, group := range due {
		group.err = cmp.Or(err, ctx.Err())
		if group.err == nil {
			group.err = group.editAfter(ctx, rehearsal, jobs)
		}
	}
}

func (j Job) place() string { return j.Tools.Stack(j.Spec.Stack).Place() }

// asRehearsal asks the guards beforehand, because the preview may run on a copy.
func asRehearsal(ctx context.Context, job Job, isInReach bool) Job {
	job.Spec.Operation = job.Spec.Operation.Previewed()
	job.Guards = nil
	job.Note = pulumi.Note{}
	if job.Problem != nil || job.Settled != nil {
		return job
	}
	if isInReach {
		job.Problem = job.Refactoring.Admit(ctx)
	}
	_, isLeftAlone := errors.AsType[deploy.LeftAlone](job.Problem)
	if isLeftAlone || !isInReach {
		job.Settled = &deploy.Outcome{}
	}
	return job
}

// editAfter settles the jobs itself if a rehearsal has failed: that one keeps its outcome, and the others are skipped.
func (n *namesakes) editAfter(ctx context.Context, rehearsal *scheduler, jobs []Job) error {
	var failed []*jobRun
	for _, job := range n.concerned() {
		r := rehearsal.byKey[job.Key()]
		if r.outcome.Result.Status == result.Skipped {
			r = rehearsal.byKey[r.report.SkippedFor]
		}
		if r.outcome.Result.Status != result.Succeeded {
			failed = append(failed, r)
		}
	}
	if len(failed) == 0 {
		n.learnFrom(rehearsal, jobs)
		return n.plan.CarryOut(ctx)
	}
	failure := failed[0].outcome.Result.Failure
	if failure != nil && failure.Reason == result.ReasonLocked {
		return failure
	}
	for _, job := range n.concerned() {
		job.Settled = &deploy.Outcome{Result: result.Result{Status: result.Skipped}}
		job.SkippedFor = failed[0].job.Key()
	}
	for _, r := range failed {
		jobs[r.index].Settled = &r.outcome
		jobs[r.index].SkippedFor = r.report.SkippedFor
	}
	return nil
}

// learnFrom also takes the order. A stack that has given a resource away usually reads it from its new stack.
func (n *namesakes) learnFrom(rehearsal *scheduler, jobs []Job) {
	for i, r := range rehearsal.runs {
		jobs[i].Selected.After = rehearsal.queue.upstreamsOf(i)
		if slices.Contains(n.concerned(), &jobs[i]) {
			jobs[i].Rehearsal = r.outcome
			jobs[i].Selected.IsEmpty = false
		}
	}
}
