package stacks

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
)

// unknownPart stands for a part of a stack reference that only a run can tell.
const unknownPart = "?"

// interpolation matches "${name}" in a YAML program.
var interpolation = regexp.MustCompile(`\$\{([^}]*)\}`)

// link finds what the checkout says that each stack comes after. A cycle in that is an error.
func (t *tree) link() error {
	var problems []error
	for _, u := range t.projects {
		references := u.StackReferences()
		for _, s := range u.stacks {
			for _, reference := range references {
				s.comeAfter(t.referenced(s, reference))
			}
			for _, entry := range u.settings.after {
				upstream, err := declared(s, entry.text, t.named)
				s.comeAfter(upstream)
				if err != nil && u.inScope {
					problems = append(problems, u.settings.errorAt(entry.line, "%s → %s: %v", s, entry.text, err))
				}
			}
		}
	}
	if len(problems) > 0 {
		return t.shorten(errors.Join(problems...))
	}
	_, err := t.order()
	return err
}

func (s *stack) comeAfter(upstream []*stack) {
	for _, other := range upstream {
		if other != s && !slices.Contains(s.after, other) {
			s.after = append(s.after, other)
		}
	}
}

// stacksNamed returns each project's stack of one name.
func stacksNamed(projects []*unit, name string) []*stack {
	var found []*stack
	for _, u := range projects {
		s := u.stack(name)
		if s != nil {
			found = append(found, s)
		}
	}
	return found
}

// stacksNamedOrAll returns each project's stack of one name, or all its stacks if it has none of that name.
func stacksNamedOrAll(projects []*unit, name string) []*stack {
	var found []*stack
	for _, u := range projects {
		s := u.stack(name)
		if s != nil {
			found = append(found, s)
		} else {
			found = append(found, u.stacks...)
		}
	}
	return found
}

// declared resolves an entry of "after": project, project/stack, org/project/stack, or a relative folder.
func declared(s *stack, entry string, named map[string][]*unit) ([]*stack, error) {
	parts := strings.Split(entry, "/")
	isFolder := parts[0] == "." || parts[0] == ".."
	namesStack := !isFolder && len(parts) > 1
	projectName := entry
	stackName := s.name
	if isFolder {
		projectName = "./" + path.Join(s.project.dir, entry)
	}
	if namesStack {
		projectName = parts[len(parts)-2]
		stackName = parts[len(parts)-1]
	}
	projects := named[projectName]
	if projects == nil {
		return nil, fmt.Errorf("there is no project %q; after takes project, project/stack or ../folder", projectName)
	}
	var found []*stack
	if namesStack {
		found = stacksNamed(projects, stackName)
	} else {
		found = stacksNamedOrAll(projects, stackName)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the project %s has no stack file for %q", projectName, stackName)
	}
	// The settings hold for every stack of the project, so an entry that names a stack may well name s.
	isOnlyItself := len(found) == 1 && found[0] == s
	if isOnlyItself && !namesStack {
		return nil, errors.New("that is a cycle: a stack cannot come after itself")
	}
	return found, nil
}

// referenced resolves a YAML program's stack reference. A reference to a project in another repository gives no stacks.
func (t *tree) referenced(s *stack, reference string) []*stack {
	parts := strings.Split(t.interpolate(s, reference, 0), "/")
	if isVague(parts) {
		s.vagueReference = cmp.Or(reference, unknownPart)
		return nil
	}
	projects := t.projectsIn(s, parts)
	stackName := parts[len(parts)-1]
	if strings.Contains(stackName, unknownPart) {
		return stacksNamedOrAll(projects, "") // It could be any of them.
	}
	found := stacksNamed(projects, stackName)
	if len(found) > 0 || !s.project.inScope {
		return found
	}
	if len(projects) == 0 {
		t.said.Notes = append(t.said.Notes, fmt.Sprintf("%s refers to %s, whose project is not in this repository.", s, reference))
	} else {
		t.warnf("%s refers to %s/%s, which has no stack file, so it is not ordered after it.", s, projects[0].Name, stackName)
	}
	return nil
}

// projectsIn finds the project in the parts of a name that s refers to. Two parts are organization/stack.
func (t *tree) projectsIn(s *stack, parts []string) []*unit {
	if len(parts) > 2 {
		return t.named[parts[len(parts)-2]]
	}
	return []*unit{s.project}
}

// isVague reports whether the parts of a stack reference leave even its project unknown.
func isVague(parts []string) bool {
	if len(parts) > 2 {
		projectName := parts[len(parts)-2]
		return strings.Contains(projectName, unknownPart)
	}
	// An unknown last part could itself hold "project/stack".
	return strings.Contains(parts[len(parts)-1], unknownPart)
}

func (t *tree) interpolate(s *stack, text string, depth int) string {
	const deepest = 4 // Variables can refer to each other in a loop.
	return interpolation.ReplaceAllStringFunc(text, func(expression string) string {
		name := strings.TrimPrefix(expression, "${")
		name = strings.TrimSuffix(name, "}")
		value := t.valueOf(s, strings.TrimSpace(name))
		if value == "" || depth == deepest {
			return unknownPart
		}
		return t.interpolate(s, value, depth+1)
	})
}

// valueOf returns what a name in a YAML program stands for, or "" if only a run can tell.
func (t *tree) valueOf(s *stack, name string) string {
	switch name {
	case "pulumi.stack":
		return s.name
	case "pulumi.project":
		return s.project.Name
	case "pulumi.organization":
		return "organization"
	}
	configured := ""
	file, err := stackconfig.Open(t.Absolute(s.file), s.project.Name)
	if err == nil {
		configured = file.Text(name)
	}
	return cmp.Or(configured, s.project.Constant(name))
}
