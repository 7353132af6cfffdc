package stacks

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/stackconfig"
)

// unknownPart stands for a part of a stack reference that only a run can tell.
const unknownPart = "?"

var interpolation = regexp.MustCompile(`\$\{([^}]*)\}`)

// link finds what each stack comes after.
func (t *tree) link() error {
	named := map[string][]*unit{}
	for _, u := range t.projects {
		named[u.Name], named["./"+u.dir] = append(named[u.Name], u), []*unit{u}
	}
	var problems []error
	for _, u := range t.projects {
		references := u.StackReferences()
		for _, s := range u.stacks {
			for _, reference := range references {
				s.follow(t.referenced(s, reference, named))
			}
			for _, entry := range u.settings.after {
				upstream, err := declared(s, entry.text, named)
				if s.follow(upstream); err != nil && u.inScope {
					problems = append(problems, u.settings.errorAt(entry.line, "%s → %s: %v", s, entry.text, err))
				}
			}
		}
	}
	return t.shorten(errors.Join(problems...))
}

func (s *stack) follow(upstream []*stack) {
	for _, other := range upstream {
		if other != s && !slices.Contains(s.after, other) {
			s.after = append(s.after, other)
		}
	}
}

// stacksNamed returns the projects' stacks of one name. orAll takes all their stacks if they have none of it.
func stacksNamed(projects []*unit, name string, orAll bool) (found []*stack) {
	for _, u := range projects {
		if s := u.stack(name); s != nil {
			found = append(found, s)
		} else if orAll {
			found = append(found, u.stacks...)
		}
	}
	return found
}

// declared resolves an entry of "after": project, project/stack, org/project/stack, or a relative folder.
func declared(s *stack, entry string, named map[string][]*unit) ([]*stack, error) {
	parts := strings.Split(entry, "/")
	projectName, stackName := parts[max(len(parts)-2, 0)], parts[len(parts)-1]
	isFolder := parts[0] == "." || parts[0] == ".."
	if isFolder {
		projectName = "./" + path.Join(s.project.dir, entry)
	}
	if named[projectName] == nil {
		return nil, fmt.Errorf("there is no project %q; after takes project, project/stack or ../folder", projectName)
	}
	found := stacksNamed(named[projectName], stackName, false)
	if isFolder || len(parts) == 1 {
		stackName, found = s.name, stacksNamed(named[projectName], s.name, true)
	}
	if len(found) == 1 && found[0] == s && (isFolder || len(parts) == 1) {
		return nil, errors.New("that is a cycle: a stack cannot come after itself")
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the project %s has no stack file for %q", projectName, stackName)
	}
	return found, nil
}

// referenced resolves a YAML program's stack reference. One to another repository's project orders nothing.
func (t *tree) referenced(s *stack, reference string, named map[string][]*unit) []*stack {
	parts := strings.Split(t.interpolate(s, reference, 0), "/")
	projects, stackName := []*unit{s.project}, parts[len(parts)-1]
	if len(parts) > 2 || len(parts) == 2 && named[parts[0]] != nil {
		projects = named[parts[len(parts)-2]]
	}
	isUnknown := strings.Contains(stackName, unknownPart)
	isVague := isUnknown && len(parts) < 3 || len(parts) > 2 && strings.Contains(parts[len(parts)-2], unknownPart)
	if isVague {
		if s.project.inScope && len(s.project.settings.after) == 0 {
			t.warnf("%s: only a run can tell which stack %q is. Name it under after: in stackhand.yaml.", s, reference)
		}
		return nil
	}
	if isUnknown {
		return stacksNamed(projects, "", true)
	}
	if len(projects) == 0 && s.project.inScope {
		t.notes = append(t.notes, fmt.Sprintf("%s refers to %s, whose project is not in this repository.", s, reference))
	}
	found := stacksNamed(projects, stackName, false)
	if len(found) == 0 && len(projects) > 0 && s.project.inScope {
		t.warnf("%s refers to %s/%s, which has no stack file, so it is not ordered after it.", s, projects[0].Name, stackName)
	}
	return found
}

func (t *tree) interpolate(s *stack, text string, depth int) string {
	const deepest = 4
	return interpolation.ReplaceAllStringFunc(text, func(expression string) string {
		name := strings.TrimSpace(expression[len("${") : len(expression)-1])
		value := map[string]string{"pulumi.stack": s.name, "pulumi.project": s.project.Name, "pulumi.organization": "organization"}[name]
		if value == "" {
			if file, err := stackconfig.Open(t.absolute(s.file), s.project.Name); err == nil {
				value = file.Text(name)
			}
		}
		if value = cmp.Or(value, s.project.Constant(name)); value == "" || depth == deepest {
			return unknownPart
		}
		return t.interpolate(s, value, depth+1)
	})
}

// order lists the stacks in scope and all that they depend on, each after its upstream ones.
func (t *tree) order() (ordered []*stack, err error) {
	finished := map[*stack]bool{} // false while it is being visited
	var chain []*stack
	var visit func(s *stack) error
	visit = func(s *stack) error {
		if done, seen := finished[s]; done {
			return nil
		} else if seen {
			var names []string
			for _, link := range append(chain[slices.Index(chain, s):], s) {
				names = append(names, link.String())
			}
			return fmt.Errorf("these stacks wait for each other in a cycle: %s", strings.Join(names, " → "))
		}
		finished[s], chain = false, append(chain, s)
		for _, upstream := range s.after {
			if err := visit(upstream); err != nil {
				return err
			}
		}
		finished[s], chain, ordered = true, chain[:len(chain)-1], append(ordered, s)
		return nil
	}
	for _, s := range t.stacks {
		if s.project.inScope && err == nil {
			err = visit(s)
		}
	}
	return ordered, err
}
