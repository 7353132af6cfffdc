package work

import (
	"context"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/reviewstack"
	"github.com/stackhand/stackhand/internal/stacks"
)

func keepReviewStacks(ctx context.Context, j Job) redacted.Raw {
	if j.Review.IsSweep {
		return withTools(ctx, j, sweep)
	}
	pull, whyLeft, err := reviewstack.LookUp(ctx, j.Workflow, j.Review.Pull)
	if err != nil || whyLeft != "" {
		raw := Failed(err)
		raw.Result.Remark = whyLeft
		raw.Forge.KeepsComment = true
		if whyLeft != "" {
			j.Host.Log.Warnf("%s", whyLeft)
		}
		return raw
	}
	return withTools(ctx, j, func(ctx context.Context, p prepared) redacted.Raw {
		return withRequest(ctx, p, func(request deploy.Request) redacted.Raw {
			outcome := reviewstack.Run(ctx, request, p.Workflow, pull)
			raw := rawOf(outcome.Outcome)
			raw.Forge.OnlyUpdatesComment = outcome.WasMissing
			return raw
		})
	})
}

func sweep(ctx context.Context, p prepared) redacted.Raw {
	return withRequest(ctx, p, func(request deploy.Request) redacted.Raw {
		swept, err := reviewstack.Sweep(ctx, request, p.Workflow, p.Review.TTL)
		raw := Failed(err)
		raw.Many = &redacted.RawMany{FirstToFail: -1, Remarks: stacks.Remarks{Warnings: swept.Warnings}}
		workDir, _ := filepath.Rel(p.Deploy.Workspace, p.Deploy.Stack.Dir)
		for i, outcome := range swept.Stacks {
			stack := rawOf(outcome.Outcome)
			stack.Result.Among = &result.Among{WorkDir: filepath.ToSlash(workDir)}
			stack.Forge.Pull = outcome.Pull
			raw.Many.Stacks = append(raw.Many.Stacks, stack)
			if raw.Many.FirstToFail < 0 && stack.Result.Failure != nil {
				raw.Many.FirstToFail = i
			}
		}
		return raw
	})
}
