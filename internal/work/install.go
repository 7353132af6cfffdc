package work

import (
	"context"
	"errors"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/phase"
	"github.com/stackhand/stackhand/internal/task"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// install returns the tools even with an error.
func install(ctx context.Context, j Job, clock *phase.Clock) (ready prepared, err error) {
	ready.Job = j
	dir := j.Deploy.Stack.Dir
	program := j.Deploy.Project
	clock.Start("install", "Install")
	ready.tools, err = toolchain.Prepare(ctx, j.Host, j.Tools, toolchain.Purpose{Dir: dir, Project: program, ForLaterSteps: !j.Command.NeedsStack()})
	if err != nil {
		return ready, err
	}
	if j.Tools.InstallsDependencies() {
		clock.Start("dependencies", "Install dependencies")
		if err := installDependencies(ctx, ready); err != nil {
			return ready, err
		}
	}
	isAskedToRunProgram := j.Command.Work == command.Operate && j.Deploy.Operation.RunProgram
	runsProgram := j.Command.RunsProgram || isAskedToRunProgram
	if program == nil || !j.Tools.InstallsProgramPlugins(j.Command.NeedsStack(), runsProgram) {
		return ready, nil
	}
	clock.Start("install", "Install the program's plugins")
	relayEverything, err := ready.tools.InstallProgramPlugins(ctx, program)
	ready.relayEverything = relayEverything[0]
	return ready, err
}

// installDependencies has the plugins that the state names downloaded meanwhile.
func installDependencies(ctx context.Context, p prepared) error {
	program := p.Deploy.Project
	if p.Command.Work != command.Operate || !program.HasFile() {
		return p.tools.InstallDependencies(ctx, p.Deploy.Stack.Dir, program)
	}
	reading, stopReading := context.WithCancel(ctx)
	ahead := task.Run(func() error {
		stack := p.tools.Stack(p.Deploy.Stack)
		outlook := stack.LookAhead(reading)
		p.tools.PrefetchPlugins(ctx, program.NotLocal(outlook.Providers))
		stack.DeriveKey(outlook)
		return nil
	})
	installErr := p.tools.InstallDependencies(ctx, p.Deploy.Stack.Dir, program)
	stopReading()
	aheadErr := ahead.Err()
	return errors.Join(installErr, aheadErr)
}
