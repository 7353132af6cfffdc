package app

import (
	"context"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/phase"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// install returns the tools even with an error.
func install(ctx context.Context, j job, clock *phase.Clock) (ready prepared, err error) {
	ready.job = j
	dir := j.Deploy.Stack.Dir
	program := j.Deploy.Project
	clock.Start("install", "Install")
	ready.tools, err = toolchain.Prepare(ctx, j.host, j.Tools, toolchain.Purpose{Dir: dir, Project: program, ForLaterSteps: !j.Command.NeedsStack()})
	if err != nil {
		return ready, err
	}
	if j.Tools.InstallsDependencies() {
		clock.Start("dependencies", "Install dependencies")
		if err := installDependencies(ctx, ready); err != nil {
			return ready, err
		}
	}
	runsProgram := j.Command.RunsProgram || j.Command.Work == command.Operate && j.Deploy.Operation.RunProgram
	if program == nil || !j.Tools.InstallsProgramPlugins(j.Command.NeedsStack(), runsProgram) {
		return ready, nil
	}
	clock.Start("install", "Install the program's plugins")
	relayEverything, err := ready.tools.InstallProgramPlugins(ctx, program)
	ready.relayEverything = relayEverything[0]
	return ready, err
}

func installDependencies(ctx context.Context, p prepared) error {
	program := p.Deploy.Project
	install := func() error { return p.tools.InstallDependencies(ctx, p.Deploy.Stack.Dir, program) }
	if p.Command.Work != command.Operate || !program.HasFile() {
		return install()
	}
	providersOfState := func(ctx context.Context) []plugin.Spec {
		return program.NotLocal(p.tools.Stack(p.Deploy.Stack).LookAhead(ctx))
	}
	return p.tools.InstallAhead(ctx, toolchain.Ahead{Projects: []*project.Project{program}, ProvidersOfStates: providersOfState}, install)
}
