package batch

import (
	"context"

	"github.com/stackhand/stackhand/internal/phase"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Run selects the stacks, installs what they need, and runs them.
func Run(ctx context.Context, request Request) Outcome {
	outcome := Outcome{FirstToFail: -1}
	clock := &phase.Clock{Log: request.Host.Log}
	request.Query.IsForOtherJobs = request.Work == nil
	checkout, err := stacks.Read(ctx, request.Query)
	if err != nil {
		outcome.Err = result.Because(result.ReasonInput, err)
		return outcome
	}
	clock.Start("install", "Install")
	tools, err := request.prepare(ctx, checkout, toolchain.Purpose{ForLaterSteps: request.Work == nil, ReadsStates: request.hasBackendFor(checkout)})
	if err == nil {
		err = request.selectAndRun(ctx, checkout, tools, clock, &outcome)
	}
	outcome.Err = err
	outcome.Phases = clock.Stop()
	outcome.PulumiVersion = tools.Version()
	outcome.Pins = tools.Pins()
	tools.Close()
	return outcome
}

func (r Request) selectAndRun(ctx context.Context, checkout *stacks.Checkout, tools *toolchain.Toolchain, clock *phase.Clock, outcome *Outcome) error {
	clock.Start("select", "")
	selection, err := r.selectToRun(ctx, checkout, tools)
	if selection != nil {
		outcome.Remarks = selection.Remarks
		outcome.LeftOut = selection.LeftOut
		say(r.Host.Log, selection)
	}
	if err == nil && r.Check != nil {
		err = r.Check(ctx, selection)
	}
	if err != nil {
		return err
	}
	installs, err := r.install(ctx, tools, selection.Stacks, clock)
	if err != nil {
		return err
	}
	clock.Start(r.Command.Title(), "")
	if r.Work != nil {
		r.Later.LogIn(ctx, tools.Stack(toolchain.Location{Dir: r.Query.WorkDir}), r.Tools.CloudURL)
	} else if err := tools.ExplainPlugins(""); err != nil {
		r.Host.Log.Warnf("%v", err) // Whether Pulumi needs a plugin shows in a later step.
	}
	t := newTeam(r, selection.Stacks, tools, installs)
	err = t.runAll(ctx)
	for _, m := range t.members {
		outcome.Stacks = append(outcome.Stacks, m.outcome)
	}
	outcome.FirstToFail = t.firstToFail()
	var firstFailure *result.Failure
	if outcome.FirstToFail >= 0 {
		firstFailure = outcome.Stacks[outcome.FirstToFail].Result.Failure
	}
	r.Later.Report(r.Grace.Waiting, r.Host.Log, firstFailure)
	return err
}
