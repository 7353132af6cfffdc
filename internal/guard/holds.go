package guard

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/pulumi"
)

func (g *Guard) checkHold(ctx context.Context, stack pulumi.Stack) error {
	if g.TakesHold {
		if err := stack.CheckTags("/pulumi up"); err != nil {
			return err
		}
	}
	if !g.ObeysHolds || !g.IsMany && g.Workflow.OwnPull() == 0 {
		return nil
	}
	h, err := g.ahead.holderOf(ctx, stack)
	if h == nil || h.isOwnOf(g.Workflow) {
		return err
	}
	if !strings.EqualFold(h.repository, g.Workflow.Repository()) {
		return held(fmt.Sprintf("The stack is held by pull request #%d of %s, which this run cannot look up.", h.pull, h.repository), byHand)
	}
	pull, err := g.Workflow.LookUp(ctx, h.pull)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return held(fmt.Sprintf("The stack is held by pull request #%d, which cannot be looked up: %v", h.pull, err), "Run again.")
	case pull.IsOpen:
		return held(fmt.Sprintf("The stack is held by pull request #%d, which has been deployed to it.", h.pull),
			"Merge or close that pull request, or comment /pulumi release on it.")
	}
	g.staleHolds.Store(keyOf(stack), true)
	return nil
}

// clearStaleHold keeps a hold from coming back if its pull request is reopened.
func (g *Guard) clearStaleHold(ctx context.Context, stack pulumi.Stack) {
	_, isStale := g.staleHolds.LoadAndDelete(keyOf(stack))
	if isStale {
		_ = stack.SetTag(ctx, holdTag, nobody) // Until then, a closed pull request holds nothing anyway.
	}
}

// Release ends the hold of the run's own pull request on a stack. It reports whether there was one.
func Release(ctx context.Context, stack pulumi.Stack, workflow forge.Workflow) (bool, error) {
	h, err := holderOf(ctx, stack)
	if h == nil || !h.isOwnOf(workflow) {
		return false, err
	}
	err = stack.SetTag(ctx, holdTag, nobody)
	return err == nil, err
}
