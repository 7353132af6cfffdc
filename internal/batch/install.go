package batch

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/command"
	"github.com/stackhand/stackhand/internal/phase"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/task"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// installed is what the installs came to for one project.
type installed struct {
	// err fails only that project's stacks.
	err             error
	relayEverything bool
}

// install ends before any stack starts: a package manager empties a folder that several programs may load from.
func (r Request) install(ctx context.Context, tools *toolchain.Toolchain, selected []stacks.Selected, clock *phase.Clock) (map[*project.Project]installed, error) {
	projects := projectsOf(selected)
	outcomes := map[*project.Project]installed{}
	if len(projects) == 0 {
		return outcomes, nil
	}
	if r.Tools.InstallsDependencies() && r.Command.Work == command.Operate {
		tools.PrefetchPlugins(ctx, providersOfStates(selected))
	}
	switch {
	case r.Tools.InstallCommand != "":
		clock.Start("dependencies", "Install dependencies")
		if err := tools.InstallDependencies(ctx, r.Query.WorkDir, nil); err != nil {
			return nil, err
		}
	case r.Tools.InstallDependencies:
		clock.Start("dependencies", "")
		if err := r.installEachLockFile(ctx, tools, projects, outcomes); err != nil {
			return nil, err
		}
	}
	if !r.Tools.InstallsProgramPlugins(r.Command.NeedsStack(), r.Command.RunsProgram || r.Spec.Operation.RunProgram) {
		return outcomes, nil
	}
	clock.Start("install", "Install the programs' plugins")
	relayEverything, err := tools.InstallProgramPlugins(ctx, projects...)
	for i, p := range projects {
		tools.WarnOfOverruledPins(p)
		outcomes[p] = installed{err: outcomes[p].err, relayEverything: relayEverything[i]}
	}
	return outcomes, err
}

func projectsOf(selected []stacks.Selected) (projects []*project.Project) {
	for _, s := range selected {
		if s.Problem == nil && !slices.Contains(projects, s.Source) {
			projects = append(projects, s.Source)
		}
	}
	return projects
}

// providersOfStates lists those that the operations will need, as far as the selection has read the states.
func providersOfStates(selected []stacks.Selected) (providers []plugin.Spec) {
	for _, s := range selected {
		if s.Problem == nil {
			providers = append(providers, s.Source.NotLocal(s.Outlook.Providers)...)
		}
	}
	return providers
}

func (r Request) installEachLockFile(ctx context.Context, tools *toolchain.Toolchain, projects []*project.Project, outcomes map[*project.Project]installed) error {
	var groups [][]*project.Project
	position := map[string]int{}
	for _, p := range projects {
		key := tools.SharedBy(p)
		_, isKnown := position[key]
		if !isKnown {
			position[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[position[key]] = append(groups[position[key]], p)
	}
	problems := make([][]error, len(groups))
	err := task.Each(len(groups), r.Parallel, func(i int) error {
		var names []string
		for _, p := range groups[i] {
			names = append(names, p.Name)
		}
		section, err := r.Host.Log.NewSection(result.Few(names), r.Scratch)
		if err != nil {
			return err
		}
		defer section.End("Install the dependencies of " + result.Few(names))
		r.Host.Log.Infof("Installing the dependencies of %s", result.Few(names))
		problems[i] = tools.ForProject(groups[i][0]).WithLog(section.Log).InstallTogether(ctx, groups[i])
		return nil
	})
	if err != nil {
		return err
	}
	for i, group := range groups {
		for j, p := range group {
			outcomes[p] = installed{err: problems[i][j]}
		}
	}
	return ctx.Err()
}
