package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// One line of a program can change every resource of every stack. A comment shows such an edit once, with where it applies.

const (
	maxPlacesUnfolded = 8
	roomForNames      = 600
)

// place is a resource of one of a report's stacks, or that stack's outputs.
type place struct{ stack, name string }

// sharedEdit is all that some places have in common, and no other.
type sharedEdit struct {
	lines  []string
	places []place
	// isOfMany means that the report has several stacks.
	isOfMany bool
}

// editsOf calls visit with the lines of each edit that a run may share with others, and drops those for which it returns true.
// A new resource is one edit, because a part of it would say little.
func editsOf(r *result.Result, visit func(place, []string) bool) *result.Result {
	rest := *r
	if r.Failure != nil && !r.Preview { // Some of its changes have not been made.
		return &rest
	}
	without := func(name string, properties []result.Property) []result.Property {
		return slices.DeleteFunc(slices.Clone(properties), func(property result.Property) bool {
			return visit(place{r.Key(), name}, valueLines(property, linesPerValue[1]))
		})
	}
	rest.Changes = slices.Clone(r.Changes)
	for i, change := range rest.Changes {
		_, name := result.SplitURN(change.URN)
		switch {
		case len(change.Properties) == 0:
		case change.Op == result.Update || change.Op == result.Replace:
			rest.Changes[i].Properties = without(name, change.Properties)
		case change.Op == result.Create && visit(place{r.Key(), name}, section(titleOf(change), change.Properties, linesPerValue[1])):
			rest.Changes[i].Properties = nil
		}
	}
	if !r.HidesOutputs {
		rest.OutputChanges = without(outputsTitle, r.OutputChanges)
	}
	return &rest
}

// splitShared returns the shared edits, the most widespread first, and a copy of each result without them.
func splitShared(results []*result.Result) (edits []sharedEdit, rest []*result.Result) {
	var texts []string
	placesOf := map[string][]place{}
	linesOf := map[string][]string{}
	for _, r := range results {
		editsOf(r, func(at place, lines []string) bool {
			text := strings.Join(lines, "\n")
			if placesOf[text] == nil {
				texts = append(texts, text)
				linesOf[text] = lines
			}
			placesOf[text] = append(placesOf[text], at)
			return false
		})
	}
	indexOf := map[string]int{}
	for _, text := range texts {
		places := placesOf[text]
		if len(places) < 2 {
			continue
		}
		key := fmt.Sprintf("%q", places)
		_, isListed := indexOf[key]
		if !isListed {
			indexOf[key] = len(edits)
			edits = append(edits, sharedEdit{places: places, isOfMany: len(results) > 1})
		}
		edits[indexOf[key]].lines = append(edits[indexOf[key]].lines, linesOf[text]...)
	}
	slices.SortStableFunc(edits, func(a, b sharedEdit) int { return len(b.places) - len(a.places) })
	for _, r := range results {
		rest = append(rest, editsOf(r, func(_ place, lines []string) bool { return len(placesOf[strings.Join(lines, "\n")]) > 1 }))
	}
	return edits, rest
}

// withoutWhollyShared drops from the rest of a result the changes of which the shared edits have said all.
func withoutWhollyShared(whole, rest *result.Result) {
	var kept []result.Change
	for i, change := range rest.Changes {
		isAllShown := len(change.Properties) == 0 && len(whole.Changes[i].Properties) > 0 && len(change.Options) == 0 && change.RenamedFrom == ""
		if !isAllShown {
			kept = append(kept, change)
		}
	}
	rest.Changes = kept
}

// where has a line for each set of resources, with the stacks in which the edit is to just those.
func (e sharedEdit) where() (lines []string, stackCount int) {
	var stacks, sets []string
	namesIn := map[string][]string{}
	for _, at := range e.places {
		if namesIn[at.stack] == nil {
			stacks = append(stacks, at.stack)
		}
		namesIn[at.stack] = append(namesIn[at.stack], code(at.name))
	}
	stacksOf := map[string][]string{}
	for _, stack := range stacks {
		set := joinWithin("- ", namesIn[stack], roomForNames)
		if stacksOf[set] == nil {
			sets = append(sets, set)
		}
		stacksOf[set] = append(stacksOf[set], code(stack))
	}
	for _, set := range sets {
		if e.isOfMany {
			set = joinWithin(set+" in ", stacksOf[set], len(set)+roomForNames)
		}
		lines = append(lines, set)
	}
	return lines, len(stacks)
}

func (e sharedEdit) blocks() (edit, where block) {
	lines, stackCount := e.where()
	title := fmt.Sprintf("The same in %d places", len(e.places))
	if stackCount > 1 {
		title += fmt.Sprintf(" of %d stacks", stackCount)
	}
	edit = fenced("diff", slices.Clone(e.lines))
	if len(e.lines) <= 2*maxUnfoldedLines {
		edit = edit.titled(title)
	} else {
		edit = edit.folded(title)
	}
	where = block{lines: lines, prefix: "- "}
	if len(lines) > maxPlacesUnfolded {
		where = where.folded("Where")
	}
	return edit, where
}

// sharedTexts has one text for each edit. It ends with a note if limit leaves no room for some.
func sharedTexts(edits []sharedEdit, limit int) (texts []string) {
	const leastRoom = 1000
	shown := edits[:min(len(edits), limit/leastRoom)]
	var blocks []block
	for _, one := range shown {
		edit, where := one.blocks()
		blocks = append(blocks, edit, where)
	}
	for pair := range slices.Chunk(shareOut(limit-2*noteSize, blocks...), 2) {
		texts = append(texts, strings.TrimSuffix(pair[0]+pair[1], "\n"))
	}
	if len(shown) < len(edits) {
		texts = append(texts, fmt.Sprintf("_%d more shared edits are in the job summary._", len(edits)-len(shown)))
	}
	if len(texts) > 0 {
		texts[len(texts)-1] = strings.TrimSuffix(texts[len(texts)-1], "\n")
	}
	return texts
}
