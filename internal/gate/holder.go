package gate

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/kballard/go-shellquote"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// A stack that was deployed from a pull request runs code that the default branch lacks. The next deploy from elsewhere would
// undo that, so the pull request holds the stack. GitHub says whether the holder is still open.
//
// A tag names the holder. So does the note that its up leaves in the history, which counts where the tag is missing: Pulumi
// can drop a stack's tags, and a short update can end before its tag is written.

const (
	holdTag = "stackhand:held-by"
	// nobody is written in place of removing the tag, which some CLIs fail to do for a stack's last one.
	nobody = "nobody"
)

var (
	holdValue = regexp.MustCompile(`^v1 (\S+)#([1-9]\d{0,8})$`)
	// freeValue ends the holds of the ups that have begun up to a time, in Unix seconds.
	freeValue = regexp.MustCompile(`^v2 free (\d{1,18})$`)
)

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

// heldUntilFreedByHand is for a holder that this run can learn nothing about. It leaves out the backend's URL, which can have a password.
func heldUntilFreedByHand(message string, stack pulumi.Stack) error {
	command := shellquote.Join("pulumi", "stack", "tag", "set", holdTag, nobody, "--stack", stack.Name)
	return held(message, "To free the stack, run `"+command+"` in its project's folder, with "+pulumi.BackendVariable+" set to its backend. Then run again.")
}

func heldByUnknown(err error, stack pulumi.Stack) error {
	return heldUntilFreedByHand(fmt.Sprintf("The stack may be held: %v.", err), stack)
}

// parseHolder is nil for the tag of a stack that is free.
func parseHolder(tag string) (*holder, error) {
	if tag == "" || tag == nobody {
		return nil, nil
	}
	found := holdValue.FindStringSubmatch(tag)
	if found == nil {
		return nil, fmt.Errorf("its tag %s is %q, which this release cannot read", holdTag, tag)
	}
	pull, _ := strconv.Atoi(found[2])
	return &holder{repository: found[1], pull: pull}, nil
}

// holdTagOf is "" for a stack that has none, or does not exist.
func holdTagOf(ctx context.Context, stack pulumi.Stack) (string, error) {
	if !stack.HasTags() {
		return "", nil
	}
	tags, err := stack.Tags(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		return "", err
	}
	return tags[holdTag], nil
}

// holderOf is nil for a stack that is free.
func holderOf(tag string, history pulumi.History) (*holder, error) {
	free := freeValue.FindStringSubmatch(tag)
	if tag != "" && free == nil {
		return parseHolder(tag)
	}
	var freeUpTo int64
	if free != nil {
		freeUpTo, _ = strconv.ParseInt(free[1], 10, 64)
	}
	noted, began := lastNotedHolder(history)
	if began <= freeUpTo {
		return nil, nil
	}
	return parseHolder(noted)
}

// lastNotedHolder is "" if no up since the last deploy, nor that one, has taken a hold. began is in Unix seconds.
func lastNotedHolder(history pulumi.History) (noted string, began int64) {
	for _, update := range history.SinceLastDeploy() {
		note, _ := update.Note()
		if note.Holder != "" {
			return note.Holder, update.StartTime.Unix()
		}
	}
	return "", 0
}

// freeOf is the tag that ends all holds so far.
func freeOf(history pulumi.History) string {
	_, began := lastNotedHolder(history)
	return fmt.Sprint("v2 free ", began)
}

// judgeHolder refuses a stack that another open pull request holds. closed is nil unless its holder has been closed.
func judgeHolder(ctx context.Context, stack pulumi.Stack, h *holder, workflow github.Workflow) (closed *github.Details, err error) {
	if h == nil || h.isOwnOf(workflow) {
		return nil, nil
	}
	if !workflow.IsRepository(h.repository) {
		return nil, heldUntilFreedByHand(fmt.Sprintf("The stack is held by pull request #%d of %s, which this run cannot look up.", h.pull, h.repository), stack)
	}
	pull, err := workflow.LookUp(ctx, h.pull)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, held(fmt.Sprintf("The stack is held by pull request #%d, which cannot be looked up: %v", h.pull, err), "Run again.")
	case pull.IsOpen:
		return nil, held(fmt.Sprintf("The stack is held by pull request #%d, which has been deployed to it.", h.pull), afterHold(workflow))
	}
	return &pull, nil
}

