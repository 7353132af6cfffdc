package toolchain

import (
	"context"
	"errors"
	"slices"

	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/task"
)

// A program's plugins are known only once its dependencies are installed. Its state names nearly the same ones, and every
// operation installs those anyway. So they can be downloaded while the package manager works.

// Ahead is what can be installed beside the dependencies.
type Ahead struct {
	Projects []*project.Project
	// ProvidersOfStates may take its time: its context ends when the dependencies are there.
	ProvidersOfStates func(context.Context) []plugin.Spec
}

// InstallAhead calls installDependencies, and installs the states' providers beside it.
func (t *Toolchain) InstallAhead(ctx context.Context, ahead Ahead, installDependencies func() error) error {
	if !mayInstallAhead(t.settings, ahead.Projects) {
		return installDependencies()
	}
	downloading, stopDownloads := context.WithCancel(ctx)
	defer stopDownloads()
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	beside := task.Run(func() error {
		// Which version stands for "any" depends on what is installed by then, so such a provider has to wait.
		lacksVersion := func(spec plugin.Spec) bool { return spec.Version == "" }
		t.plugins.InstallWanted(downloading, slices.DeleteFunc(ahead.ProvidersOfStates(reading), lacksVersion))
		return nil
	})
	err := installDependencies()
	stopReading()
	if err != nil {
		stopDownloads()
	}
	return errors.Join(err, beside.Err())
}

func mayInstallAhead(settings Settings, projects []*project.Project) bool {
	// A script may itself provide a plugin, or what it takes to download one.
	if settings.InstallCommand != "" {
		return false
	}
	// Such a program would get the state's version of a plugin, where it gets the latest one otherwise.
	mayLeaveVersionOpen := func(p *project.Project) bool { return p.Runtime == "yaml" || p.HasPackages() }
	return !slices.ContainsFunc(projects, mayLeaveVersionOpen)
}
