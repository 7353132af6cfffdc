package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// A path has the index of a list's item, which another pull request shifts if it adds or removes an earlier one. So a record
// also says which item has stood at that index, and which contents go and come in a list without names.

// listItem is one that a change adds, edits or removes.
type listItem struct {
	list  *describedList
	index int
	// name is "" for an item that has none. A record has the content only of such a one, but a name may have been unknown to it.
	name          string
	before, after content
	isNew, isGone bool
	// hidesOldValue means that before must stay out of a record: it may have a secret that this run no longer knows.
	hidesOldValue bool
}

func (i listItem) place() string { return i.list.placeAt(i.index) }

func (i listItem) slot() string { return i.list.slotAt(i.index) }

// isCounted is false for an item whose content a record cannot follow.
func (i listItem) isCounted() bool { return !i.hidesOldValue && i.before.digest != i.after.digest }

// saysAll holds for an item whose digests have all of its change, and of which no two pull requests can each have changed a part.
func (i listItem) saysAll() bool {
	isOneValue := len(i.before.leaves) == 1 && len(i.after.leaves) == 1
	return i.isCounted() && (i.isNew || i.isGone || isOneValue) && len(i.before.whyOpen)+len(i.after.whyOpen) == 0
}

// hasTwin reports whether the old list has another item with its digest.
func (i listItem) hasTwin() bool { return len(indexesOf(i.before, i.list.oldItems)) > 1 }

// shiftsOthers is false for an item that comes or goes behind all that stay.
func (i listItem) shiftsOthers() bool {
	return (i.isNew || i.isGone) && i.index < min(len(i.list.oldItems), len(i.list.newItems))
}

// items are those that the change's values lie in.
func (c describedChange) items() map[*diff.ListItem]listItem {
	lists := c.lists()
	items := map[*diff.ListItem]listItem{}
	for _, value := range c.values {
		for _, one := range value.property.Within {
			_, isKnown := items[one]
			if !isKnown {
				items[one] = c.setting.describeItem(one, lists[one.List])
			}
		}
	}
	for _, item := range items {
		item.list.note(item)
	}
	return items
}

func (s Setting) describeItem(one *diff.ListItem, list *describedList) listItem {
	item := listItem{list: list, index: one.Index, name: s.name(one.Name), isNew: one.IsNew(), isGone: one.IsGone()}
	item.before = s.oldContentOf(one, list)
	if !item.isGone {
		item.after = list.contentAt(item.index)
	}
	item.hidesOldValue = !item.isNew && slices.ContainsFunc(one.Edits(), func(edit diff.Property) bool {
		value := s.describe(edit)
		return value.whyOpen == result.IsSecret || value.holdsSecret()
	})
	return item
}
