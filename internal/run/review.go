package run

import (
	"context"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/run/review"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// notLookedUp says that a pull request's review stack is neither deployed nor destroyed, so that its comment still holds.
type notLookedUp struct {
	// Either the step fails with err, or it passes with remark.
	err    error
	remark string
}

func (n notLookedUp) Error() string { return n.remark }

// pullsReview is the source of the review stack of the run's pull request.
type pullsReview struct {
	namedStack
	pull github.Details
}

func openReview(ctx context.Context, step Step) (source, error) {
	pull, whyLeft, err := review.LookUp(ctx, step.Workflow)
	if whyLeft != "" {
		step.Host.Log.Warnf("%s", whyLeft)
	}
	if err != nil || whyLeft != "" {
		return nil, notLookedUp{err: err, remark: whyLeft}
	}
	return pullsReview{namedStack: namedStack{step}, pull: pull}, nil
}

func (p pullsReview) list(ctx context.Context, tools *toolchain.Toolchain, _ *phase.Clock) (jobList, error) {
	builder, err := p.builder(ctx, tools)
	if err != nil {
		return jobList{}, err
	}
	spec, guard := review.Plan(p.step.Settings.Deploy, p.step.Workflow, p.pull)
	job := builder.buildReview(ctx, spec, guard)
	return jobList{jobs: []Job{job}}, tools.Stack(job.Spec.Stack).CheckTags("review")
}

// sweep is the source of the project's review stacks whose time is over.
type sweep struct{ namedStack }

func (s sweep) list(ctx context.Context, tools *toolchain.Toolchain, clock *phase.Clock) (jobList, error) {
	clock.Start("select", "")
	spec := s.step.Settings.Deploy
	search := review.Sweep{Spec: spec, Workflow: s.step.Workflow, TTL: s.step.Settings.ReviewTTL, Log: s.step.Host.Log}
	over, warnings, err := search.Find(ctx, tools.Stack(spec.Stack))
	list := jobList{remarks: stacks.Remarks{Warnings: warnings}}
	builder := newJobBuilder(s.step, tools, nil)
	workDir, _ := filepath.Rel(spec.Workspace, spec.Stack.Dir)
	for _, stack := range over {
		job := builder.buildReview(ctx, stack.Spec, stack.Guard)
		job.Selected.WorkDir = filepath.ToSlash(workDir)
		list.jobs = append(list.jobs, job)
	}
	return list, err
}

func (b jobBuilder) buildReview(ctx context.Context, spec deploy.Spec, guard *review.Ownership) Job {
	job := b.build(ctx, spec)
	job.ReviewStack = guard
	job.Guards = append(job.Guards, guard)
	return job
}
