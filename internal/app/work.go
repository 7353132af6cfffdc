package app

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/forge"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/phase"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// works has the function that runs each kind of command. Package command says which kind a command is.
var works = map[command.Work]func(context.Context, job) redacted.Raw{
	command.Install:     withTools(reportMissingPlugins),
	command.Operate:     withTools(onStack(deploy.Run)),
	command.ReadOutputs: withTools(onStack(deploy.ReadOutputs)),
	command.Unlock:      withTools(onStack(deploy.Unlock)),
	command.ListStacks:  listStacks,
}

// job is all that a command's function gets.
type job struct {
	inputs.Settings
	host     toolchain.Host
	workflow forge.Workflow
	grace    engine.Grace
	// rawDir is for Pulumi's text before it is redacted.
	rawDir     string
	inTerminal bool
}

// prepared is a job whose tools are in place.
type prepared struct {
	job
	tools           *toolchain.Toolchain
	relayEverything bool
}

// failed is what is published of a step that got no further than err.
func failed(err error) redacted.Raw {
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
		Record:        outcome.Record,
	}
	for _, run := range outcome.Runs {
		raw.Stdout = append(raw.Stdout, run.Stdout())
		raw.Stderr = append(raw.Stderr, run.Stderr())
	}
	return raw
}

// withTools installs what a command needs, and then calls use.
func withTools(use func(context.Context, prepared) redacted.Raw) func(context.Context, job) redacted.Raw {
	return func(ctx context.Context, j job) redacted.Raw {
		runsUsersCode := j.Command.Work == command.Operate || j.Tools.InstallsDependencies()
		if runsUsersCode && j.workflow.MayRunForkCode(ctx, j.Deploy.Stack.Dir) {
			j.host.Log.Warnf("This pull_request_target run may execute a fork's code with this repository's secrets: even a preview runs the program. " +
				"Use pull_request, or an environment that needs approval.")
		}
		clock := &phase.Clock{Log: j.host.Log}
		ready, err := install(ctx, j, clock)
		installPhases := clock.Stop()
		defer ready.tools.Close()
		raw := failed(err)
		if err == nil {
			raw = use(ctx, ready)
		}
		raw.Result.Phases = slices.Concat(installPhases, raw.Result.Phases)
		raw.Result.PulumiVersion = ready.tools.Version()
		raw.Pins = ready.tools.Pins()
		return raw
	}
}

// install returns the tools even with an error.
func install(ctx context.Context, j job, clock *phase.Clock) (ready prepared, err error) {
	ready.job = j
	dir := j.Deploy.Stack.Dir
	project := j.Deploy.Project
	clock.Start("install", "Install")
	ready.tools, err = toolchain.Prepare(ctx, j.host, j.Tools, toolchain.Purpose{Dir: dir, Project: project, ForLaterSteps: !j.Command.NeedsStack()})
	if err != nil {
		return ready, err
	}
	if j.Tools.InstallsDependencies() {
		clock.Start("dependencies", "Install dependencies")
		if err := ready.tools.InstallDependencies(ctx, dir, project); err != nil {
			return ready, err
		}
	}
	// A step that only installs fetches the program's plugins where later steps could not do as well by themselves.
	servesLaterSteps := !j.Command.NeedsStack() && (j.Tools.InstallsDependencies() || j.Tools.PluginMirror != "" || j.Tools.Cache)
	runsProgram := j.Command.RunsProgram || j.Command.Work == command.Operate && j.Deploy.Operation.RunProgram
	if project != nil && (runsProgram || servesLaterSteps) {
		clock.Start("install", "Install the program's plugins")
		ready.relayEverything, err = ready.tools.InstallProgramPlugins(ctx, project)
	}
	return ready, err
}

// reportMissingPlugins only warns: whether Pulumi needs a plugin shows in a later step.
func reportMissingPlugins(_ context.Context, p prepared) redacted.Raw {
	if err := p.tools.ExplainPlugins(""); err != nil {
		p.host.Log.Warnf("%v", err)
	}
	return redacted.Raw{}
}

// onStack hands the job to one of package deploy's functions, and logs in for later steps meanwhile.
func onStack(work func(context.Context, deploy.Request) deploy.Outcome) func(context.Context, prepared) redacted.Raw {
	return func(ctx context.Context, p prepared) redacted.Raw {
		var later *toolchain.LaterSteps
		if !p.inTerminal {
			later = &toolchain.LaterSteps{}
		}
		later.LogIn(ctx, p.tools.Stack(p.Deploy.Stack), p.Tools.CloudURL)
		outcome := work(ctx, deploy.Request{
			Spec:            p.Deploy,
			Tools:           p.tools,
			RelayEverything: p.relayEverything,
			Later:           later,
			Reviews:         p.workflow.Thread(p.Subject),
			Journal:         p.host.Journal,
			Log:             p.host.Log,
			Secrets:         p.host.Secrets,
			Scratch:         p.rawDir,
			Grace:           p.grace,
		})
		later.Report(p.grace.Waiting, p.host.Log, outcome.Result.Failure)
		return rawOf(outcome)
	}
}

func listStacks(ctx context.Context, j job) redacted.Raw {
	query := j.Select
	query.Uncommitted = j.inTerminal
	query.Event = j.workflow.Event
	query.Env = pulumi.Environment(j.host.Env)
	selection, err := stacks.Select(ctx, query)
	if err != nil {
		return failed(result.Because(result.ReasonInput, err))
	}
	return redacted.Raw{Selection: selection}
}
