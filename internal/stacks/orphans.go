package stacks

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/stacks/standing"
)

// An orphan is a stack with resources whose project or stack file has been deleted since this branch deployed it.
// A backend may also have other repositories' stacks, and those of pull requests, and only a stack's history tells them apart.

// stray is a stack of a backend that the checkout lacks.
type stray struct {
	// source has the stack's project name.
	source *project.Project
	name   string
	reader Reader

	history   pulumi.History
	resources int
	err       error
}

func (c *Checkout) orphans(ctx context.Context, v *surveyor) (orphans []Status, err error) {
	strays, err := c.strays(ctx, v)
	if err != nil {
		return nil, err
	}
	err = task.Each(len(strays), parallelReads, func(i int) error {
		one := strays[i]
		one.history, one.err = one.reader.History(ctx)
		return nil
	})
	for _, one := range strays {
		deploy, _ := one.history.LastDeploy()
		var folder, why string
		if one.err == nil {
			folder, why, one.err = c.whyOrphaned(ctx, one, deploy.Commit())
		}
		if why != "" && one.err == nil {
			one.err = one.countResources(ctx)
		}
		switch {
		case one.err != nil: // It may well be another team's.
			c.tree.warnf("%s is on the backend and not in the repository. Whether it was deployed from here is not known: %v", one.name, one.err)
		case why != "" && one.resources > 0:
			orphans = append(orphans, Status{
				Standing:  standing.Standing{State: standing.Orphaned, Reason: why, Deploy: deploy},
				Source:    one.source,
				WorkDir:   c.workDirOf(c.tree.Absolute(folder)),
				StackName: one.name,
				Resources: one.resources,
			})
		}
	}
	return orphans, errors.Join(err, ctx.Err())
}

// countResources goes by the state, because a backend's own count includes the stack itself and its providers.
func (s *stray) countResources(ctx context.Context) error {
	state, err := s.reader.EncryptedState(ctx)
	if err == nil {
		s.resources = state.Resources()
	}
	return err
}

// backendsToList has a stack for each backend that may have strays: those of the step's stacks, those that projects in
// work-dir name, and the step's own, whose last project may be gone.
func (c *Checkout) backendsToList(v *surveyor) []Named {
	_, sources := c.Stacks()
	sources = slices.DeleteFunc(sources, func(one Named) bool { return !one.Project.HasFile() })
	for _, u := range c.tree.projects {
		if u.inScope && u.BackendURL != "" {
			sources = append(sources, Named{Project: u.Project})
		}
	}
	if v.IsNamed || len(sources) == 0 {
		sources = append(sources, Named{Project: project.Named("", c.query.WorkDir), Name: c.query.literalStack()})
	}
	return sources
}

func (c *Checkout) strays(ctx context.Context, v *surveyor) (strays []*stray, err error) {
	t := c.tree
	isAsked := map[string]bool{}
	for _, source := range c.backendsToList(v) {
		reader, isOpen := v.Open(source.Project, source.Name)
		if !isOpen || isAsked[reader.Place()] {
			continue
		}
		isAsked[reader.Place()] = true
		var listed []pulumi.Listed
		err := v.ask(ctx, reader, func(ctx context.Context) (err error) {
			listed, err = reader.AllStacks(ctx, c.query.organization())
			return err
		})
		if err != nil {
			t.warnf("Orphaned stacks may be missing, because a backend's stacks cannot be listed: %v", err)
		}
		for _, one := range listed {
			projectName := cmp.Or(pulumi.ProjectOf(one.Name), source.Project.Name)
			name := pulumi.ShortName(one.Name)
			isInCheckout := len(stacksNamed(t.named[projectName], name)) > 0 || t.declared.Retiring(projectName, name) != nil
			if one.ResourceCount > 0 && !isInCheckout && c.query.fits(projectName, name) {
				standIn := project.Named(projectName, source.Project.Dir)
				strays = append(strays, &stray{source: standIn, name: one.Name, reader: v.OpenBeside(reader, one.Name)})
			}
		}
	}
	return strays, ctx.Err()
}

// whyOrphaned takes the commit of a stray's last deploy. It gives no reason for one that is not this branch's, or whose
// folder was outside work-dir.
func (c *Checkout) whyOrphaned(ctx context.Context, one *stray, deployed string) (folder, why string, err error) {
	err = c.repository.ObtainCommit(ctx, deployed)
	var shared string
	if err == nil { // A pull request that was deployed and then squashed leaves a commit that is on no branch.
		shared, err = c.repository.MergeBase(ctx, deployed, c.head)
	}
	if errors.Is(err, git.ErrUnknownRevision) {
		return "", "", nil
	}
	if err != nil {
		return "", "", err
	}
	changes, err := c.repository.Changes(ctx, shared, c.head)
	for _, change := range changes {
		file := change.Path
		isItsFile := change.Deleted && project.StackNameOf(file) == pulumi.ShortName(one.name)
		// A stack need not have had a file, and a project that gets another name keeps its own.
		mayBeItsProject := shared == deployed && project.IsProjectFile(file) && len(c.tree.named[one.source.Name]) == 0
		isOurs := (isItsFile || mayBeItsProject) && fspath.Within(file, c.tree.Scope) && !c.tree.isSkipped(file)
		if !isOurs || projectNameAt(ctx, c.repository, shared, path.Dir(file)) != one.source.Name {
			continue
		}
		if change.Deleted {
			return path.Dir(file), file + " was deleted, and its resources still exist", nil
		}
		return path.Dir(file), file + " has another name in it, and the resources of the old one still exist", nil
	}
	return "", "", err
}