// afterHold is the next step. Without a merge, the next deploy undoes that of the holder, which an earlier preview has not shown.
func afterHold(workflow github.Workflow) string {
	const endIt = "Merge or close that pull request, or comment /pulumi release on it. "
	if workflow.Trigger.Pull != nil {
		return endIt + "Then preview and deploy again. After a merge, first update your branch, and have it approved."
	}
	return endIt + "Then deploy your branch's newest commit. Without a merge, that undoes the pull request's changes, which a gate can ask you to accept."
}

// Release ends the hold of the run's own pull request on a stack. It reports whether there was one. The hold stays if
// beforeEnding fails.
func Release(ctx context.Context, turn *deploy.Turn, workflow github.Workflow, beforeEnding func() error) (bool, error) {
	tag, err := holdTagOf(ctx, turn.Stack)
	if err != nil {
		return false, err
	}
	history, err := turn.History()
	if err != nil {
		return false, err
	}
	h, err := holderOf(tag, history)
	if err != nil {
		return false, heldByUnknown(err, turn.Stack)
	}
	if !h.isOwnOf(workflow) {
		return false, nil
	}
	if err := beforeEnding(); err != nil {
		return false, err
	}
	err = turn.Stack.SetTag(ctx, holdTag, nobody)
	return err == nil, err
}

// DescribeHold says who holds a stack, or is "" for one that is free. isCertain is false if that cannot be told.
func DescribeHold(ctx context.Context, stack pulumi.Stack, history pulumi.History, workflow github.Workflow) (reason string, isCertain bool) {
	tag, tagErr := holdTagOf(ctx, stack)
	h, err := holderOf(tag, history)
	if tagErr != nil || err != nil {
		return "its hold cannot be read", false
	}
	return h.describe(ctx, workflow)
}

// HoldAgainst says which other pull request than the run's own holds a stack. It is "" if none is known to.
func HoldAgainst(ctx context.Context, stack pulumi.Stack, history pulumi.History, workflow github.Workflow) string {
	tag, tagErr := holdTagOf(ctx, stack)
	h, err := holderOf(tag, history)
	if tagErr != nil || err != nil || h.isOwnOf(workflow) {
		return ""
	}
	reason, _ := h.describe(ctx, workflow)
	return reason
}

func (h *holder) describe(ctx context.Context, workflow github.Workflow) (reason string, isCertain bool) {
	switch {
	case h == nil:
		return "", true
	case !workflow.IsRepository(h.repository):
		return fmt.Sprintf("pull request #%d of %s holds it, if that is still open", h.pull, h.repository), false
	}
	pull, err := workflow.LookUp(ctx, h.pull)
	switch {
	case err != nil:
		return fmt.Sprintf("pull request #%d holds it, if that is still open", h.pull), false
	case pull.IsOpen:
		return fmt.Sprintf("pull request #%d holds it", h.pull), true
	}
	return "", true
}

// WhyHeld is "" unless the run's own pull request holds a stack. That stack still runs what the pull request once changed
// in it, even if a later commit has taken that back.
func WhyHeld(ctx context.Context, stack pulumi.Stack, workflow github.Workflow) string {
	tag, tagErr := holdTagOf(ctx, stack)
	h, err := holderOf(tag, pulumi.History{}) // Reading that too would cost each unchanged stack one more process.
	switch {
	case tagErr != nil || err != nil:
		return "this pull request may hold it"
	case h.isOwnOf(workflow):
		return "this pull request holds it"
	}
	return ""
}
