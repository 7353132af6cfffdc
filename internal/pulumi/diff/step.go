package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// StepDiff is what a step changes in a resource's properties.
type StepDiff struct {
	Properties []Property
	// Exposed are the values that a refresh has read in clear where the state had a secret. Properties hides them.
	Exposed map[string]any
}

// claim is a path at which the provider has seen a change.
type claim struct {
	path resource.PropertyPath
	kind apitype.DiffKind
	// isExact is false where the provider names only a top-level property.
	isExact bool
}

// sides are the readable properties of a step.
type sides struct {
	oldInputs, newInputs, oldOutputs, newOutputs object
	isRefresh                                    bool
	inOldInputs, inNewInputs                     placeFinder
}

// Step lists what a step changes. The provider decides which paths those are: it knows which spellings mean the same,
// and it sees the secrets that events hide. Only if it names none are the inputs compared.
func Step(step apitype.StepEventMetadata, isRefresh bool) StepDiff {
	if step.New == nil {
		return StepDiff{}
	}
	s := sides{newInputs: readableObject(step.New.Inputs), isRefresh: isRefresh}
	if step.Old == nil {
		return StepDiff{Properties: properties(markHidden(compare(nil, place{}, object{}, s.newInputs), step.New.HideDiffs))}
	}
	s.oldInputs = readableObject(step.Old.Inputs)
	s.inOldInputs = newPlaceFinder(s.oldInputs, s.oldInputs)
	s.inNewInputs = newPlaceFinder(s.oldInputs, s.newInputs)
	s.oldOutputs = readableObject(step.Old.Outputs)
	s.newOutputs = readableObject(step.New.Outputs)

	var leaves []leaf
	claims := claimsOf(step)
	if len(claims) > 0 {
		leaves = s.claimed(claims)
	} else {
		leaves = s.unclaimed()
	}
	var exposed object
	if isRefresh {
		exposed = keepSecretsSecret(leaves)
	}
	return StepDiff{Properties: properties(markHidden(leaves, step.New.HideDiffs)), Exposed: exposed}
}

func claimsOf(step apitype.StepEventMetadata) []claim {
	var claims []claim
	for _, text := range slices.Sorted(maps.Keys(step.DetailedDiff)) {
		claims = append(claims, claim{path: parsePath(text), kind: step.DetailedDiff[text].Kind, isExact: true})
	}
	if len(claims) == 0 {
		for _, name := range slices.Sorted(slices.Values(step.Diffs)) {
			claims = append(claims, claim{path: resource.PropertyPath{name}})
		}
	}
	for i := range claims {
		if claims[i].path[0] == dynamicProvider {
			claims[i].path = resource.PropertyPath{dynamicLabel}
		}
	}
	return slices.DeleteFunc(claims, func(c claim) bool { return isLeftOut(c.path) })
}

// parsePath takes a path that does not parse for a name, as Pulumi's own display does.
func parsePath(text string) resource.PropertyPath {
	path, err := resource.ParsePropertyPath(text)
	if err != nil || len(path) == 0 {
		return resource.PropertyPath{text}
	}
	return path
}

func isLeftOut(path resource.PropertyPath) bool {
	for i, element := range path {
		name, _ := element.(string)
		isBookkeeping := i == 0 && bookkeeping[name]
		if noise[name] || isBookkeeping {
			return true
		}
	}
	return false
}

// claimed describes the provider's paths. Where the inputs show the change, they are used: outputs also hold what the
// server has filled in, and a provider counts list items by position.
func (s sides) claimed(claims []claim) []leaf {
	claimedShapes := shapes{}
	for _, c := range claims {
		claimedShapes.add(c.path)
	}
	var leaves []leaf
	var crossings []resource.PropertyPath // of the structures that have become secret as a whole, or plain
	for _, found := range compare(nil, place{}, s.oldInputs, s.newInputs) {
		// A provider compares a shifted item with the one that had its index, and misses the fields that the two share.
		isInClaimedList := found.shiftedIn != nil && claimedShapes.overlaps(found.shiftedIn)
		switch {
		case found.crossesSecrecy() && claimedShapes.leadsInto(found.path):
			crossings = append(crossings, found.path)
		case isInClaimedList || claimedShapes.overlaps(found.path):
			leaves = append(leaves, found)
		}
	}
	for _, c := range claims {
		isInCrossing := slices.ContainsFunc(crossings, func(path resource.PropertyPath) bool { return path.Contains(c.path) })
		inputsDiffer := len(compare(nil, place{}, lookUp(s.oldInputs, c.path), lookUp(s.newInputs, c.path))) > 0
		if isInCrossing {
			leaves = append(leaves, s.withinCrossing(c))
		} else if !inputsDiffer {
			leaves = append(leaves, s.beyondInputs(c)...)
		}
	}
	return leaves
}

// crossesSecrecy reports whether an object or a list has become secret as a whole, or has ceased to be. The Kubernetes
// provider does that to a pod's containers when one of them gets its first secret, or loses its last.
func (l leaf) crossesSecrecy() bool {
	hasBecomeSecret := isStructure(l.before) && l.after == SecretText
	hasBecomePlain := l.before == SecretText && isStructure(l.after)
	return l.shiftedIn == nil && (hasBecomeSecret || hasBecomePlain)
}

