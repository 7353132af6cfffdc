package work

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/guard"
	"github.com/stackhand/stackhand/internal/phase"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// stackWorks has the function for each kind of command that works on a stack. Package command says which kind a command is.
var stackWorks = map[command.Work]func(context.Context, deploy.Request) deploy.Outcome{
	command.Operate:     deploy.Run,
	command.ReadOutputs: deploy.ReadOutputs,
	command.Unlock:      deploy.Unlock,
}

// Failed is what is published of a step that got no further than err.
func Failed(err error) redacted.Raw {
	var outcome deploy.Outcome
	outcome.AddFailure(err)
	return rawOf(outcome)
}

func rawOf(outcome deploy.Outcome) redacted.Raw {
	raw := redacted.Raw{
		Result:        outcome.Result,
		Outputs:       outcome.Outputs,
		CommandStderr: outcome.Stderr,
		Withhold:      outcome.Withhold,
		Target:        outcome.Target,
	}
	for _, run := range outcome.Runs {
		raw.Stdout = append(raw.Stdout, run.Stdout())
		raw.Stderr = append(raw.Stderr, run.Stderr())
	}
	return raw
}

func warnOfForkCode(ctx context.Context, j Job) {
	runsUsersCode := j.Command.Work == command.Operate || j.Tools.InstallsDependencies()
	if runsUsersCode && j.Workflow.MayRunForkCode(ctx, j.Deploy.Stack.Dir) {
		j.Host.Log.Warnf("This pull_request_target run may execute a fork's code with this repository's secrets: even a preview runs the program. " +
			"Use pull_request, or an environment that needs approval.")
	}
}

// withTools installs what a command needs, and then calls use.
func withTools(ctx context.Context, j Job, use func(context.Context, prepared) redacted.Raw) redacted.Raw {
	warnOfForkCode(ctx, j)
	clock := &phase.Clock{Log: j.Host.Log}
	ready, err := install(ctx, j, clock)
	installPhases := clock.Stop()
	defer ready.tools.Close()
	raw := Failed(err)
	if err == nil {
		raw = use(ctx, ready)
	}
	raw.Result.Phases = slices.Concat(installPhases, raw.Result.Phases)
	raw.Result.PulumiVersion = ready.tools.Version()
	raw.Pins = ready.tools.Pins()
	return raw
}

// reportMissingPlugins only warns: whether Pulumi needs a plugin shows in a later step.
func reportMissingPlugins(_ context.Context, p prepared) redacted.Raw {
	if err := p.tools.ExplainPlugins(""); err != nil {
		p.Host.Log.Warnf("%v", err)
	}
	return redacted.Raw{}
}

// laterSteps is nil in a terminal.
func (j Job) laterSteps() *toolchain.LaterSteps {
	if j.InTerminal {
		return nil
	}
	return &toolchain.LaterSteps{}
}

func (j Job) guard() *guard.Guard { return &guard.Guard{Settings: j.Guard, Workflow: j.Workflow} }

// withRequest makes the job's request, and logs in for later steps while use works on it.
func withRequest(ctx context.Context, p prepared, use func(deploy.Request) redacted.Raw) redacted.Raw {
	later := p.laterSteps()
	later.LogIn(ctx, p.tools.Stack(p.Deploy.Stack), p.Tools.CloudURL)
	raw := use(deploy.Request{
		Spec:            p.Deploy,
		Tools:           p.tools,
		RelayEverything: p.relayEverything,
		Later:           later,
		Reviews:         p.Workflow.Thread(p.Subject),
		Guard:           p.guard(),
		Journal:         p.Host.Journal,
		Log:             p.Host.Log,
		Secrets:         p.Host.Secrets,
		Scratch:         p.RawDir,
		Grace:           p.Grace,
	})
	later.Report(p.Grace.Waiting, p.Host.Log, raw.Result.Failure)
	return raw
}

// onStack hands the job to one of package deploy's functions.
func onStack(ctx context.Context, p prepared) redacted.Raw {
	return withRequest(ctx, p, func(request deploy.Request) redacted.Raw {
		outcome := stackWorks[p.Command.Work](ctx, request)
		raw := rawOf(outcome)
		if outcome.Recording != nil {
			raw.Record = outcome.Recording.Encode()
		}
		return raw
	})
}
