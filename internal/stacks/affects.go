package stacks

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// Affected tells which stacks a list of changes selects. In doubt, it says that it does.
type Affected func(projectDir, stackName string, withUpstreams bool) bool

// Everything is the Affected for changes that are not known.
func Everything(string, string, bool) bool { return true }

// Affects is for changes other than those that the query compares, such as one commit's.
// It is not safe for concurrent use, and not to be used beside Select.
func (c *Checkout) Affects(changes []git.Change) Affected {
	t := c.tree
	newlyDeleted := slices.DeleteFunc(deletedIn(changes), func(file string) bool { return slices.Contains(c.deleted, file) })
	if c.interests == nil || len(newlyDeleted) > 0 {
		c.deleted = append(c.deleted, newlyDeleted...)
		in, err := t.interests(c.deleted)
		if err != nil {
			c.interests = nil
			return Everything
		}
		c.interests = in
	}
	// Such a change could be what makes all the others seem harmless.
	changesWhatAllIgnore := slices.ContainsFunc(changes, func(change git.Change) bool {
		return isSettingsFile(change.Path) && c.interests.owners[path.Dir(change.Path)] == nil
	})
	if changesWhatAllIgnore {
		return Everything
	}
	found := t.impactOf(changes, c.interests)
	return func(projectDir, stackName string, withUpstreams bool) bool {
		u := t.projectIn(projectDir)
		if u == nil || u.unreadable != nil || slices.Contains(found.withoutStacks, u) {
			return true
		}
		// A stack without a file of its own shares the fate of its project's others.
		return slices.ContainsFunc(stacksNamedOrAll([]*unit{u}, pulumi.ShortName(stackName)), func(s *stack) bool {
			isChanged := func(one *stack) bool { return found.reasons[one] != "" }
			return isChanged(s) || withUpstreams && slices.ContainsFunc(s.allUpstreams(), isChanged)
		})
	}
}

// LinkByStates lets Affects know the upstreams that only states show: those of one stack, and theirs in turn.
// referencesOf names the stacks that a stack's state has read. It gets stackName, or an upstream's full name.
func (c *Checkout) LinkByStates(projectDir, stackName string, referencesOf func(name string) ([]string, error)) error {
	u := c.tree.projectIn(projectDir)
	if u == nil {
		return nil
	}
	isVisited := map[*stack]bool{}
	var visit func(s *stack, name string) error
	visit = func(s *stack, name string) (err error) {
		if isVisited[s] {
			return nil
		}
		isVisited[s] = true
		s.state.references, err = referencesOf(name)
		if err != nil {
			return err
		}
		c.tree.linkByState(s)
		organization := cmp.Or(pulumi.OrganizationOf(name), "organization")
		for _, reference := range s.state.references {
			for _, upstream := range c.tree.stacksMeant(s, reference) {
				fullName := path.Join(cmp.Or(pulumi.OrganizationOf(reference), organization), upstream.project.Name, upstream.name)
				err = errors.Join(err, visit(upstream, fullName))
			}
		}
		return err
	}
	var problems []error
	for _, s := range stacksNamedOrAll([]*unit{u}, pulumi.ShortName(stackName)) {
		problems = append(problems, visit(s, stackName))
	}
	return errors.Join(problems...)
}

func (t *tree) projectIn(dir string) *unit {
	dir, err := filepath.EvalSymlinks(dir)
	relative, inside := t.relative(dir)
	if err != nil || !inside || t.named["./"+relative] == nil {
		return nil
	}
	return t.named["./"+relative][0]
}
