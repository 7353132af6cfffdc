package gate

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// A stack that was deployed from a pull request runs code that the default branch lacks. The next deploy from elsewhere would
// undo that, so the pull request holds the stack. A tag names the holder, and GitHub says whether it is still open.

const (
	holdTag = "stackhand:held-by"
	// nobody is written in place of removing the tag, which some CLIs fail to do for a stack's last one.
	nobody = "nobody"

	byHand = "To free the stack, run: pulumi stack tag set " + holdTag + " " + nobody
)

var holdValue = regexp.MustCompile(`^v1 (\S+)#([1-9]\d{0,8})$`)

type holder struct {
	repository string
	pull       int
}

func (h holder) String() string { return fmt.Sprintf("v1 %s#%d", h.repository, h.pull) }

// isOwnOf is false for nil.
func (h *holder) isOwnOf(w github.Workflow) bool {
	return h != nil && w.IsRepository(h.repository) && h.pull == w.OwnPull()
}

func held(message, nextStep string) error {
	return result.Fail(result.ReasonHeld, message, "Nothing was changed. "+nextStep)
}

// parseHolder is nil for the tag of a stack that is free.
func parseHolder(tag string) (*holder, error) {
	if tag == "" || tag == nobody {
		return nil, nil
	}
	found := holdValue.FindStringSubmatch(tag)
	if found == nil {
		return nil, held(fmt.Sprintf("The stack's tag %s is %q, which this release cannot read.", holdTag, tag), byHand)
	}
	pull, _ := strconv.Atoi(found[2])
	return &holder{repository: found[1], pull: pull}, nil
}

// holderOf is nil for a stack that is free, or does not exist.
func holderOf(ctx context.Context, stack pulumi.Stack) (*holder, error) {
	if !stack.HasTags() {
		return nil, nil
	}
	tags, err := stack.Tags(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		return nil, err
	}
	return parseHolder(tags[holdTag])
}

// judgeHolder refuses a stack that another open pull request holds. isStale means that its holder has been closed.
func judgeHolder(ctx context.Context, h *holder, workflow github.Workflow) (isStale bool, err error) {
	if h == nil || h.isOwnOf(workflow) {
		return false, nil
	}
	if !workflow.IsRepository(h.repository) {
		return false, held(fmt.Sprintf("The stack is held by pull request #%d of %s, which this run cannot look up.", h.pull, h.repository), byHand)
	}
	pull, err := workflow.LookUp(ctx, h.pull)
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case err != nil:
		return false, held(fmt.Sprintf("The stack is held by pull request #%d, which cannot be looked up: %v", h.pull, err), "Run again.")
	case pull.IsOpen:
		return false, held(fmt.Sprintf("The stack is held by pull request #%d, which has been deployed to it.", h.pull),
			"Merge or close that pull request, or comment /pulumi release on it.")
	}
	return true, nil
}

// Release ends the hold of the run's own pull request on a stack. It reports whether there was one.
func Release(ctx context.Context, stack pulumi.Stack, workflow github.Workflow) (bool, error) {
	h, err := holderOf(ctx, stack)
	if !h.isOwnOf(workflow) {
		return false, err
	}
	err = stack.SetTag(ctx, holdTag, nobody)
	return err == nil, err
}

// WhyHeld is "" unless the run's own pull request holds a stack. That stack still runs what the pull request once changed
// in it, even if a later commit has taken that back.
func WhyHeld(ctx context.Context, stack pulumi.Stack, workflow github.Workflow) string {
	h, err := holderOf(ctx, stack)
	switch {
	case err != nil:
		return "this pull request may hold it"
	case h.isOwnOf(workflow):
		return "this pull request holds it"
	}
	return ""
}
