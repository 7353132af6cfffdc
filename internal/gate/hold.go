package gate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// Hold is the deploy.Guard that keeps one job off a stack which another pull request holds.
type Hold struct {
	Workflow github.Workflow
	// Takes makes the run's pull request hold the stack once its up has got the lock.
	Takes bool
	// Rollback is the job's, or nil.
	Rollback *Rollback

	// These are what the last Admit has found. isStale means that the holder has been closed.
	tag     string
	isStale bool
}

// Holder is for the note of the job's up. It is "" unless that takes the hold.
func (h *Hold) Holder() string {
	if !h.Takes {
		return ""
	}
	return holder{repository: h.Workflow.RepositoryTag(), pull: h.Workflow.Pull()}.String()
}

// Admit refuses a stack that is held.
func (h *Hold) Admit(ctx context.Context, turn *deploy.Turn) (err error) {
	if h.Takes {
		if err := turn.Stack.CheckTags("/pulumi up"); err != nil {
			return err
		}
	}
	if !turn.Stack.HasTags() {
		return nil
	}
	reading := task.Start(turn.History)
	h.tag, err = holdTagOf(ctx, turn.Stack)
	history, historyErr := reading.Wait()
	if err != nil || historyErr != nil {
		return cmp.Or(err, historyErr)
	}
	found, err := holderOf(h.tag, history)
	if err != nil {
		return heldByUnknown(err, turn.Stack)
	}
	closed, err := judgeHolder(ctx, turn.Stack, found, h.Workflow)
	h.isStale = closed != nil
	// After a squash or a rebase, git does not show that the branch has what the pull request has deployed.
	if h.isStale && closed.MergedAs != "" && h.Rollback != nil {
		return h.Rollback.judge(ctx, turn, h.Rollback.Checkout.StandingAfterMerge(ctx, closed.MergedAs, history))
	}
	return err
}

// BeforeChanges ends the holds that are over, in a way that the hold of any later up outlasts.
func (h *Hold) BeforeChanges(ctx context.Context, turn *deploy.Turn) error {
	wouldHideOwnHold := h.Takes && h.tag == nobody
	if !h.isStale && !wouldHideOwnHold {
		return nil
	}
	history, err := turn.History()
	if err == nil {
		err = turn.Stack.SetTag(ctx, holdTag, freeOf(history))
	}
	if h.Takes {
		return err
	}
	return nil // It only keeps a hold from coming back if its pull request is reopened.
}

// Tag is for an up that takes the hold, once it has the lock. The history has that up's note only when it has ended.
func (h *Hold) Tag(ctx context.Context, stack pulumi.Stack) error {
	if h.tag == h.Holder() {
		return nil
	}
	if err := stack.SetTag(ctx, holdTag, h.Holder()); err != nil {
		return fmt.Errorf("the stack could not be tagged, so only its history says that this pull request holds it: %w", err)
	}
	return nil
}
