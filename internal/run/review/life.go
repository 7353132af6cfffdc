// Package review keeps one stack for each open pull request. It touches only a stack that it has tagged, or an empty
// one of the right name. In any doubt it leaves the stack alone.
package review

import (
	"context"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
)

const isClosed = "The pull request is closed"

// Plan deploys the stack of an open pull request, and destroys that of a closed one. spec is what the inputs have asked for.
func Plan(spec deploy.Spec, workflow github.Workflow, pull github.Details) (deploy.Spec, *Ownership) {
	guard := &Ownership{Pull: pull.Number, workflow: workflow}
	if !pull.IsOpen {
		guard.overBecause = isClosed
		return AsDestroy(spec), guard
	}
	spec.Create = true
	spec.AlwaysCopiesConfig = true
	return spec, guard
}

// AsDestroy is not narrowed by any input, and passes no gate.
func AsDestroy(spec deploy.Spec) deploy.Spec {
	spec.Operation = spec.Operation.AsDestroy()
	spec.Title = pulumi.Destroy
	spec.Gates = deploy.Gates{}
	spec.Create = false
	spec.AlwaysCopiesConfig = spec.Project.HasFile()
	if !spec.Project.HasFile() { // Pulumi then takes the config of the last update.
		spec.Config = stackconfig.Map{}
		spec.Operation.RunProgram = false
	}
	spec.TolerateMissing = true
	spec.RemoveAfter = true
	return spec
}

// LookUp asks for the pull request as it is now: the event of a push can be handled after that of the closing.
// It comes before anything of the pull request is installed. If it fails for a closing, whyLeft says so: the sweep makes
// that good. Nothing does for a push.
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
	case err != nil && !workflow.Trigger.IsClosing:
		message := fmt.Sprintf("review: pull request #%d cannot be looked up, so nothing was deployed: %v", number, err)
		return pull, "", result.Fail(result.ReasonOther, message, `Run the job again. It needs the permission "pull-requests: write".`)
	case err != nil:
		return pull, fmt.Sprintf("Pull request #%d cannot be looked up, so its review stack is left as it is: %v", number, err), nil
	}
	return pull, "", nil
}
