package app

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

func (j job) source() batch.Source {
	query := j.Select
	query.Uncommitted = j.inTerminal
	query.Event = j.workflow.Event
	query.Env = pulumi.Environment(j.host.Env)
	return batch.Source{Query: query, Tools: j.Tools, Host: j.host}
}

func listStacks(ctx context.Context, j job) redacted.Raw {
	selection, err := batch.List(ctx, j.source(), j.ToolsErr)
	raw := failed(err)
	raw.Selection = selection
	return raw
}

func (j job) batchRequest(guard *guard.Guard) batch.Request {
	workflow := j.workflow.Remembering()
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
		Scratch:   j.rawDir,
		Grace:     j.grace,
	}
}

func onManyStacks(ctx context.Context, j job) redacted.Raw {
	warnOfForkCode(ctx, j)
	outcome := batch.Run(ctx, j.batchRequest(j.guard()))
	raw := rawOfMany(outcome)
	raw.Record = outcome.Bundle(gate.Ledger{}, j.host.Log)
	return raw
}

func rawOfMany(outcome batch.Outcome) redacted.Raw {
	raw := failed(outcome.Err)
	raw.Result.Phases = outcome.Phases
	raw.Result.PulumiVersion = outcome.PulumiVersion
	raw.Pins = outcome.Pins
	raw.Many = &redacted.RawMany{FirstToFail: outcome.FirstToFail, Remarks: outcome.Remarks}
	for _, stack := range outcome.Stacks {
		raw.Many.Stacks = append(raw.Many.Stacks, rawOf(stack))
	}
	return raw
}