func isStructure(value any) bool {
	switch value.(type) {
	case object, []any:
		return true
	}
	return false
}

// withinCrossing describes one path in a structure of which only one side can be seen.
func (s sides) withinCrossing(c claim) leaf {
	found := leaf{place: place{path: c.path}, before: lookUp(s.oldInputs, c.path), after: lookUp(s.newInputs, c.path)}
	switch c.kind {
	case apitype.DiffAdd, apitype.DiffAddReplace:
		found.before = nil
	case apitype.DiffDelete, apitype.DiffDeleteReplace:
		found.after = nil
	}
	if found.before != nil {
		found.place = s.inOldInputs.find(c.path)
	}
	return found
}

// beyondInputs describes a path at which the inputs look alike: the real resource has changed, or a secret has.
func (s sides) beyondInputs(c claim) []leaf {
	at := s.inNewInputs.find(c.path)
	oldInput, newInput := lookUp(s.oldInputs, c.path), lookUp(s.newInputs, c.path)
	oldOutput, newOutput := lookUp(s.oldOutputs, c.path), lookUp(s.newOutputs, c.path)
	// A provider that echoes an input which holds a secret may mark all of it as secret.
	hidesMore := func(output any) bool { return output == SecretText && newInput != SecretText && newInput != nil }

	// Where the provider names an exact path and the input is plain, a missing output is itself the difference.
	lacksOutput := oldOutput == nil && (!c.isExact || newInput == SecretText)

	var found []leaf
	switch {
	case s.isRefresh:
		found = compare(nil, at, oldOutput, newOutput)
		if len(found) == 0 && newOutput != nil && !hidesMore(newOutput) {
			found = compare(nil, at, oldInput, trimTo(newOutput, oldInput))
		}
	case lacksOutput, hidesMore(oldOutput):
		// The outputs say nothing.
	case c.isExact && newInput == nil:
		found = compare(nil, at, oldOutput, nil)
	default:
		found = compare(nil, at, trimTo(oldOutput, newInput), newInput)
	}
	if len(found) > 0 {
		return found
	}
	if s.isRefresh && newOutput != nil {
		newInput = newOutput
	}
	return invisibleChange(at, c.kind, newInput)
}

// invisibleChange lists a path that has changed although its two values look alike.
func invisibleChange(at place, kind apitype.DiffKind, value any) []leaf {
	switch kind {
	case apitype.DiffAdd, apitype.DiffAddReplace:
		return []leaf{{place: at, after: value}}
	case apitype.DiffDelete, apitype.DiffDeleteReplace:
		return []leaf{{place: at, before: value}}
	}
	suspects := secretsIn(at, value)
	if len(suspects) > 0 {
		return suspects
	}
	return []leaf{{place: at}}
}

// secretsIn lists the leaves of a value that hide something, one of which must be the change.
func secretsIn(at place, value any) []leaf {
	suspects := slices.DeleteFunc(compare(nil, at, nil, value), func(found leaf) bool {
		text, _ := found.after.(string)
		return !strings.Contains(text, SecretText) && text != UnknownText
	})
	for i := range suspects {
		suspects[i].before = suspects[i].after
		for _, item := range suspects[i].within[len(at.within):] {
			item.before = item.after
			item.List.before = item.List.after
		}
		if len(suspects) > 1 {
			suspects[i].note = NoteUncertain
		}
	}
	return suspects
}

// unclaimed describes a step whose provider names no path.
func (s sides) unclaimed() []leaf {
	leaves := compare(nil, place{}, s.oldInputs, s.newInputs)
	if len(leaves) == 0 && s.isRefresh {
		// Of the outputs, only those that the program sets are its concern.
		leaves = compare(nil, place{}, trimTo(s.oldOutputs, s.oldInputs), trimTo(s.newOutputs, s.oldInputs))
	}
	if len(leaves) > 0 {
		return leaves
	}
	suspects := secretsIn(place{}, s.newInputs)
	for i := range suspects {
		suspects[i].note = NoteUncertain // The step may also have been asked for, or forced by something else.
	}
	return suspects
}

// keepSecretsSecret hides what a provider has read back without its mark, such as a password that somebody rotated.
func keepSecretsSecret(leaves []leaf) (exposed object) {
	for i, found := range leaves {
		if found.before != SecretText || found.after == nil || found.after == SecretText {
			continue
		}
		if exposed == nil {
			exposed = object{}
		}
		exposed[spell(found.path)] = display(found.after)
		leaves[i].after = SecretText
	}
	return exposed
}

func markHidden(leaves []leaf, hidden []resource.PropertyPath) []leaf {
	for i, found := range leaves {
		if slices.ContainsFunc(hidden, func(path resource.PropertyPath) bool { return path.Contains(found.path) }) {
			leaves[i].note = NoteHidden
		}
		for _, item := range found.within {
			item.List.hidden = hidden
		}
	}
	return leaves
}
