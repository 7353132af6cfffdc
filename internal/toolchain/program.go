package toolchain

import (
	"context"
	"os"

	"github.com/stackhand/stackhand/internal/install"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/result"
)

// InstallDependencies runs install-command in dir, or else the project's own package manager.
func (t *Toolchain) InstallDependencies(ctx context.Context, dir string, p *project.Project) error {
	env, err := t.RelayedEnv(false)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(t.host.Scratch, "dependencies-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	backend, err := t.BackendFor(ctx, dir, scratch)
	if err != nil {
		return err
	}
	dependencies := install.Dependencies{Log: t.host.Log, Secrets: t.host.Secrets, Env: env.With(backend), Scratch: scratch}
	if t.settings.InstallCommand != "" {
		err = dependencies.RunScript(ctx, dir, t.settings.InstallCommand)
	} else {
		err = dependencies.Install(ctx, p, t.cli)
	}
	return result.Because(result.ReasonDependencies, err)
}

// InstallProgramPlugins installs the providers that the program is seen to use.
//
// relayEverything says that none could be seen, and that the relay can take all of Pulumi's own downloads instead:
// generated SDKs always name a version, so that there is no latest one to look up.
func (t *Toolchain) InstallProgramPlugins(ctx context.Context, p *project.Project) (relayEverything bool, err error) {
	wanted := p.Providers(ctx, t.env)
	t.plugins.CompareWithPins(wanted)
	t.plugins.InstallWanted(ctx, wanted)
	return len(wanted) == 0 && p.Runtime != "yaml", ctx.Err()
}
