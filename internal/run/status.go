package run

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/stacks/standing"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// reportStatus is "command: status", which says what is deployed and runs no program.
func reportStatus(ctx context.Context, step Step) redacted.Raw {
	r, err := openRepository(ctx, step)
	if err != nil {
		return rawOf(deploy.OutcomeOf(err))
	}
	tools, err := r.prepareToList(ctx)
	defer tools.Close() //nolint:staticcheck // The toolchain comes back even with an error.
	if err != nil {
		return rawOf(deploy.OutcomeOf(err))
	}
	statuses, remarks, err := r.checkout.Statuses(ctx, r.backendOf(ctx, tools))
	if err == nil {
		err = addHolds(ctx, step, tools, statuses)
	}
	if err != nil {
		return rawOf(deploy.OutcomeOf(asInputError(err)))
	}
	found := resultOfStatuses(statuses, func(stack stacks.Named) bool { return step.settingsOf(stack).Deploy.Operation.ExpectNoChanges })
	found.PulumiVersion = tools.Version()
	for _, warning := range remarks.Warnings {
		step.Host.Log.Warnf("%s", warning)
		found.Warnings = append(found.Warnings, result.Notice{Message: warning, Count: 1, IsOurs: true})
	}
	return redacted.Raw{Result: found}
}

// addHolds spares a current stack the read of its tags, unless a pull request has deployed it.
func addHolds(ctx context.Context, step Step, tools *toolchain.Toolchain, statuses []stacks.Status) error {
	err := task.Each(len(statuses), 2*runtime.NumCPU(), func(i int) error {
		one := &statuses[i]
		note, _ := one.Deploy.Note()
		isCurrent := one.State == standing.Current
		if len(one.History.Updates) == 0 || one.State == standing.Unknown || one.State == standing.Retired || (isCurrent && note.Holder == "") {
			return nil
		}
		stack := step.open(ctx, tools, one.Named())
		reason, isCertain := gate.DescribeHold(ctx, stack, one.History, step.Workflow)
		switch {
		case reason == "":
		case isCertain && one.State != standing.Failed:
			one.State = standing.Held
			one.Reason = reason
		case !isCurrent:
			one.Reason += ", and " + reason
		}
		return nil
	})
	return cmp.Or(err, ctx.Err())
}

// resultOfStatuses fails for each stack that cannot be read.
func resultOfStatuses(statuses []stacks.Status, mustBeCurrent func(stacks.Named) bool) result.Result {
	found := result.Result{Standings: []result.Standing{}}
	var behind []string
	isAnyBehind := false
	for _, status := range statuses {
		one := result.Standing{
			Project:   status.Source.Name,
			Stack:     status.StackName,
			WorkDir:   status.WorkDir,
			State:     string(status.State),
			Reason:    status.Reason,
			Commit:    status.Deploy.Commit(),
			RunURL:    status.Deploy.RunURL(),
			Resources: status.Resources,
		}
		if status.Deploy.IsDeploy() {
			one.DeployedAt = status.Deploy.EndTime.UTC().Format(time.RFC3339)
		}
		if status.State == standing.Current && status.Later != "" {
			one.Reason = fmt.Sprintf("it runs %.7s, a later commit of this branch", status.Later)
		}
		found.Standings = append(found.Standings, one)
		isBehind := status.State != standing.Current && status.State != standing.Retired
		isAnyBehind = isAnyBehind || isBehind
		if isBehind && mustBeCurrent(status.Named()) {
			behind = append(behind, one.Key()+" is "+one.State)
		}
		if status.Err != nil {
			found.AddFailure(result.Explain(status.Err, result.ReasonOther).Within(one.Key() + ": " + status.Err.Error()))
		}
	}
	found.HasChanges = new(isAnyBehind)
	if len(behind) > 0 && found.Failure == nil {
		found.AddFailure(result.Fail(result.ReasonUnexpectedChanges, "Not every stack is current: "+result.Few(behind)+".", ""))
	}
	return found
}
