package run

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// driftForIssue also asks the history before it lets an issue be closed. A refresh makes the state agree with the cloud, so
// that drift no longer shows, although the stack is no more what its program says than before.
func driftForIssue(ctx context.Context, stack pulumi.Stack, request deploy.Request) deploy.Outcome {
	outcome := deploy.Run(ctx, request)
	found := &outcome.Result
	found.KeepsDriftIssue = true
	found.MayHideDrift = request.Operation.IsPartial()
	if found.Failure != nil || found.Changed() {
		return outcome
	}
	history, err := stack.History(ctx)
	if err != nil && !pulumi.IsNotFound(err) {
		found.MayHideDrift = true
		request.Log.Warnf("The drift issue is left as it is: %v", err)
	} else if slices.ContainsFunc(history.SinceLastDeploy(), mayHaveTakenInDrift) {
		found.MayHideDrift = true
		found.Remark = "An update since the last deploy may have taken drift into the state. A drift issue stays open until the next deploy."
	}
	return outcome
}

// mayHaveTakenInDrift also holds for a failed or partial up. Its entry does not show what a refresh within it has found.
func mayHaveTakenInDrift(update pulumi.Update) bool {
	return update.TookInDrift() || (update.IsUp() && !update.IsDeploy())
}
