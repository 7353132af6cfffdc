package app

import (
	"context"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/redacted"
)

func doWork(ctx context.Context, j job) redacted.Raw {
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
