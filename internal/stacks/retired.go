package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/stackhand/stackhand/internal/base/fspath"
	"github.com/stackhand/stackhand/internal/pulumi/project"
)

// addRetired marks the stacks that stackhand.yaml retires. One whose project or stack file is gone gets a stand-in.
func (c *Checkout) addRetired(v *surveyor) error {
	t := c.tree
	for _, line := range t.declared {
		isListed := slices.ContainsFunc(t.stacks, func(s *stack) bool { return s.retiredBy != nil && s.String() == line.Project+"/"+line.Stack })
		if line.Kind != Retire || isListed {
			continue
		}
		found := stacksNamed(t.named[line.Project], line.Stack)
		for _, s := range found {
			s.retiredBy = &line
		}
		if len(found) > 0 || !c.query.fits(line.Project, line.Stack) {
			continue
		}
		if c.query.IsForOtherJobs {
			t.warnf("%s: no job can be given a stack whose files are gone. Destroy it by an up with stacks, and then take the entry out.", line)
			continue
		}
		s, err := c.addStandIn(v, line.Project, line.Stack, path.Dir(line.File))
		if err != nil {
			return err
		}
		s.retiredBy = &line
	}
	return nil
}

// addStandIn adds a stack that has no files. dir is the folder that speaks of it, for where its project has none either.
func (c *Checkout) addStandIn(v *surveyor, projectName, stackName, dir string) (*stack, error) {
	t := c.tree
	standIn, err := project.NewStandIn(v.Scratch, projectName)
	if err != nil {
		return nil, err
	}
	u := &unit{Project: standIn, dir: dir, inScope: fspath.Within(dir, t.Scope) || fspath.Within(t.Scope, dir)}
	for _, own := range t.named[projectName] {
		standIn.BackendURL = own.BackendURL
		u.dir = own.dir
		u.inScope = own.inScope
	}
	s := &stack{project: u, name: stackName, isAskedFor: u.inScope}
	s.isLeftOut = c.query.leavesOut(s)
	t.stacks = append(t.stacks, s)
	return s, nil
}

// addGone adds each stack without files that an entry may have had an up work on: a retired one, the source of a move, and
// one under an earlier name.
func (c *Checkout) addGone(v *surveyor) error {
	t := c.tree
	add := func(projectName, stackName string, line Declaration, backendURL string) error {
		isListed := slices.ContainsFunc(t.stacks, func(s *stack) bool { return s.String() == projectName+"/"+stackName })
		if isListed {
			return nil
		}
		s, err := c.addStandIn(v, projectName, stackName, path.Dir(line.File))
		if err == nil {
			s.project.BackendURL = cmp.Or(s.project.BackendURL, backendURL)
		}
		return err
	}
	own := slices.Clone(t.stacks)
	var errs []error
	for _, line := range t.declared {
		if line.Kind == Retire && c.query.fits(line.Project, line.Stack) {
			errs = append(errs, add(line.Project, line.Stack, line, ""))
		}
		for _, s := range own {
			if line.From != "" && s.isAskedFor && s.project.Name == line.Project {
				errs = append(errs, add(line.From, s.name, line, s.project.BackendURL))
			}
		}
	}
	return errors.Join(errs...)
}

// confirmRetired is for once the states have been read. It drops each stand-in that the backend lacks, or whose project lay
// outside work-dir, and has the others come after the stacks that read them.
func (c *Checkout) confirmRetired(ctx context.Context, v *surveyor) error {
	t := c.tree
	var gone []*stack
	for _, s := range t.stacks {
		isProjectGone := s.project.IsStandIn && len(t.named[s.project.Name]) == 0
		switch {
		case !s.project.IsStandIn || !s.isAskedFor:
		case s.state.isMissing && isProjectGone && c.HasNeverHad(ctx, s.project.Name):
			return fmt.Errorf("%s: the repository has never had a project named %s, and the backend has no such stack", s.retiredBy, s.project.Name)
		case s.state.isMissing:
			t.warnf("%s: the step's backend has no such stack. If it has been removed, take the entry out. If it is on another, give it a cloud-url under per-stack.", s.retiredBy)
			gone = append(gone, s)
		case isProjectGone && !c.layWithinScope(ctx, v, s):
			gone = append(gone, s)
		}
	}
	t.stacks = slices.DeleteFunc(t.stacks, func(s *stack) bool { return slices.Contains(gone, s) })
	t.putRetiredLast()
	return nil
}

