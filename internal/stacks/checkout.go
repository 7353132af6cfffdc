// Package stacks works out which stacks of a monorepo a change touches, and in which order to deploy them.
package stacks

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/stacks/uses"
)

// LastDeploy is the value of changed-since that selects each stack that is not current.
const LastDeploy = "last-deploy"

// Checkout is a repository as a step has found it, read for one query. After Select, its methods are safe for concurrent use.
type Checkout struct {
	query      Query
	repository *git.Repository // nil outside a git checkout
	// head is "" without a repository or a commit. edits are listed only if the query has a use for them.
	head     string
	edits    []git.Change
	editsErr error

	// mu guards what follows. All of it is found out on first use.
	mu      sync.Mutex
	tree    *tree
	loadErr error
	// interests know of the deleted files that are listed beside them.
	interests *interests
	deleted   []string
	// takenBack has the answers of takesBackConfigMap.
	takenBack map[[2]string]bool
	// diffs are the changes between two commits, and impacts what they select. editImpact is that of the edits.
	diffs      map[[2]string][]git.Change
	impacts    map[[2]string]*impact
	editImpact *impact
	// beforePush has the answers of impactBeforePush.
	beforePush map[string]*impact
	// declaredSince has the answers of DeclaredSince.
	declaredSince map[string]Declarations
	pullBase      string

	lineage *lineage
}

// Open looks only at git, so that a step on one stack with nothing edited reads no other project. It has to come before
// anything is installed into the checkout.
func Open(ctx context.Context, q Query) (c *Checkout, err error) {
	q.WorkDir, err = filepath.EvalSymlinks(q.WorkDir)
	if err != nil {
		return nil, err
	}
	c = &Checkout{query: q, diffs: map[[2]string][]git.Change{}, impacts: map[[2]string]*impact{}, beforePush: map[string]*impact{}, declaredSince: map[string]Declarations{}}
	c.takenBack = map[[2]string]bool{}
	c.repository, err = git.Open(ctx, q.WorkDir, q.Git)
	needsHistory := q.Since != "" && !q.All
	if err != nil && (needsHistory || !errors.Is(err, git.ErrNoRepository)) {
		return nil, err
	}
	if c.repository != nil {
		c.head = c.repository.Resolve(ctx, "HEAD")
	}
	c.lineage = newLineage(c.repository, c.head, q.Trigger)
	namesRevision := q.Since != "" && q.Since != LastDeploy
	if c.head != "" && (q.Deploys || q.Uncommitted || namesRevision) {
		c.edits, c.editsErr = c.repository.Edits(ctx)
	}
	return c, nil
}

// Read also finds the projects and their stacks. The whole repository is read even if the query narrows it,
// so that a change outside still selects what depends on it inside.
func Read(ctx context.Context, q Query) (*Checkout, error) {
	c, err := Open(ctx, q)
	if err == nil {
		err = cmp.Or(c.editsErr, c.load(ctx))
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// load reads the tree once.
func (c *Checkout) load(ctx context.Context) error {
	if c.tree == nil && c.loadErr == nil {
		c.tree, c.loadErr = readTree(ctx, c.repository, c.query)
	}
	return c.loadErr
}

func readTree(ctx context.Context, repository *git.Repository, q Query) (*tree, error) {
	listed, err := uses.List(ctx, repository, q.WorkDir)
	if err != nil {
		return nil, err
	}
	t := newTree(listed)
	if err := t.readSharedSettings(); err != nil {
		return nil, err
	}
	if q.ObeysDeclarations && t.declaredErr != nil {
		return nil, t.declaredErr
	}
	if err := t.findProjects(); err != nil {
		return nil, err
	}
	if q.IgnoresFrom != "" && repository != nil {
		if err := t.takeIgnoresFrom(ctx, repository, q.IgnoresFrom); err != nil {
			return nil, err
		}
	}
	t.addUnfiled(q)
	for _, s := range t.stacks {
		s.isAskedFor = q.asksFor(s)
		s.isLeftOut = q.leavesOut(s)
	}
	// Only the backend can tell whether a stack without a file exists, and so what an entry of "after" means.
	if slices.ContainsFunc(t.stacks, func(s *stack) bool { return s.isUnfiled }) {
		return t, nil
	}
	return t, t.link()
}

// NeedsBackend reports whether the query cannot be answered without one, because each stack is compared with its last deploy.
func (c *Checkout) NeedsBackend() bool { return c.query.Since == LastDeploy && !c.query.All }

// Projects lists those that the query could select.
func (c *Checkout) Projects() (projects []*project.Project) {
	for _, u := range c.tree.projects {
		if u.isAskedFor() {
			projects = append(projects, u.Project)
		}
	}
	return projects
}

// Stacks lists those of the whole repository, and those that the query could select.
func (c *Checkout) Stacks() (all, askedFor []Named) {
	for _, s := range c.tree.stacks {
		all = append(all, c.query.named(s))
		if s.isAskedFor {
			askedFor = append(askedFor, c.query.named(s))
		}
	}
	for _, line := range c.tree.declared {
		if line.Kind == Retire && len(stacksNamed(c.tree.named[line.Project], line.Stack)) == 0 {
			all = append(all, Named{Project: project.Named(line.Project, ""), Name: line.Stack})
		}
	}
	return all, askedFor
}

// ProjectsBefore names the projects that the checkout alone says a stack comes after, directly or not.
func (c *Checkout) ProjectsBefore(p *project.Project, stackName string) (names []string) {
	for _, s := range stacksNamed(c.tree.named[p.Name], stackName) {
		for _, upstream := range s.allUpstreams() {
			names = append(names, upstream.project.Name)
		}
	}
	return names
}

// Project is nil if the repository has none of that name.
func (c *Checkout) Project(ctx context.Context, name string) (*project.Project, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(ctx); err != nil || len(c.tree.named[name]) == 0 {
		return nil, err
	}
	return c.tree.named[name][0].Project, nil
}

func (u *unit) isAskedFor() bool {
	return slices.ContainsFunc(u.stacks, func(s *stack) bool { return s.isAskedFor })
}
