// Package review keeps one stack for each open pull request. It touches only a stack that it has created and tagged.
// In any doubt it leaves the stack alone, and warns.
package review

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// Plan deploys the stack of an open pull request, and destroys that of a closed one. spec is what the inputs have asked for.
func Plan(spec deploy.Spec, workflow github.Workflow, pull github.Details) (deploy.Spec, *Ownership) {
	guard := &Ownership{Pull: pull.Number, workflow: workflow}
	if !pull.IsOpen {
		guard.overBecause = "The pull request is closed"
		return asDestroy(spec), guard
	}
	own := mark{repository: workflow.RepositoryTag(), pull: pull.Number, stack: pulumi.ShortName(spec.Stack.Name), created: time.Now()}
	spec.Create = true
	spec.NewTags = map[string]string{markTag: own.String()}
	spec.AlwaysCopiesConfig = true
	return spec, guard
}

// asDestroy is not narrowed by any input, and passes no gate.
func asDestroy(spec deploy.Spec) deploy.Spec {
	spec.Operation = spec.Operation.AsDestroy()
	spec.Title = pulumi.Destroy
	spec.Gates = deploy.Gates{}
	spec.Create = false
	spec.AlwaysCopiesConfig = true
	spec.TolerateMissing = true
	spec.RemoveAfter = true
	return spec
}

// LookUp asks for the pull request as it is now: the event of a push can be handled after that of the closing.
// It comes before anything of the pull request is installed. If the stack is to be left alone, whyLeft says so.
func LookUp(ctx context.Context, workflow github.Workflow) (pull github.Details, whyLeft string, err error) {
	ofEvent := workflow.Trigger.Pull
	number := ofEvent.Number
	pull, err = workflow.LookUp(ctx, number)
	isForkByEvent := ofEvent.HeadRepository != "" && !strings.EqualFold(ofEvent.HeadRepository, workflow.Repository())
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
