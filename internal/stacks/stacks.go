// Package stacks works out which stacks of a monorepo a change touches, and in which order to deploy them.
package stacks

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/stacks/uses"
)

// Checkout is a repository's projects, read for one query.
type Checkout struct {
	tree       *tree
	repository *git.Repository // nil outside a git checkout
	query      Query
	// followsDeploys means that each stack is compared with its own last deploy.
	followsDeploys bool
	// interests are kept between calls of Affects, with the deleted files that they know of.
	interests *interests
	deleted   []string
}

// Read finds the projects and their stacks. The whole repository is read even if the query narrows it,
// so that a change outside still selects what depends on it inside.
func Read(ctx context.Context, q Query) (*Checkout, error) {
	workDir, err := filepath.EvalSymlinks(q.WorkDir)
	if err != nil {
		return nil, err
	}
	repository, err := openRepository(ctx, workDir, q)
	if err != nil {
		return nil, err
	}
	listed, err := uses.List(ctx, repository, workDir)
	if err != nil {
		return nil, err
	}
	t := &tree{Files: listed, named: map[string][]*unit{}, hasWarned: map[string]bool{}}
	if err := t.findProjects(); err != nil {
		return nil, err
	}
	if q.IgnoresFrom == "" || repository == nil {
		t.findSharedIgnores()
	} else if err := t.takeIgnoresFrom(ctx, repository, q.IgnoresFrom); err != nil {
		return nil, err
	}
	for _, s := range t.stacks {
		s.isAskedFor = q.asksFor(s)
		s.isLeftOut = q.leavesOut(s)
	}
	if err := t.link(); err != nil {
		return nil, err
	}
	if _, err := t.order(); err != nil {
		return nil, err
	}
	followsDeploys := q.Since == LastDeploy && !q.All
	return &Checkout{tree: t, repository: repository, query: q, followsDeploys: followsDeploys}, nil
}

// openRepository returns nil outside a git checkout, unless the query cannot be answered without a history.
func openRepository(ctx context.Context, workDir string, q Query) (*git.Repository, error) {
	repository, err := git.Open(ctx, workDir, q.Env)
	needsHistory := q.Since != "" && !q.All
	if errors.Is(err, git.ErrNoRepository) && !needsHistory {
		return nil, nil
	}
	return repository, err
}

// NeedsBackend reports whether the query cannot be answered without one.
func (c *Checkout) NeedsBackend() bool { return c.followsDeploys }

// Projects lists those that the query could select.
func (c *Checkout) Projects() (projects []*project.Project) {
	for _, u := range c.tree.projects {
		if u.isAskedFor() {
			projects = append(projects, u.Project)
		}
	}
	return projects
}

func (u *unit) isAskedFor() bool {
	return slices.ContainsFunc(u.stacks, func(s *stack) bool { return s.isAskedFor })
}

// Select answers the query. It can be called once.
func (c *Checkout) Select(ctx context.Context, backend Backend) (*Selection, error) {
	t := c.tree
	q := c.query
	v := &surveyor{Backend: backend, nameOf: q.nameOf, hasAnswered: map[string]bool{}, gaveUp: map[string]error{}}
	if err := t.linkByStates(ctx, v); err != nil {
		return nil, err
	}
	found, err := c.selectDirectly(ctx, v)
	if err != nil {
		return nil, err
	}
	var changed map[string]bool
	if found != nil {
		found.report()
		changed = found.changed
	}
	t.selectUnreadable()
	if err := t.selectHeld(ctx, v); err != nil {
		return nil, err
	}
	ordered, err := t.order()
	if err != nil {
		return nil, err
	}
	chosen := choose(ordered)
	// A chosen stack that runs in this step fails with the error of its state.
	t.warnOfUnreadStates(func(s *stack) bool { return q.IsForOtherJobs || !s.isChosen() })
	if q.IsForOtherJobs {
		t.warnOfUnknownOrder(changed)
	}
	if len(c.Projects()) == 0 {
		t.warnf("No stack file in work-dir fits stack-name %q, so no change can select anything.", q.Pattern)
	}
	return t.selection(chosen, q), nil
}

// selectDirectly selects the stacks that have changed themselves. The impact is nil where nothing was compared.
func (c *Checkout) selectDirectly(ctx context.Context, v *surveyor) (*impact, error) {
	t := c.tree
	if c.followsDeploys {
		return c.selectSinceDeploys(ctx, v)
	}
	changes, everything, err := t.changes(ctx, c.repository, c.query)
	if err != nil {
		return nil, err
	}
	if everything != "" {
		t.selectsAll = true
		for _, s := range t.stacks {
			s.selectFor(everything)
		}
		if c.query.IsForOtherJobs {
			_, _ = t.interests(nil) // Only what the programs mention is of use here, and no watch has to be valid.
		}
		return nil, nil
	}
	in, err := t.interests(deletedIn(changes))
	if err != nil {
		return nil, err
	}
	found := t.impactOf(changes, in)
	for s, reason := range found.reasons {
		s.selectFor(reason)
	}
	return found, nil
}

func (c *Checkout) selectSinceDeploys(ctx context.Context, v *surveyor) (*impact, error) {
	comparison, err := c.tree.compareWithDeploys(ctx, c.repository, c.query, v)
	if err != nil {
		return nil, err
	}
	for _, s := range c.tree.stacks {
		// Listed on a guess, a stack that is ahead of this run would be rolled back.
		if c.query.IsForOtherJobs && s.isAskedFor && s.state.err != nil {
			return nil, fmt.Errorf("changed-since: the last deploy of %s cannot be read: %w", s, s.state.err)
		}
	}
	in, err := c.tree.interests(comparison.deleted())
	if err != nil {
		return nil, err
	}
	newest := comparison.selectChanged(in)
	c.tree.selectOutdated()
	return newest, nil
}

// selectUnreadable selects the projects of which it is not known what they use.
func (t *tree) selectUnreadable() {
	for _, u := range t.projects {
		if u.unreadable == nil || !u.isAskedFor() {
			continue
		}
		cause, _, _ := strings.Cut(t.shorten(u.unreadable).Error(), "\n")
		t.warnf("The project in %s is selected whatever has changed, because one of its files cannot be read: %s", u.dir, cause)
		for _, s := range u.stacks {
			s.selectFor("one of its manifests cannot be read")
		}
	}
}
