package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// install provides the dependencies and the plugins of the jobs' programs. What fails for one project becomes the problem of
// its jobs. It ends before any job starts: a package manager empties a folder that several programs may load from.
func install(ctx context.Context, step Step, tools *toolchain.Toolchain, jobs []Job, clock *phase.Clock) error {
	settings := step.Settings
	if !slices.ContainsFunc(jobs, Job.canRun) {
		return nil
	}
	for _, p := range projectsOf(jobs) {
		tools.WarnOfOverruledPins(p)
	}
	if settings.Tools.InstallsDependencies() {
		clock.Start("dependencies", "Install dependencies")
		if err := installDependencies(ctx, step, tools, jobs); err != nil {
			return err
		}
	}
	if err := installPlugins(ctx, settings, tools, jobs, clock); err != nil {
		return err
	}
	if !settings.Command.NeedsStack() {
		if err := tools.ExplainPlugins(""); err != nil {
			step.Host.Log.Warnf("%v", err) // Whether Pulumi needs a plugin shows in a later step.
		}
	}
	return nil
}

func installPlugins(ctx context.Context, settings inputs.Settings, tools *toolchain.Toolchain, jobs []Job, clock *phase.Clock) error {
	projects := projectsOf(jobs)
	isAskedToRunProgram := settings.Command.Work == command.Operate && slices.ContainsFunc(jobs, func(job Job) bool { return job.Spec.Operation.RunProgram })
	runsProgram := settings.Command.RunsProgram || isAskedToRunProgram
	if len(projects) == 0 || !settings.Tools.InstallsProgramPlugins(settings.Command.NeedsStack(), runsProgram) {
		return nil
	}
	clock.Start("install", "Install the program's plugins")
	relayEverything, err := tools.InstallProgramPlugins(ctx, projects...)
	for i := range jobs {
		position := slices.Index(projects, jobs[i].Spec.Project)
		jobs[i].RelayEverything = position >= 0 && relayEverything[position]
	}
	return err
}

// projectsOf lists those of the jobs that can still run.
func projectsOf(jobs []Job) (projects []*project.Project) {
	for _, job := range jobs {
		if job.canRun() && job.Spec.Project.HasFile() && !job.Spec.Project.IsStandIn && !slices.Contains(projects, job.Spec.Project) {
			projects = append(projects, job.Spec.Project)
		}
	}
	return projects
}

// installDependencies runs install-command once, or else each package manager once for each lock file.
func installDependencies(ctx context.Context, step Step, tools *toolchain.Toolchain, jobs []Job) error {
	if step.Settings.Tools.InstallCommand != "" {
		return tools.RunInstallCommand(ctx, step.Settings.Deploy.Stack.Dir)
	}
	groups := byLockFile(tools, projectsOf(jobs))
	problems := make([][]error, len(groups))
	err := task.Each(len(groups), max(step.Settings.Parallel, 1), func(i int) (err error) {
		problems[i], err = installGroup(ctx, step, tools, groups[i])
		return err
	})
	if err != nil {
		return err
	}
	problemOf := map[*project.Project]error{}
	for i, group := range groups {
		for j, p := range group {
			problemOf[p] = problems[i][j]
		}
	}
	for i, job := range jobs {
		jobs[i].Problem = cmp.Or(job.Problem, problemOf[job.Spec.Project])
	}
	return ctx.Err()
}

func byLockFile(tools *toolchain.Toolchain, projects []*project.Project) (groups [][]*project.Project) {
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
	return groups
}

// installGroup returns the problem of each project.
func installGroup(ctx context.Context, step Step, tools *toolchain.Toolchain, group []*project.Project) ([]error, error) {
	tools = tools.ForInstaller(group[0])
	if !step.Settings.IsAboutMany() {
		return tools.InstallTogether(ctx, group), nil
	}
	var names []string
	for _, p := range group {
		names = append(names, p.Name)
	}
	section, err := step.Host.Log.NewSection(result.Few(names), step.RawDir)
	if err != nil {
		return nil, err
	}
	defer section.End("Install the dependencies of " + result.Few(names))
	step.Host.Log.EndGroup()
	step.Host.Log.Infof("Installing the dependencies of %s", result.Few(names))
	return tools.WithLog(section.Log).InstallTogether(ctx, group), nil
}
