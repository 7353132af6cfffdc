package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/result"
)

// A preview that has a value as unknown never learns what it becomes. If another one changes it before that is deployed, no
// record has it at all, and the revert of the second could bring back any. So a deploy leaves a mark for each value that it
// overwrites, unless a record has seen that in the same state.

// overwrittenMark goes into the name of a variable. It starts with markOfSlot.
func overwrittenMark(id, slot, before string) string {
	return markOfSlot(id, slot) + strings.ToUpper(digest(6, "overwritten", id, slot, before))
}

func markOfSlot(id, slot string) string { return strings.ToUpper(digest(4, "overwritten", id, slot)) }

func markOfItem(id string, list *describedList, content string) string {
	return overwrittenMark(id, list.slot, content)
}

// Overwritten lists the marks for an up that follows the deploy of a commit. There is none for a hidden value.
func (c *Comparison) Overwritten(deployed string) []string {
	fresh := only(c.records, func(r Reviewed) bool { return r.Deployed == deployed })
	marks := map[string]bool{}
	for _, change := range c.changes {
		if change.kind != result.Update && change.kind != result.Replace {
			continue
		}
		for _, value := range change.values {
			before := value.shown.before
			hasSeenIt := func(r Reviewed) bool { return r.hasSide(fromFact(change.id, value.slot, before)) }
			if before != "" && before != absent && !slices.ContainsFunc(fresh, hasSeenIt) {
				marks[overwrittenMark(change.id, value.slot, before)] = true
			}
		}
		for _, item := range change.listItems() {
			hasSeenIt := func(r Reviewed) bool { return r.removes(change.id, item.list, item.before.digest) }
			if item.name == "" && !item.isNew && item.isCounted() && !slices.ContainsFunc(fresh, hasSeenIt) {
				marks[markOfItem(change.id, item.list, item.before.digest)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(marks))
}
