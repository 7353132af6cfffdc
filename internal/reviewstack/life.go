// Package reviewstack keeps one stack for each open pull request. It touches only a stack that it has created and tagged.
// In any doubt it leaves the stack alone, and warns.
package reviewstack

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

// Settings is what the inputs and the event say about review stacks.
type Settings struct {
	// Pull is the run's pull request. It is 0 for a sweep.
	Pull    int
	IsSweep bool
	// TTL is how long a stack lives without a deploy. With 0, there is no limit.
	TTL time.Duration
}

// Outcome is what became of one review stack.
type Outcome struct {
	deploy.Outcome
	Pull int
	// WasMissing means that there was no stack to destroy.
	WasMissing bool
	// WhyLeft is set for a stack that was left alone.
	WhyLeft string
}

// LookUp asks for the pull request as it is now: the event of a push can be handled after that of the closing.
// It comes before anything of the pull request is installed. If the stack is to be left alone, whyLeft says so.
func LookUp(ctx context.Context, workflow forge.Workflow, number int) (pull forge.Details, whyLeft string, err error) {
	pull, err = workflow.LookUp(ctx, number)
	isForkByEvent := workflow.Event.PullRequest != nil && workflow.Event.PullRequest.Head.Repo.FullName != "" &&
		!strings.EqualFold(workflow.Event.PullRequest.Head.Repo.FullName, workflow.Repository())
	isForkByAPI := err == nil && !pull.IsOfThisRepository
	switch {
	case ctx.Err() != nil:
		return pull, "", ctx.Err()
	case isForkByEvent || isForkByAPI:
		message := fmt.Sprintf("review: pull request #%d comes from a fork, whose code must not run with this repository's credentials.", number)
		return pull, "", result.Fail(result.ReasonInput, message, "Nothing was run. Skip the job for forks with an if: condition.")
	case err != nil:
		return pull, fmt.Sprintf("Pull request #%d cannot be looked up, so its review stack is left as it is: %v", number, err), nil
	}
	return pull, "", nil
}

// Run deploys the stack of an open pull request, and destroys that of a closed one.
func Run(ctx context.Context, request deploy.Request, workflow forge.Workflow, pull forge.Details) Outcome {
	if err := request.Tools.Stack(request.Stack).CheckTags("review"); err != nil {
		outcome := Outcome{Pull: pull.Number}
		outcome.AddFailure(err)
		return outcome
	}
	if !pull.IsOpen {
		return destroy(ctx, request, &ownership{workflow: workflow, pull: pull.Number}, "The pull request is closed")
	}
	own := mark{repository: workflow.RepositoryTag(), pull: pull.Number, stack: pulumi.ShortName(request.Stack.Name), created: time.Now()}
	request.Create = true
	request.NewTags = map[string]string{markTag: own.String()}
	return runGuarded(ctx, request, &ownership{workflow: workflow, pull: pull.Number})
}

// destroy is not narrowed by any input, and passes no gate. because starts a sentence.
func destroy(ctx context.Context, request deploy.Request, guard *ownership, because string) Outcome {
	request.Operation = request.Operation.AsDestroy()
	request.Title = pulumi.Destroy
	request.Gates = deploy.Gates{}
	request.Create = false
	request.TolerateMissing = true
	request.RemoveAfter = true
	guard.destroys = true
	outcome := runGuarded(ctx, request, guard)
	outcome.WasMissing = guard.isMissing
	switch {
	case outcome.WhyLeft != "":
	case outcome.Result.Failure != nil:
		outcome.Result.Remark = because + ", but its review stack could not be destroyed and removed."
	case outcome.WasMissing:
		outcome.Result.Remark = because + ", and has no review stack."
	default:
		outcome.Result.Remark = because + ", so its review stack was destroyed and removed."
	}
	return outcome
}

func runGuarded(ctx context.Context, request deploy.Request, guard *ownership) Outcome {
	request.Guard = guard
	request.AlwaysCopiesConfig = true
	outcome := Outcome{Outcome: deploy.Run(ctx, request), Pull: guard.pull}
	if guard.whyLeft == "" {
		return outcome
	}
	request.Log.Warnf("%s", guard.whyLeft)
	return Outcome{Outcome: deploy.Outcome{Result: result.Result{Remark: guard.whyLeft}}, Pull: guard.pull, WhyLeft: guard.whyLeft}
}

// ownership is a deploy.Guard that admits only a pull request's own review stack, or none.
type ownership struct {
	workflow forge.Workflow
	pull     int
	destroys bool
	// isStillOver, if it is set, is asked before each attempt: the run that had the lock may have been a new deploy.
	isStillOver func(context.Context) bool

	// These are what it has found.
	isMissing bool
	whyLeft   string
}

func (o *ownership) Admit(ctx context.Context, stack pulumi.Stack, _ *runner.Log) error {
	tags, err := stack.Tags(ctx)
	o.isMissing = pulumi.IsNotFound(err)
	if o.isMissing {
		return nil
	}
	if err != nil {
		return err
	}
	found, isOurs := readMark(tags, o.workflow, pulumi.ShortName(stack.Name))
	if !isOurs || found.pull != o.pull {
		return o.leave(fmt.Sprintf("The stack %s is left as it is: command review did not create it for pull request #%d.", stack.Name, o.pull))
	}
	if !o.destroys {
		return nil
	}
	if o.isStillOver != nil && !o.isStillOver(ctx) {
		return o.leave(fmt.Sprintf("The stack %s is left as it is: it may have come into use again.", stack.Name))
	}
	// A destroy would forget what was being created, and removing the stack would lose the last trace of it.
	state, err := stack.EncryptedState(ctx)
	if err == nil && len(state.Pending) > 0 {
		return o.leave(fmt.Sprintf("The stack %s is left as it is: it has pending operations, so its state may lack resources.", stack.Name))
	}
	return err
}

// BeforeChanges is for a stack that has appeared since Admit found none.
func (o *ownership) BeforeChanges(ctx context.Context, stack pulumi.Stack) error {
	if !o.isMissing {
		return nil
	}
	return o.Admit(ctx, stack, nil)
}

func (o *ownership) leave(why string) error {
	o.whyLeft = why
	return result.Fail(result.ReasonInput, why, "")
}
