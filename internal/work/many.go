package work

import (
	"context"

	"github.com/stackhand/stackhand/internal/batch"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/guard"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/toolchain"
)

func (j Job) source() batch.Source {
	query := j.Select
	query.Uncommitted = j.InTerminal
	query.Event = j.Workflow.Event
	query.Env = pulumi.Environment(j.Host.Env)
	return batch.Source{Query: query, Tools: j.Tools, Host: j.Host}
}

func listStacks(ctx context.Context, j Job) redacted.Raw {
	selection, err := batch.List(ctx, j.source(), j.ToolsErr)
	raw := Failed(err)
	raw.Selection = selection
	return raw
}

func (j Job) batchRequest(guard *guard.Guard) batch.Request {
	workflow := j.Workflow.Remembering()
	return batch.Request{
		Source:   j.source(),
		Parallel: j.Batch.Parallel,
		Command:  j.Command,
		Work:     stackWorks[j.Command.Work],
		Spec:     j.Deploy,
		Reviews: func(at toolchain.Location) deploy.Reviews {
			return workflow.Thread(forge.StackSubject(j.Command.Name, at.Project, at.Name))
		},
		LookAhead: guard.LookAhead,
		Guard:     guard,
		Later:     j.laterSteps(),
		Scratch:   j.RawDir,
		Grace:     j.Grace,
	}
}

func onManyStacks(ctx context.Context, j Job) redacted.Raw {
	warnOfForkCode(ctx, j)
	outcome := batch.Run(ctx, j.batchRequest(j.guard()))
	raw := rawOfMany(outcome)
	raw.Record = outcome.Bundle(gate.Ledger{}, j.Host.Log)
	return raw
}

func rawOfMany(outcome batch.Outcome) redacted.Raw {
	raw := Failed(outcome.Err)
	raw.Result.Phases = outcome.Phases
	raw.Result.PulumiVersion = outcome.PulumiVersion
	raw.Pins = outcome.Pins
	raw.Many = &redacted.RawMany{FirstToFail: outcome.FirstToFail, Remarks: outcome.Remarks}
	for _, stack := range outcome.Stacks {
		raw.Many.Stacks = append(raw.Many.Stacks, rawOf(stack))
	}
	return raw
}
