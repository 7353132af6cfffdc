// Package guard refuses an operation for what GitHub says: missing approvals, or another pull request's hold on the stack.
package guard

import (
	"context"
	"sync"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/runner"
)

// Settings is what the inputs say about guards.
type Settings struct {
	// Approvals is how many are needed. With 0, none are looked for.
	Approvals int
	// ObeysHolds is for an up. It counts with many stacks, and for a run that is about a pull request.
	ObeysHolds bool
	IsMany     bool
}

// Guard is a deploy.Guard for all stacks of a step.
type Guard struct {
	Settings
	Workflow forge.Workflow
	// TakesHold makes the run's pull request hold each stack that it deploys.
	TakesHold bool
	// IgnoresFrom is as in a stacks.Query.
	IgnoresFrom string
	// Recheck, if it is set, is asked just before each stack is changed.
	Recheck func(context.Context) error

	// mu is held while GitHub or git is asked about approvals, so that each question is asked once.
	mu        sync.Mutex
	approvals *approvals
	looks     sync.Map // of look, by keyOf
	ahead     lookAhead
}

// LookAhead is told of a stack that will soon be asked about.
func (g *Guard) LookAhead(ctx context.Context, stack pulumi.Stack) {
	if g.ObeysHolds {
		g.ahead.start(ctx, stack)
	}
}

// Admit refuses a stack that may not be changed by this run.
func (g *Guard) Admit(ctx context.Context, stack pulumi.Stack, log *runner.Log) error {
	if g.Approvals > 0 {
		if err := g.checkApprovals(ctx, stack, log); err != nil {
			return err
		}
	}
	return g.checkHold(ctx, stack)
}

// BeforeChanges looks once more, because a gate's preview takes time, and then takes the hold.
func (g *Guard) BeforeChanges(ctx context.Context, stack pulumi.Stack) error {
	if g.Recheck != nil {
		if err := g.Recheck(ctx); err != nil {
			return err
		}
	}
	if g.TakesHold || g.lastLook(stack).needsAnother() {
		if err := g.checkHold(ctx, stack); err != nil {
			return err
		}
	}
	if g.TakesHold {
		return stack.SetTag(ctx, holdTag, holder{repository: g.Workflow.RepositoryTag(), pull: g.Workflow.Pull()}.String())
	}
	// The hold must not come back if its pull request is reopened. Until then, a failure here does no harm.
	if g.lastLook(stack).foundStale {
		_ = stack.SetTag(ctx, holdTag, nobody)
	}
	return nil
}

func (g *Guard) checkApprovals(ctx context.Context, stack pulumi.Stack, log *runner.Log) error {
	updates, err := stack.SinceLastDeploy(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		return err
	}
	deployed := ""
	if len(updates) > 0 && updates[len(updates)-1].IsDeploy() {
		deployed = updates[len(updates)-1].Commit()
	}
	if deployed == "" && len(updates) >= pulumi.MaxHistory {
		log.Warnf("require-approvals: only this run's own pull request is checked, because none of the stack's last %d updates is a deploy.", len(updates))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.approvals == nil {
		g.approvals = newApprovals(g.Workflow, g.Approvals, g.IgnoresFrom)
	}
	return g.approvals.check(ctx, stack, deployed, log)
}
