package run

import (
	"cmp"
	"context"

	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// namedStack is the source of the one stack that the inputs name. For a step that only installs, it has no name.
type namedStack struct{ step Step }

func openNamed(ctx context.Context, step Step) (namedStack, error) {
	if !step.Settings.Command.NeedsStack() {
		return namedStack{step}, nil
	}
	own := []stacks.Named{step.Settings.Named()}
	return namedStack{step}, cmp.Or(step.checkPatterns(ctx, own), step.admitStacks(own))
}

func (n namedStack) needs() (toolchain.Settings, toolchain.Purpose) {
	settings := n.step.Settings
	purpose := toolchain.Purpose{Dir: settings.Deploy.Stack.Dir, ForLaterSteps: !settings.Command.NeedsStack()}
	if settings.Deploy.Project != nil {
		purpose.BackendURL = settings.Deploy.Project.BackendURL
	}
	return settings.Tools, purpose
}

func (n namedStack) list(ctx context.Context, tools *toolchain.Toolchain, _ *phase.Clock) (jobList, error) {
	builder, err := n.builder(ctx, tools)
	if err != nil {
		return jobList{}, err
	}
	return jobList{jobs: []Job{builder.build(ctx, n.step.Settings)}}, nil
}

func (n namedStack) builder(ctx context.Context, tools *toolchain.Toolchain) (jobBuilder, error) {
	spec := n.step.Settings.Deploy
	if spec.Operation.Verb != pulumi.Up && spec.Operation.Verb != pulumi.Preview {
		return newJobBuilder(n.step, tools, nil), nil
	}
	query := queryOf(n.step)
	query.WorkDir = spec.Project.Dir
	query.Pattern = pulumi.ShortName(spec.Stack.Name)
	query.Since = ""
	checkout, err := stacks.Open(ctx, query)
	if spec.Operation.Verb == pulumi.Preview { // It only has less to say.
		err = nil
	}
	return newJobBuilder(n.step, tools, checkout), result.Because(result.ReasonInput, err)
}
