package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/refactor"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// lockWaitForEdits is the pause between two looks at stacks of which one is locked.
const lockWaitForEdits = 3 * time.Second

// namesakes are the jobs whose stacks have one name. Their states are edited together, or not at all.
type namesakes struct {
	jobs []*Job
	plan *refactor.Plan
	// err fails those that are concerned.
	err error
}

// refactorStates tells the jobs what stackhand.yaml asks of their states. For an up it also makes the renames and moves.
// Forgetting and retiring wait for a stack's turn.
func refactorStates(ctx context.Context, step Step, tools *toolchain.Toolchain, jobs []Job, clock *phase.Clock) error {
	if !step.deploysOrPreviews() || len(jobs) == 0 || jobs[0].Checkout == nil {
		return nil
	}
	planner, err := newJobBuilder(step, tools, jobs[0].Checkout).planner(ctx)
	if err != nil {
		return err
	}
	start := time.Now()
	open := groupByName(jobs)
	for len(open) > 0 {
		for _, group := range open {
			group.err = group.prepare(ctx, step, planner, clock)
		}
		due := slices.DeleteFunc(slices.Clone(open), func(group *namesakes) bool { return group.err != nil || !group.plan.NeedsRehearsal() })
		if step.Settings.Command.Deploys && len(due) > 0 {
			rehearseAndEdit(ctx, step, jobs, due, clock)
		}
		open = slices.DeleteFunc(open, func(group *namesakes) bool { return !group.failOrWait(step, time.Since(start)) })
		if len(open) > 0 {
			clock.Start("waiting for the lock", "")
			_ = task.Sleep(ctx, lockWaitForEdits) // The next look meets the cancellation.
		}
	}
	return nil
}

func (b jobBuilder) planner(ctx context.Context) (*refactor.Planner, error) {
	declared, err := b.checkout.Declared(ctx)
	return &refactor.Planner{
		Checkout:   b.checkout,
		Declared:   declared,
		Repository: b.workflow.Repository(),
		Open: func(stack stacks.Named) deploy.Request {
			return Job{Spec: b.settingsOf(stack).Deploy, Tools: b.step.toolsOf(ctx, b.tools, stack)}.request(b.step)
		},
		GuardOrphan: b.guardOrphan,
	}, result.Because(result.ReasonInput, err)
}

// guardOrphan takes the request of a stack beside it, whose other guards already cover the commit.
func (b jobBuilder) guardOrphan(request deploy.Request) deploy.Request {
	hold := &gate.Hold{Workflow: b.workflow, Takes: request.OnceLocked != nil}
	request.Guards = []deploy.Guard{hold}
	if hold.Takes {
		request.OnceLocked = hold.Tag
	}
	return request
}

func groupByName(jobs []Job) (groups []*namesakes) {
	byName := map[string]*namesakes{}
	for i := range jobs {
		name := pulumi.ShortName(jobs[i].Spec.Stack.Name)
		if byName[name] == nil {
			byName[name] = &namesakes{}
			groups = append(groups, byName[name])
		}
		byName[name].jobs = append(byName[name].jobs, &jobs[i])
	}
	return groups
}

func (n *namesakes) concerned() []*Job {
	return slices.DeleteFunc(slices.Clone(n.jobs), func(job *Job) bool { return !job.Refactoring.IsConcerned })
}

// prepare writes nothing but what an interrupted rename has left undone.
func (n *namesakes) prepare(ctx context.Context, step Step, planner *refactor.Planner, clock *phase.Clock) error {
	isUp := step.Settings.Command.Deploys
	n.makePlan(ctx, step, planner)
	if isUp && n.plan.Problem == nil {
		wereAny, err := n.plan.FinishRenames(ctx)
		if err != nil {
			return err
		}
		if wereAny {
			n.makePlan(ctx, step, planner)
		}
	}
	if n.plan.Problem != nil || !n.plan.NeedsRehearsal() {
		return n.plan.Problem
	}
	clock.Start("rehearsal", "")
	if isUp {
		if err := n.plan.CheckIdle(ctx); err != nil {
			return err
		}
	}
	return n.plan.Rehearse(ctx)
}

func (n *namesakes) makePlan(ctx context.Context, step Step, planner *refactor.Planner) {
	var requests []deploy.Request
	deployed := map[string]string{}
	for _, job := range n.jobs {
		requests = append(requests, job.request(step))
		if job.Selected.Deployed != "" || job.Selected.IsEmpty {
			deployed[job.Key()] = job.Selected.Deployed
		}
	}
	n.plan = planner.Plan(ctx, requests)
	if step.Settings.Command.Deploys && len(n.jobs) > 1 && n.plan.Problem == nil {
		n.plan.DoubtLostMoves(ctx, deployed)
	}
	for i, job := range n.jobs {
		job.Refactoring = n.plan.Members[i]
	}
}

// failOrWait reports whether a lock is worth another try. Any other error becomes that of the jobs.
func (n *namesakes) failOrWait(step Step, waited time.Duration) (waits bool) {
	var left time.Duration
	for _, job := range n.concerned() {
		left = max(left, job.Spec.LockTimeout-waited)
	}
	if result.ReasonOf(n.err) == result.ReasonLocked && left > 0 {
		step.Host.Log.Infof("%v Waiting for up to %s more.", n.err, left.Round(time.Second))
		return true
	}
	for _, job := range n.concerned() {
		job.Problem = cmp.Or(job.Problem, n.err)
	}
	return false
}

// describeRefactorings adds to the results what takes all of them to know.
func (s *scheduler) describeRefactorings(ctx context.Context) {
	var seen []refactor.Seen
	for _, r := range s.runs {
		member := r.job.Refactoring
		if member == nil {
			continue
		}
		if member.IsRenamed() && r.outcome.Result.HasChanges != nil && ctx.Err() == nil {
			member.WarnOfReaders(ctx, s.previewed(s.runs))
		}
		member.Describe(&r.outcome.Result)
		seen = append(seen, refactor.Seen{Spec: r.job.Spec, Result: &r.outcome.Result, Place: r.stack.Place()})
	}
	refactor.Notice(seen)
}
