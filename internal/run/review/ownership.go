package review

import (
	"context"
	"fmt"
	"time"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// Ownership is a deploy.Guard that admits only a pull request's own review stack, or none.
type Ownership struct {
	Pull     int
	workflow github.Workflow
	// overBecause starts the sentence that says why the stack is destroyed. It is "" for a deploy.
	overBecause string
	// isSwept marks a stack that a sweep has found to be over, by its ttl.
	isSwept bool
	ttl     time.Duration

	// WhyLeft is set once it has kept the stack from being destroyed.
	WhyLeft   string
	isMissing bool
	// isUnclaimed marks an empty stack without our tag: a new one, or what a run has left that died while it made or removed one.
	isUnclaimed bool
}

// Admit leaves any other stack alone.
func (o *Ownership) Admit(ctx context.Context, turn *deploy.Turn) error {
	stack := turn.Stack
	tags, err := stack.Tags(ctx)
	o.isMissing = pulumi.IsNotFound(err)
	if o.isMissing {
		return nil
	}
	if err != nil {
		return err
	}
	state, err := turn.State()
	if err != nil {
		return err
	}
	found, isOurs := readMark(tags, o.workflow, pulumi.ShortName(stack.Name))
	o.isUnclaimed = tags[markTag] == "" && state.IsEmpty()
	if o.isUnclaimed {
		found = mark{pull: o.Pull}
	} else if !isOurs || found.pull != o.Pull {
		return o.leave(fmt.Sprintf("The stack %s is left as it is: command review did not create it for pull request #%d.", stack.Name, o.Pull))
	}
	if o.overBecause == "" {
		return nil
	}
	if o.isSwept { // The run that had the lock may have been a new deploy.
		because, err := whyOver(ctx, o.workflow, stack, found, o.ttl)
		if err != nil || because == "" {
			return o.leave(fmt.Sprintf("The stack %s is left as it is: it may have come into use again.", stack.Name))
		}
	}
	// A destroy would forget what was being created, and removing the stack would lose the last trace of it.
	if len(state.Pending) > 0 {
		return o.leave(fmt.Sprintf("The stack %s is left as it is: it has pending operations, so its state may lack resources.", stack.Name))
	}
	return nil
}

// BeforeChanges tags a stack before it gets any resource.
func (o *Ownership) BeforeChanges(ctx context.Context, turn *deploy.Turn) error {
	if o.isMissing { // It has been created since, maybe by somebody else.
		if err := o.Admit(ctx, deploy.NewTurn(ctx, turn.Stack, turn.Log)); err != nil {
			return err
		}
	}
	if !o.isUnclaimed || o.overBecause != "" {
		return nil
	}
	own := mark{repository: o.workflow.RepositoryTag(), pull: o.Pull, stack: pulumi.ShortName(turn.Stack.Name), created: time.Now()}
	return turn.Stack.SetTag(ctx, markTag, own.String())
}

// leave fails a deploy: an open pull request's run is green only if it has deployed.
func (o *Ownership) leave(why string) error {
	if o.overBecause == "" {
		return result.Fail(result.ReasonInput, why, "Nothing was deployed. Destroy and remove that stack, or choose another stack-name.")
	}
	o.WhyLeft = why
	return result.Fail(result.ReasonInput, why, "")
}

// HadNothingToDestroy reports whether a closed pull request has turned out to have no stack.
func (o *Ownership) HadNothingToDestroy() bool { return o.overBecause != "" && o.isMissing }

// Conclude says what has become of the stack. That it was not destroyed, in doubt, is no failure.
func (o *Ownership) Conclude(outcome deploy.Outcome, log *actions.Log) deploy.Outcome {
	switch {
	case o.WhyLeft != "":
		log.Warnf("%s", o.WhyLeft)
		return deploy.Outcome{Result: result.Result{Remark: o.WhyLeft}}
	case o.overBecause == "":
	case outcome.Result.Failure != nil:
		outcome.Result.Remark = o.overBecause + ", but its review stack could not be destroyed and removed."
	case o.isMissing:
		outcome.Result.Remark = o.overBecause + ", and has no review stack."
	default:
		outcome.Result.Remark = o.overBecause + ", so its review stack was destroyed and removed."
	}
	return outcome
}
