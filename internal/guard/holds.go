package guard

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// A stack that was deployed from a pull request runs code that the default branch lacks. The next deploy from elsewhere would
// undo that, so the pull request holds the stack. A tag names the holder, and GitHub says whether it is still open.

const (
	holdTag = "stackhand:held-by"
	// nobody is written in place of removing the tag, which some CLIs fail to do for a stack's last one.
	nobody = "nobody"
)

var holdValue = regexp.MustCompile(`^v1 (\S+)#([1-9]\d{0,8})$`)

type holder struct {
	repository string
	pull       int
}

func (h holder) String() string { return fmt.Sprintf("v1 %s#%d", h.repository, h.pull) }

func (h holder) isOwnOf(w forge.Workflow) bool {
	return strings.EqualFold(h.repository, w.Repository()) && h.pull == w.OwnPull()
}

func held(message, nextStep string) error {
	return result.Fail(result.ReasonHeld, message, "Nothing was changed. "+nextStep)
}

// holderOf is nil for a stack that is free, or does not exist.
func holderOf(ctx context.Context, stack pulumi.Stack) (*holder, error) {
	if !stack.HasTags() {
		return nil, nil
	}
	tags, err := stack.Tags(ctx)
	if pulumi.IsNotFound(err) {
		return nil, nil
	}
	if err != nil || tags[holdTag] == "" || tags[holdTag] == nobody {
		return nil, err
	}
	found := holdValue.FindStringSubmatch(tags[holdTag])
	if found == nil {
		return nil, held(fmt.Sprintf("The stack's tag %s is %q, which this release cannot read.", holdTag, tags[holdTag]), byHand)
	}
	pull, _ := strconv.Atoi(found[2])
	return &holder{repository: found[1], pull: pull}, nil
}

const byHand = "To free the stack, run: pulumi stack tag set " + holdTag + " " + nobody

func (g *Guard) checkHold(ctx context.Context, stack pulumi.Stack) error {
	if g.TakesHold {
		if err := stack.CheckTags("/pulumi up"); err != nil {
			return err
		}
	}
	if !g.ObeysHolds || !g.IsMany && g.Workflow.OwnPull() == 0 {
		return nil
	}
	h, err := holderOf(ctx, stack)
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
	g.staleHolds.Store(stack.Dir+" "+stack.Name, true)
	return nil
}

// clearStaleHold keeps a hold from coming back if its pull request is reopened.
func (g *Guard) clearStaleHold(ctx context.Context, stack pulumi.Stack) {
	_, isStale := g.staleHolds.LoadAndDelete(stack.Dir + " " + stack.Name)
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
