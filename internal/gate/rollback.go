package gate

import (
	"context"
	"sync"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/stacks/standing"
)

// Rollback is the deploy.Guard that keeps an up from going back to an older commit by accident.
type Rollback struct {
	Checkout *stacks.Checkout
	Project  *project.Project
	// IsAllowed is for a run whose commit somebody has chosen. It only warns.
	IsAllowed bool

	warning sync.Once
}

// Admit leaves a stack alone that runs a later commit, and refuses one of which that cannot be told.
func (r *Rollback) Admit(ctx context.Context, turn *deploy.Turn) error {
	history, err := turn.History()
	if err != nil {
		return err
	}
	state, err := turn.State()
	if pulumi.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return r.judge(ctx, turn, r.Checkout.StandingNow(ctx, r.Project, turn.Stack.Name, standing.Stack{History: history, State: state.Outline()}))
}

func (r *Rollback) judge(ctx context.Context, turn *deploy.Turn, found standing.Standing) error {
	switch {
	case found.Later == "" && found.Err == nil:
	case !r.IsAllowed && found.Refusal() != nil:
		return found.Refusal()
	case !r.IsAllowed:
		return deploy.LeftAlone{Remark: "The stack is " + stacks.LeftAlone(found)}
	case found.Err != nil:
		r.warning.Do(func() { turn.Log.Warnf("This run may roll the stack back: %s.", found.Reason) })
	default:
		r.warning.Do(func() {
			turn.Log.Warnf("This run rolls the stack back from %.7s, a later commit of this branch.", found.Later)
		})
	}
	return ctx.Err()
}

// BeforeChanges has nothing to add to Admit.
func (r *Rollback) BeforeChanges(context.Context, *deploy.Turn) error { return nil }
