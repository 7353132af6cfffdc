package stacks

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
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
		return project.IsSettingsFile(change.Path) && c.interests.owners[path.Dir(change.Path)] == nil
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
			if isChanged(s) {
				return true
			}
			return withUpstreams && slices.ContainsFunc(s.allUpstreams(), isChanged)
		})
	}
}

// Located is a stack with its project's folder. It need not have a stack file.
type Located struct{ ProjectDir, Name string }

// UpstreamsByStates lists the stacks of the repository that one has read, directly or not. referencesOf names those that a
// stack's state has. It gets names that mean the right stack in the first one's folder.
func (c *Checkout) UpstreamsByStates(first Located, referencesOf func(name string) ([]string, error)) ([]Located, error) {
	found := []Located{first}
	add := func(u *unit, name string) {
		isKnown := slices.ContainsFunc(found, func(other Located) bool {
			return other.ProjectDir == u.Dir && pulumi.ShortName(other.Name) == pulumi.ShortName(name)
		})
		if !isKnown {
			found = append(found, Located{ProjectDir: u.Dir, Name: name})
		}
	}
	for i := 0; i < len(found); i++ {
		reader := found[i]
		u := c.tree.projectIn(reader.ProjectDir)
		if u == nil {
			continue
		}
		references, err := referencesOf(reader.Name)
		if err != nil {
			return nil, err
		}
		for _, reference := range references {
			for _, upstream := range c.tree.named[cmp.Or(pulumi.ProjectOf(reference), u.Name)] {
				add(upstream, pulumi.NameAsReadBy(reader.Name, reference))
			}
		}
		for _, s := range stacksNamed([]*unit{u}, pulumi.ShortName(reader.Name)) {
			for _, upstream := range s.after {
				organization := cmp.Or(pulumi.OrganizationOf(reader.Name), pulumi.DefaultOrganization)
				add(upstream.project, path.Join(organization, upstream.project.Name, upstream.name))
			}
		}
	}
	return found[1:], nil
}

func (t *tree) projectIn(dir string) *unit {
	dir, err := filepath.EvalSymlinks(dir)
	relative, inside := t.Relative(dir)
	if err != nil || !inside || t.named["./"+relative] == nil {
		return nil
	}
	return t.named["./"+relative][0]
}
