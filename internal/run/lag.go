package run

import (
	"context"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/stacks"
)

// timeToFindLag bounds what a preview can do without.
const timeToFindLag = time.Minute

// lag is what lies between a pull request's preview of a stack and the up after its merge.
type lag struct {
	stacks.Lag
	// deployed is the commit of the stack's last deploy, and hold says which other pull request holds it.
	deployed, hold string
}

// lagOf is empty for what cannot be read. The preview meets and reports a backend's failure itself.
func (s *scheduler) lagOf(ctx context.Context, job Job) lag {
	if !s.step.previewsPull() || job.Refactoring == nil {
		return lag{}
	}
	ctx, cancel := context.WithTimeout(ctx, timeToFindLag)
	defer cancel()
	var history pulumi.History
	if !job.Selected.IsMissing || job.isEdited() {
		history, _ = job.Refactoring.History() // One that cannot be read is empty.
	}
	last, _ := history.LastDeploy()
	found := lag{Lag: job.Checkout.LagOf(ctx, job.Spec.Project, job.Spec.Stack.Name, history), deployed: last.Commit()}
	if len(history.Updates) > 0 {
		stack := job.Refactoring.Stored()
		stack.Retry = nil
		found.hold = gate.HoldAgainst(ctx, stack, history, s.step.Workflow)
	}
	return found
}

func (s *scheduler) noteLag(r *jobRun, found lag, outcome *deploy.Outcome) {
	r.mayBeBehind = found.MayBeBehind || s.followsOneBehind(r)
	outcome.Result.Hold = found.hold
	outcome.Result.LacksBase = r.job.LacksBase
	if found.IsBehind && !r.job.LacksBase {
		outcome.Result.Behind = found.deployed
	}
	if outcome.Recording == nil {
		return
	}
	isEdited := !s.step.Settings.Select.All && r.job.Selected.IsCurrent == nil
	outcome.Recording.CountsIfEmpty = r.mayBeBehind || isEdited
	// A history without a deploy may also be lost or unreadable.
	isNew := outcome.Recording.FoundNoResources && !r.job.isEdited()
	if found.Base != "" && (found.deployed != "" || isNew) {
		outcome.Recording.Deployed = found.deployed
		outcome.Recording.Base = found.Base
	}
}

// followsOneBehind reports whether any of a job's upstreams may lag behind the base branch.
func (s *scheduler) followsOneBehind(r *jobRun) bool {
	return slices.ContainsFunc(s.at(s.queue.upstreamsOf(r.index)), func(other *jobRun) bool { return other.mayBeBehind })
}
