// Package work does what a step's command asks for, and returns what there is to publish of it.
package work

import (
	"context"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/task"
)

// Do runs the job's command. A panic becomes a failure, so that it is published like any other.
// The job that it returns is the one that was run: for "comment", that of the command in the comment.
func Do(ctx context.Context, j Job, values inputs.Values) (Job, redacted.Raw) {
	var raw redacted.Raw
	err := task.Catch(func() (err error) {
		if j.Command.Work == command.Obey {
			j, err = becomeRequested(ctx, j, values)
		}
		if err == nil {
			raw = dispatch(ctx, j)
		}
		return err
	})
	if err != nil {
		raw = Failed(err)
		// The pull request's comment carries preview records. They were not read, so an edit would lose them.
		raw.Forge.KeepsComment = j.session != nil
	}
	return j, raw
}

func dispatch(ctx context.Context, j Job) redacted.Raw {
	switch {
	case j.session != nil:
		return obeyComment(ctx, j)
	case j.Batch.Which != "":
		return onManyStacks(ctx, j)
	case j.Command.KeepsReviewStack:
		return keepReviewStacks(ctx, j)
	case j.Command.Work == command.Authorize:
		return authorize(ctx, j)
	case j.Command.Work == command.ListStacks:
		return listStacks(ctx, j)
	case j.Command.Work == command.Install:
		return withTools(ctx, j, reportMissingPlugins)
	}
	return withTools(ctx, j, onStack)
}
