package refactor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// maxPairs bounds the comparisons in one step.
const maxPairs = 250_000

// Seen is one stack's result, with what it takes to word a remedy.
type Seen struct {
	Spec   deploy.Spec
	Result *result.Result
	// Place is the same for all stacks of one backend.
	Place string
}

func (s *Seen) key() string { return stacks.KeyOf(s.Spec.Stack.Project, s.Spec.Stack.Name) }

// sighting is a deletion or a creation.
type sighting struct {
	*result.Change
	in *Seen
}

// Notice marks each planned deletion for which one like resource is created, and has a refusal of it lead with the remedy.
func Notice(all []Seen) {
	var deleted, created []sighting
	for i := range all {
		for j := range all[i].Result.Changes {
			one := sighting{Change: &all[i].Result.Changes[j], in: &all[i]}
			switch {
			case result.IsRoot(one.URN) || result.IsProvider(one.URN):
			case one.Op == result.Delete && one.Progress == result.Planned && !one.OldCopy:
				deleted = append(deleted, one)
			case one.Op == result.Create:
				created = append(created, one)
			}
		}
	}
	if len(deleted)*len(created) > maxPairs {
		return
	}
	successors := pair(deleted, created)
	for _, one := range deleted {
		successor, isPaired := successors[one]
		// Parts follow their component, in a move and under an alias.
		followsParent := slices.ContainsFunc(deleted, func(other sighting) bool { return one.isPartOf(other) && successors[other].Change != nil })
		if isPaired && !followsParent {
			one.LooksLike = remedy(all, one, successor)
			leadWith(one)
		}
	}
}

// pair finds the deletions and creations that are each other's only match. Among several, the same name decides.
func pair(deleted, created []sighting) map[sighting]sighting {
	successors := map[sighting]sighting{}
	for _, needsSameName := range []bool{true, false} {
		matches := map[sighting][]sighting{}
		for _, old := range deleted {
			for _, fresh := range created {
				if (!needsSameName || old.name() == fresh.name()) && isAlike(old, fresh) {
					matches[old] = append(matches[old], fresh)
					matches[fresh] = append(matches[fresh], old)
				}
			}
		}
		isPaired := map[sighting]bool{}
		for _, old := range deleted {
			if len(matches[old]) == 1 && len(matches[matches[old][0]]) == 1 {
				successors[old] = matches[old][0]
				isPaired[old] = true
				isPaired[matches[old][0]] = true
			}
		}
		deleted = slices.DeleteFunc(slices.Clone(deleted), func(one sighting) bool { return isPaired[one] })
		created = slices.DeleteFunc(slices.Clone(created), func(one sighting) bool { return isPaired[one] })
	}
	return successors
}

func (s sighting) name() string {
	_, name := result.SplitURN(s.URN)
	return name
}

func (s sighting) kind() string {
	kind, _ := result.SplitURN(s.URN)
	return kind
}

func (s sighting) isPartOf(other sighting) bool {
	return s.in == other.in && slices.Contains(s.Parents, other.URN)
}

func isAlike(old, fresh sighting) bool {
	isWithinReach := old.in.Place == fresh.in.Place && pulumi.ShortName(old.in.Spec.Stack.Name) == pulumi.ShortName(fresh.in.Spec.Stack.Name)
	return isWithinReach && old.kind() == fresh.kind() && haveSameInputs(old.inputs(old.OldInputs), fresh.inputs(fresh.Properties))
}

// randomEnd is that of a name that Pulumi has made for the cloud.
var randomEnd = regexp.MustCompile(`.[0-9a-f]{7}$`)

// inputs has each value as JSON, by its path. All auto-names read the same.
func (s sighting) inputs(properties []result.Property) map[string]string {
	values := map[string]string{}
	for _, property := range properties {
		values[property.Path] = jsontext.Compact(property.New)
		text, _ := property.New.(string)
		isName := strings.HasSuffix(strings.ToLower(property.Path), "name") || strings.HasPrefix(text, s.name())
		if isName && randomEnd.MatchString(text) {
			values[property.Path] = "auto-name"
		}
	}
	return values
}

// haveSameInputs lets a new value that is not known yet stand for any.
func haveSameInputs(old, fresh map[string]string) bool {
	var unknown []string
	for path, value := range fresh {
		if value == jsontext.Compact(diff.UnknownText) {
			unknown = append(unknown, path)
		} else if old[path] != value {
			return false
		}
	}
	for path := range old {
		_, isThere := fresh[path]
		isWithinUnknown := slices.ContainsFunc(unknown, func(outer string) bool {
			return strings.HasPrefix(path, outer+".") || strings.HasPrefix(path, outer+"[")
		})
		if !isThere && !isWithinUnknown {
			return false
		}
	}
	return true
}

// leadWith puts the remedy first in a refusal by forbid.
func leadWith(deletion sighting) {
	failure := deletion.in.Result.Failure
	if failure == nil || failure.Reason != result.ReasonForbiddenChange {
		return
	}
	failure.Causes = slices.Insert(failure.Causes, 0, result.Cause{Message: deletion.LooksLike.Plain(deletion.URN)})
}