// layWithinScope goes by the folder of the stack's last deploy, or where git cannot find that by the file that retires it.
func (c *Checkout) layWithinScope(ctx context.Context, v *surveyor, s *stack) bool {
	t := c.tree
	if t.Scope == "." {
		return true
	}
	history, _ := v.history(ctx, s) // The job meets the same error.
	folder, isFound := c.folderAt(ctx, history.LastUp())
	if isFound {
		return fspath.Within(folder, t.Scope)
	}
	return fspath.Within(s.retiredBy.File, t.Scope)
}

// putRetiredLast turns the order around for them: a reader has to be destroyed first, or deployed without its reference.
func (t *tree) putRetiredLast() {
	readers := map[*stack][]*stack{}
	for _, retired := range t.stacks {
		if retired.retiredBy == nil {
			continue
		}
		for _, s := range t.stacks {
			isIt := func(reference string) bool { return KeyOf(s.project.Name, reference) == retired.String() }
			if slices.Contains(s.after, retired) || (s.state.place == retired.state.place && slices.ContainsFunc(s.state.References, isIt)) {
				readers[retired] = append(readers[retired], s)
			}
		}
	}
	for _, s := range t.stacks {
		s.after = slices.DeleteFunc(s.after, func(upstream *stack) bool { return s.retiredBy != nil || upstream.retiredBy != nil })
	}
	for _, retired := range t.stacks {
		for _, reader := range readers[retired] {
			if !slices.Contains(reader.allUpstreams(), retired) { // Two stacks can read each other.
				retired.comeAfter([]*stack{reader})
			}
		}
	}
}

// selectRetired overrules the selection by files. changed is nil where the stacks were not compared with one base.
func selectRetired(ctx context.Context, v *surveyor, ordered []*stack, changed map[string]bool) {
	for _, s := range ordered {
		if s.retiredBy == nil {
			continue
		}
		// The change of a reader may be what its retirement has waited for.
		followsOne := slices.ContainsFunc(s.after, func(reader *stack) bool { return reader.reason != "" })
		isDue := s.reason != "" || changed == nil || changed[s.retiredBy.File] || followsOne
		s.reason = ""
		if isDue && (!s.state.isEmpty() || (s.state.isMissing && isUnderEarlierName(ctx, v, s))) {
			s.selectFor(s.retiredBy.File + " retires it")
		}
	}
}

// selectFollowers selects the dependents, and keeps the two stacks of a move together. Each of those can lead to more of both.
func (t *tree) selectFollowers(ordered []*stack, declared Declarations) {
	moves := declared.Where(func(line Declaration) bool { return line.Kind == MovedFrom })
	for {
		before := countSelected(ordered)
		for _, line := range moves {
			t.selectBothOf(line)
		}
		selectDependents(ordered)
		if countSelected(ordered) == before {
			return
		}
	}
}

func countSelected(all []*stack) (count int) {
	for _, s := range all {
		if s.reason != "" {
			count++
		}
	}
	return count
}

// selectBothOf does so for as long as the source has anything that the move could be about.
func (t *tree) selectBothOf(line Declaration) {
	for _, source := range t.stacks {
		isRenamed := source.state.isMissing && len(t.declared.Of(source.project.Name, RenamedFrom)) > 0
		if source.project.Name != t.declared.NameNow(line.From) || (!isRenamed && !slices.ContainsFunc(source.state.mayMove, line.Pattern.MatchString)) {
			continue
		}
		for _, destination := range stacksNamed(t.named[line.Project], source.name) {
			if source.reason != "" && destination.retiredBy == nil {
				destination.selectFor("it takes over resources of " + source.String())
			}
			if destination.reason != "" {
				source.selectFor(destination.String() + " takes over some of its resources")
			}
		}
	}
}
