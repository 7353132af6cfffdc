package refactor

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
)

// A remedy is pasted once, and has to hold for every stack of its project. A resource may be named after its stack, or be in
// only some of them.

// stackMark stands for the stack's name within a text.
const stackMark = "\x00"

func remedy(all []Seen, old, fresh sighting) *result.Refactoring {
	found := &result.Refactoring{URN: fresh.URN, IsMade: fresh.TookEffect()}
	name := withStackMarked(all, old)
	known := old.URN
	destination := fresh.in.Spec
	if old.in != fresh.in {
		var globs []string
		for _, glob := range globsFor(all, old, fresh, name) {
			globs = append(globs, jsontext.Compact(glob))
		}
		lines := fmt.Sprintf("moved-from:\n  %s: [%s]", old.in.Spec.Stack.Project, strings.Join(globs, ", "))
		found.Stack = fresh.in.key()
		found.Pastes = []result.Paste{{File: settingsFileOf(destination.Project.Dir, destination.Workspace), Language: "yaml", Lines: lines}}
		known = movedTo(old.URN, destination.Stack.Project, "")
	}
	if known != fresh.URN {
		found.Pastes = append(found.Pastes, alias(destination.Project.Runtime, resource.URN(known), name, resource.URN(fresh.URN)))
	}
	return found
}

func (s *Seen) stackName() string { return pulumi.ShortName(s.Spec.Stack.Name) }

func (s *Seen) changes(op string, fits func(name string) bool) bool {
	return slices.ContainsFunc(s.Result.Changes, func(change result.Change) bool {
		_, name := result.SplitURN(change.URN)
		return change.Op == op && fits(name)
	})
}

// withStackMarked is a deleted resource's name, with stackMark if that seems to be made from the stack's.
func withStackMarked(all []Seen, old sighting) string {
	isAlsoInAnother := slices.ContainsFunc(all, func(other Seen) bool {
		isSibling := other.Spec.Stack.Project == old.in.Spec.Stack.Project && other.stackName() != old.in.stackName()
		return isSibling && other.changes(result.Delete, func(name string) bool { return name == old.name() })
	})
	if isAlsoInAnother {
		return old.name()
	}
	asWord := regexp.MustCompile(`(^|[^[:alnum:]])` + regexp.QuoteMeta(old.in.stackName()) + `($|[^[:alnum:]])`)
	return asWord.ReplaceAllString(old.name(), "${1}"+stackMark+"${2}")
}

// globsFor gives one pattern if that holds for all stacks, and else one for each stack that may have the resource.
func globsFor(all []Seen, old, fresh sighting, name string) (globs []string) {
	glob := "**::" + name
	if old.SharesName {
		glob = "**" + old.kind() + "::" + name
	}
	stackNames := stackNamesOf(all, fresh.in)
	withIt := slices.DeleteFunc(slices.Clone(stackNames), func(stackName string) bool {
		return isShownToLack(all, stackName, old, fresh, strings.ReplaceAll(name, stackMark, stackName))
	})
	if len(withIt) == len(stackNames) && !strings.Contains(name, stackMark) {
		return []string{glob}
	}
	for _, stackName := range withIt {
		globs = append(globs, "urn:pulumi:"+stackName+"::"+strings.ReplaceAll(glob, stackMark, stackName))
	}
	return globs
}

// stackNamesOf lists those of one stack's project, in the step or with a file.
func stackNamesOf(all []Seen, one *Seen) (names []string) {
	for _, other := range all {
		if other.Spec.Stack.Project == one.Spec.Stack.Project {
			names = append(names, other.stackName())
		}
	}
	files, _ := os.ReadDir(filepath.Dir(one.Spec.Project.StackFile(one.stackName()))) // The step's own stacks are enough to go on.
	for _, file := range files {
		names = append(names, project.StackNameOf(file.Name()))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// isShownToLack reports whether both stacks of some name have been previewed, and neither has a part in the move.
func isShownToLack(all []Seen, stackName string, old, fresh sighting, oldName string) bool {
	lacks := func(like *Seen, op string, names ...string) bool {
		return slices.ContainsFunc(all, func(other Seen) bool {
			isMeant := other.Spec.Stack.Project == like.Spec.Stack.Project && other.stackName() == stackName
			return isMeant && other.Result.HasChanges != nil && !other.changes(op, func(name string) bool { return slices.Contains(names, name) })
		})
	}
	return lacks(old.in, result.Delete, oldName) && lacks(fresh.in, result.Create, oldName, fresh.name())
}
