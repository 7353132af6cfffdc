package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/review"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// notLookedUp says that a pull request's review stacks are neither deployed nor destroyed, so that its comment still holds.
type notLookedUp struct {
	// Either the step fails with err, or it passes with remark.
	err    error
	remark string
}

func (n notLookedUp) Error() string { return n.remark }

func openReview(ctx context.Context, step Step) (source, error) {
	var pull github.Details
	if !step.Settings.IsSweep {
		var whyLeft string
		var err error
		pull, whyLeft, err = review.LookUp(ctx, step.Workflow)
		if whyLeft != "" {
			step.Host.Log.Warnf("%s", whyLeft)
		}
		if err != nil || whyLeft != "" {
			return nil, notLookedUp{err: err, remark: whyLeft}
		}
	}
	if step.Settings.Stacks != "" {
		return openReviewAcrossProjects(ctx, step, pull)
	}
	named, err := openNamed(ctx, step)
	if step.Settings.IsSweep {
		return sweep{tools: named, step: step, covered: []stacks.Named{step.Settings.Named()}}, err
	}
	return pullsReview{namedStack: named, pull: pull}, err
}

// pullsReview is the source of the one review stack of the run's pull request.
type pullsReview struct {
	namedStack
	pull github.Details
}

func (p pullsReview) list(ctx context.Context, tools *toolchain.Toolchain, _ *phase.Clock) (jobList, error) {
	builder, err := p.builder(ctx, tools)
	if err != nil {
		return jobList{}, err
	}
	return jobList{jobs: []Job{builder.buildReview(ctx, p.step.Settings, p.pull)}}, nil
}

func (b jobBuilder) buildReview(ctx context.Context, settings inputs.Settings, pull github.Details) Job {
	var guard *review.Ownership
	settings.Deploy, guard = review.Plan(settings.Deploy, b.step.Workflow, pull)
	job := b.buildOwned(ctx, settings, guard)
	if pull.IsOpen {
		job.Problem = cmp.Or(job.Problem, b.checkBesideOriginal(ctx, job))
	}
	return job
}

// checkBesideOriginal refuses a review stack that per-stack has left out of its original's account. The step's own may be
// that of production.
func (b jobBuilder) checkBesideOriginal(ctx context.Context, job Job) error {
	spec := job.Spec
	original := stacks.Named{Project: spec.Project, Name: pulumi.SiblingName(spec.Stack.Name, spec.ConfigFrom)}
	own := b.step.settingsOf(stacks.Named{Project: spec.Project, Name: spec.Stack.Name})
	var difference string
	switch {
	case spec.ConfigFrom == "":
		return nil
	case b.step.open(ctx, b.tools, original).Place() != job.Tools.Stack(spec.Stack).Place():
		difference = "another backend"
	case own.Tools.FallsShortOf(b.step.settingsOf(original).Tools.Account, own.StepAccount):
		difference = "other credentials"
	default:
		return nil
	}
	message := fmt.Sprintf("review: per-stack gives %s %s than %s, which it is to be a copy of.", job.Key(), difference, spec.ConfigFrom)
	return result.Fail(result.ReasonInput, message, "Nothing was deployed. Give both one entry, with a pattern such as `{staging,pr-*}`.")
}

func (b jobBuilder) buildOwned(ctx context.Context, settings inputs.Settings, guard *review.Ownership) Job {
	job := b.build(ctx, settings)
	job.ReviewStack = guard
	job.Guards = append(job.Guards, guard)
	job.Problem = cmp.Or(job.Problem, job.Tools.Stack(job.Spec.Stack).CheckTags("review"))
	return job
}

// reviewAcrossProjects is the source of an open pull request's review stacks. Its query is about the stacks that they are
// copies of, which show the projects and their order before any review stack exists.
type reviewAcrossProjects struct {
	repository
	pull github.Details
}

func openReviewAcrossProjects(ctx context.Context, step Step, pull github.Details) (source, error) {
	query := queryOf(step)
	query.WithUpstreams = true
	// Which stacks are left to destroy does not depend on what the pull request has changed in the end.
	query.All = query.All || !pull.IsOpen
	r, err := readRepository(ctx, step, query)
	if err != nil {
		return nil, err
	}
	all, originals := r.checkout.Stacks()
	var covered []stacks.Named
	for _, original := range originals {
		covered = append(covered, copyOf(step, original))
	}
	err = cmp.Or(step.checkPatterns(ctx, slices.Concat(all, covered)), step.admitStacks(covered))
	if !pull.IsOpen {
		return sweep{tools: r, step: step, covered: covered, repository: &r, pull: pull.Number}, err
	}
	return reviewAcrossProjects{repository: r, pull: pull}, err
}

// copyOf names the review stack of the original's project.
func copyOf(step Step, original stacks.Named) stacks.Named {
	return stacks.Named{Project: original.Project, Name: pulumi.SiblingName(original.Name, step.Settings.ReviewStack)}
}

func (r reviewAcrossProjects) list(ctx context.Context, tools *toolchain.Toolchain, clock *phase.Clock) (jobList, error) {
	clock.Start("select", "")
	selection, err := selectFrom(ctx, r.checkout, r.backend(ctx, tools))
	if err != nil {
		return jobList{}, err
	}
	if len(selection.Covered) == 0 {
		message := fmt.Sprintf("review: no project in work-dir that fits stack-name has the stack %s.", r.step.Settings.Deploy.ConfigFrom)
		return jobList{}, result.Fail(result.ReasonInput, message, "Nothing was deployed. With stacks, stack-name is pr-N, PROJECTS/pr-N or ORGANIZATION/PROJECTS/pr-N.")
	}
	list := jobList{remarks: selection.Remarks}
	builder := newJobBuilder(r.step, tools, r.checkout)
	for i, original := range selection.Stacks {
		own := copyOf(r.step, original.Named())
		selection.Stacks[i].StackName = own.Name
		job := builder.buildReview(ctx, builder.settingsOf(own), r.pull)
		// Nothing that the original's state has shown holds for its copy, but for the order.
		job.Selected = stacks.Selected{WorkDir: original.WorkDir, Reason: original.Reason, After: original.After}
		job.Problem = cmp.Or(job.Problem, original.Problem)
		list.jobs = append(list.jobs, job)
	}
	logSelection(r.step.Host.Log, selection)
	return list, nil
}

// backend reads the originals with their copies' credentials, as config-from does.
func (r reviewAcrossProjects) backend(ctx context.Context, tools *toolchain.Toolchain) stacks.Backend {
	openCopy := func(p *project.Project, name string) pulumi.Stack {
		return r.step.open(ctx, tools, copyOf(r.step, stacks.Named{Project: p, Name: name}))
	}
	backend := r.backendOf(ctx, tools)
	backend.Open = func(p *project.Project, name string) (stacks.Reader, bool) {
		stack := openCopy(p, name)
		stack.Name = name
		return stack, pulumi.ShortName(name) == r.step.Settings.Deploy.ConfigFrom
	}
	// A later push may take a change back that an earlier one has deployed.
	backend.WhyHeld = func(ctx context.Context, p *project.Project, name string) string {
		_, err := openCopy(p, name).EncryptedState(ctx)
		if pulumi.IsNotFound(err) {
			return ""
		}
		return "an earlier push has given it a review stack"
	}
	return backend
}
