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
func (c *Checkout) Affects(changes []git.Change) Affected {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, err := c.impactOf("", changes)
	if err != nil {
		return Everything
	}
	// Such a change could be what makes all the others seem harmless.
	changesWhatAllIgnore := slices.ContainsFunc(changes, func(change git.Change) bool {
		return project.IsSettingsFile(change.Path) && c.interests.owners[path.Dir(change.Path)] == nil
	})
	if changesWhatAllIgnore {
		return Everything
	}
	return func(projectDir, stackName string, withUpstreams bool) bool {
		u := c.tree.projectIn(projectDir)
		if u == nil || u.unreadable != nil || slices.Contains(found.withoutStacks, u) {
			return true
		}
		retirement := c.tree.declared.Retiring(u.Name, stackName)
		if retirement != nil && found.changed[retirement.File] {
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

// scan finds what the programs use. It does so again only if the changes have deleted a file that it has not known of.
func (c *Checkout) scan(changes []git.Change) error {
	var newlyDeleted []string
	for _, change := range changes {
		_, isKnown := slices.BinarySearch(c.deleted, change.Path)
		if change.Deleted && !isKnown && !c.tree.Has(change.Path) {
			newlyDeleted = append(newlyDeleted, change.Path)
		}
	}
	if c.interests != nil && len(newlyDeleted) == 0 {
		return nil
	}
	deleted := slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.deleted, newlyDeleted))))
	in, err := c.tree.interests(deleted)
	if err != nil {
		return err
	}
	c.interests = in
	c.deleted = deleted
	return nil
}

// impactOf takes the commit that the changes start from, or "".
func (c *Checkout) impactOf(base string, changes []git.Change) (*impact, error) {
	if err := c.scan(changes); err != nil {
		return nil, err
	}
	found := c.tree.impactOf(changes, c.interests)
	found.base = base
	return found, nil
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
