package toolchain

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/install"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// RunInstallCommand runs install-command in dir.
func (t *Toolchain) RunInstallCommand(ctx context.Context, dir string) error {
	err := t.withInstaller(ctx, dir, func(dependencies *install.Dependencies) error {
		return dependencies.RunScript(ctx, dir, t.settings.InstallCommand)
	})
	return result.Because(result.ReasonDependencies, err)
}

// SharedBy is the same for all projects that have one lock file.
func (t *Toolchain) SharedBy(p *project.Project) string { return install.SharedBy(p, t.cli) }

// InstallTogether runs the package manager once for projects that have the same SharedBy. It returns the error of each.
func (t *Toolchain) InstallTogether(ctx context.Context, projects []*project.Project) []error {
	problems := make([]error, len(projects))
	err := t.withInstaller(ctx, projects[0].Dir, func(dependencies *install.Dependencies) error {
		problems = dependencies.InstallTogether(ctx, projects, t.cli)
		return nil
	})
	for i, problem := range problems {
		problems[i] = result.Because(result.ReasonDependencies, errors.Join(err, problem))
	}
	return problems
}

func (t *Toolchain) withInstaller(ctx context.Context, dir string, use func(*install.Dependencies) error) error {
	env, err := t.RelayedEnv(false)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(t.host.Scratch, "dependencies-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	backend, err := t.backendFor(ctx, dir, scratch, false) // An installer may have no credentials.
	if err != nil {
		return err
	}
	return use(&install.Dependencies{Log: t.host.Log, Env: env.With(backend), Scratch: scratch})
}

// InstallProgramPlugins installs the providers that the programs are seen to use.
//
// relayEverything is true for each program in which no provider could be seen. Pulumi then has to download them itself, and
// we send all of that through the relay, for its retries. The relay cannot look up a plugin's latest version, but only a YAML
// program is likely to ask for one: an SDK names its version.
func (t *Toolchain) InstallProgramPlugins(ctx context.Context, projects ...*project.Project) (relayEverything []bool, err error) {
	wanted := make([][]plugin.Spec, len(projects))
	relayEverything = make([]bool, len(projects))
	err = task.Each(len(projects), runtime.NumCPU(), func(i int) error {
		wanted[i] = projects[i].Providers(ctx, t.env)
		relayEverything[i] = len(wanted[i]) == 0 && projects[i].Runtime != "yaml"
		return nil
	})
	var all []plugin.Spec
	for _, spec := range slices.Concat(wanted...) {
		if !slices.ContainsFunc(all, func(other plugin.Spec) bool { return other.Pin() == spec.Pin() }) {
			all = append(all, spec)
		}
	}
	t.plugins.CompareWithPins(all)
	t.plugins.InstallWanted(ctx, all)
	return relayEverything, errors.Join(err, ctx.Err())
}
