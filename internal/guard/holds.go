package guard

import (
	"context"
	"fmt"
	"time"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// look is what the last check of a stack's hold has found.
type look struct {
	at time.Time
	// foundStale means that the holder has been closed.
	foundStale bool
}

func (l look) needsAnother() bool { return l.foundStale || time.Since(l.at) >= maxLookAhead }

func (g *Guard) lastLook(stack pulumi.Stack) look {
	stored, _ := g.looks.Load(keyOf(stack))
	last, _ := stored.(look)
	return last
}

func (g *Guard) checkHold(ctx context.Context, stack pulumi.Stack) error {
	if g.TakesHold {
		if err := stack.CheckTags("/pulumi up"); err != nil {
			return err
		}
	}
	canBeHeldUp := g.ObeysHolds && (g.IsMany || g.Workflow.OwnPull() != 0)
	if !canBeHeldUp {
		return nil
	}
	h, err := g.ahead.holderOf(ctx, stack)
	g.looks.Store(keyOf(stack), look{at: time.Now()})
	if h == nil || h.isOwnOf(g.Workflow) {
		return err
	}
	if !g.Workflow.IsRepository(h.repository) {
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
	g.looks.Store(keyOf(stack), look{at: time.Now(), foundStale: true})
	return nil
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

// WhyStillOurs is "" unless the run's own pull request holds a stack. That stack still runs what the pull request once
// changed in it, even if a later commit has taken that back.
func (g *Guard) WhyStillOurs(ctx context.Context, stack pulumi.Stack) string {
	h, err := holderOf(ctx, stack)
	switch {
	case err != nil:
		return "this pull request may hold it"
	case h != nil && h.isOwnOf(g.Workflow):
		return "this pull request holds it"
	}
	return ""
}
