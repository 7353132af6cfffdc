package run

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/run/review"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// sweep is the source of the review stacks whose time is over: all of them, or those that a closed pull request has across
// projects.
type sweep struct {
	tools interface {
		needs() (toolchain.Settings, toolchain.Purpose)
	}
	step Step
	// covered has a review stack of each project, which need not exist. It leads to the backend.
	covered []stacks.Named
	// repository is nil for one project. pull is 0 for all pull requests.
	repository *repository
	pull       int
}

func (s sweep) needs() (toolchain.Settings, toolchain.Purpose) { return s.tools.needs() }

func (s sweep) list(ctx context.Context, tools *toolchain.Toolchain, clock *phase.Clock) (jobList, error) {
	clock.Start("select", "")
	list := jobList{isOfClosedPull: s.pull != 0}
	candidates, whyNotAll := s.candidates(ctx, tools)
	list.whyNotAll = whyNotAll
	search := review.Sweep{Workflow: s.step.Workflow, Pull: s.pull, Log: s.step.Host.Log}
	builder := newJobBuilder(s.step, tools, nil)
	all := make([]swept, len(candidates))
	err := task.Each(len(candidates), runtime.NumCPU(), func(i int) error {
		one := &all[i]
		one.Named = candidates[i]
		one.stack = s.step.open(ctx, tools, one.Named)
		ttl := s.step.settingsOf(one.Named).ReviewTTL
		one.guard, one.warning = search.Judge(ctx, review.Candidate{Stack: one.stack, TTL: ttl, IsOfCheckout: one.Project.HasFile()})
		return nil
	})
	if err == nil {
		err = s.learnReads(ctx, all)
	}
	if err != nil || ctx.Err() != nil {
		return list, errors.Join(err, ctx.Err())
	}
	keepWhatIsRead(all)
	var destroyed []swept
	for _, one := range all {
		if one.warning != "" {
			s.step.Host.Log.Warnf("%s", one.warning)
			list.remarks.Warnings = append(list.remarks.Warnings, one.warning)
		}
		if one.guard == nil {
			continue
		}
		settings := builder.settingsOf(one.Named)
		settings.Deploy = review.AsDestroy(settings.Deploy)
		job := builder.buildOwned(ctx, settings, one.guard)
		job.Problem = cmp.Or(job.Problem, one.whyUnread)
		if one.Project.HasFile() {
			workDir, _ := filepath.Rel(settings.Deploy.Workspace, one.Project.Dir)
			job.Selected.WorkDir = filepath.ToSlash(workDir)
		}
		list.jobs = append(list.jobs, job)
		destroyed = append(destroyed, one)
	}
	orderReadersFirst(list.jobs, destroyed)
	return list, nil
}

// candidates lists each backend's stacks that may be review stacks. Across projects, those include the stacks of a project
// that the checkout lacks: only a pull request may ever have had it.
func (s sweep) candidates(ctx context.Context, tools *toolchain.Toolchain) (candidates []stacks.Named, firstErr error) {
	isListed := map[string]bool{}
	for _, first := range s.covered {
		backend := s.step.open(ctx, tools, first)
		if isListed[backend.Place()] {
			continue
		}
		isListed[backend.Place()] = true
		names, err := s.namesOn(ctx, backend)
		firstErr = cmp.Or(firstErr, err)
		for _, name := range names {
			isOfOtherPull := s.pull != 0 && pulumi.ShortName(name) != s.step.Settings.ReviewStack
			if isOfOtherPull || !review.MayBeNameOf(name) {
				continue
			}
			if !review.IsOfStep(name, s.step.Settings.SweptName) { // Another step may keep it in another account.
				s.step.Host.Log.Infof("The stack %s stays: it does not fit stack-name.", name)
				continue
			}
			stack, isOurs := s.locate(ctx, first, name)
			if isOurs && s.step.open(ctx, tools, stack).Place() == backend.Place() {
				candidates = append(candidates, stack)
			}
		}
	}
	return candidates, firstErr
}

func (s sweep) namesOn(ctx context.Context, backend pulumi.Stack) (names []string, err error) {
	if err := backend.CheckTags("review"); err != nil {
		return nil, err
	}
	organization := pulumi.OrganizationOf(backend.Name)
	if s.repository == nil {
		return backend.Siblings(ctx, organization)
	}
	listed, err := backend.AllStacks(ctx, organization)
	for _, one := range listed {
		names = append(names, one.Name)
	}
	slices.Sort(names)
	return names, err
}

// locate finds the project of a listed stack. isOurs is false for a project of the repository that the step does not cover.
func (s sweep) locate(ctx context.Context, beside stacks.Named, name string) (stack stacks.Named, isOurs bool) {
	projectName := cmp.Or(pulumi.ProjectOf(name), beside.Project.Name)
	for _, one := range s.covered {
		if one.Project.Name == projectName {
			return stacks.Named{Project: one.Project, Name: name}, true
		}
	}
	if s.repository == nil {
		return stack, false
	}
	ofRepository, _ := s.repository.checkout.Project(ctx, projectName) // The repository has been read.
	if ofRepository != nil || !stacks.Fits(s.repository.query.Pattern, projectName, pulumi.SiblingName(name, s.step.Settings.Deploy.ConfigFrom)) {
		return stack, false
	}
	// Pulumi refuses a full name beside another project's file.
	dir, err := os.MkdirTemp(s.step.RawDir, "no-project-")
	standIn := project.Named(projectName, dir)
	standIn.BackendURL = beside.Project.BackendURL
	return stacks.Named{Project: standIn, Name: name}, err == nil
}
