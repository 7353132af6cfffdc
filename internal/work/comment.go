package work

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/batch"
	"github.com/stackhand/stackhand/internal/chat"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/guard"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/stacks"
)

func authorize(ctx context.Context, j Job) redacted.Raw {
	commit, err := chat.Authorize(ctx, j.Workflow, j.Host.Log)
	raw := Failed(err)
	if err == nil {
		raw.Forge.RequestedCommit = commit
	}
	return raw
}

// becomeRequested turns the job of "comment" into that of the command which the comment asks for.
func becomeRequested(ctx context.Context, j Job, values inputs.Values) (Job, error) {
	session, err := chat.Open(ctx, j.Workflow, j.Deploy.Stack.Dir, j.Host.Log)
	if err != nil {
		return j, err
	}
	j.session = session
	j.Workflow = session.Workflow
	if session.Verb != chat.Release {
		j.CommitStatus = session.Begin(ctx, j.Host.Journal, j.Host.Log)
	}
	j.Settings, err = inputs.ParseRequested(values, session, j.Host.Env, j.Deploy.Workspace)
	inputs.Hide(j.Host.Log, j.Host.Secrets, j.Settings, values, j.Host.Env)
	for _, warning := range j.Warnings {
		j.Host.Log.Warnf("%s", warning)
	}
	return j, err
}

func obeyComment(ctx context.Context, j Job) redacted.Raw {
	if j.session.Verb == chat.Release {
		return releaseHolds(ctx, j)
	}
	guards := j.guard()
	guards.IgnoresFrom = j.session.Base
	request := j.batchRequest(guards)
	request.Also = guards.WhyStillOurs
	if j.session.Verb == chat.Up {
		guards.TakesHold = true
		guards.Recheck = j.session.Recheck
		request.Check = func(ctx context.Context, selection *stacks.Selection) error {
			return guard.CheckNotBehind(ctx, request.Query, selection, j.session.Base)
		}
	}
	outcome := batch.Run(ctx, request)
	raw := rawOfMany(outcome)
	ledger, err := j.Workflow.Thread(j.Subject).Ledger(j.Grace.Ending, chat.Purpose)
	if err != nil { // An edit would lose the records that the comment carries.
		raw.Result.AddFailure(fmt.Errorf("the comment cannot be read, so it is left as it is: %w", err))
		raw.Forge.KeepsComment = true
		return raw
	}
	raw.Forge.Remaining = j.session.Enter(&ledger, &outcome)
	raw.Record = outcome.Bundle(ledger, j.Host.Log)
	return raw
}

func releaseHolds(ctx context.Context, j Job) redacted.Raw {
	request := j.batchRequest(j.guard())
	request.Work = func(ctx context.Context, one deploy.Request) (outcome deploy.Outcome) {
		wasHeld, err := guard.Release(ctx, one.Tools.Stack(one.Stack), j.Workflow)
		outcome.AddFailure(err)
		if wasHeld {
			outcome.Result.Remark = "This pull request no longer holds the stack. What it has deployed stays until the next deploy."
		}
		return outcome
	}
	raw := rawOfMany(batch.Run(ctx, request))
	// Only the stacks that were held are of interest.
	raw.Many.Stacks = slices.DeleteFunc(raw.Many.Stacks, func(s redacted.Raw) bool { return s.Result.Remark == "" && s.Result.Failure == nil })
	raw.Many.FirstToFail = slices.IndexFunc(raw.Many.Stacks, func(s redacted.Raw) bool { return s.Result.Failure != nil })
	return raw
}
