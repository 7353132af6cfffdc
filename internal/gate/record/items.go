package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// A path has the index of a list's item, which another pull request shifts if it adds or removes an earlier one. So a record
// also says which item has stood at that index, and which contents go and come in a list without names.

// describedList is one in which a change adds, edits or removes items.
type describedList struct {
	// outer are the items that it lies in.
	outer                []*diff.ListItem
	place, slot          string
	oldLength, newLength int
	// contents has each item of the new list. oldContents has, at the same index, what that item was before.
	contents, oldContents []content
	// previous is the old list.
	previous   []content
	losesItems bool
	// hasEqualItems holds for the old list or the new one.
	hasEqualItems bool
	// shift is by how many places the change can shift an item of another one. An edit of an item without a name may be the
	// removal of one and the addition of another, so it counts too.
	shift int
	// firstShift is the lowest index of those items.
	firstShift int
	// counts are of the contents that the change makes go and come, by their digests.
	counts map[direction]map[string]int
	// namedBy is as in a diff.List.
	namedBy string
	// hasRespelledName means that one has a secret or a commit id.
	hasRespelledName bool
}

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

func (l *describedList) placeAt(index int) string { return fmt.Sprintf("%s[%d]", l.place, index) }

func (l *describedList) slotAt(index int) string {
	return fmt.Sprintf("%s[%d]", strings.TrimSuffix(l.slot, "[]"), index)
}

// distinct has the contents of both the old and the new list, by their digests.
func (l *describedList) distinct() map[string]content {
	contents := map[string]content{}
	for _, one := range slices.Concat(l.previous, l.contents) {
		contents[one.digest] = one
	}
	return contents
}

// hasFirmNames reports whether any other run would know its items by the same names.
func (l *describedList) hasFirmNames() bool {
	hasVolatileName := func(one content) bool { return one.whyOpen["."+l.namedBy] != "" }
	return l.namedBy != "" && !l.hasRespelledName && !slices.ContainsFunc(l.contents, hasVolatileName)
}

// contentAt is empty beyond the ends of the list.
func (l *describedList) contentAt(index int) content {
	if index < 0 || index >= len(l.contents) {
		return content{}
	}
	return l.contents[index]
}

// keeps reports whether the item at an index of the new list stays as it is.
func (l *describedList) keeps(index int) bool {
	return l.contents[index].digest == l.oldContents[index].digest
}

func (l *describedList) gainOf(digest string) int {
	return l.counts[comes][digest] - l.counts[goes][digest]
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
func (i listItem) hasTwin() bool { return len(indexesOf(i.before, i.list.previous)) > 1 }

// shiftsOthers is false for an item that comes or goes behind all that stay.
func (i listItem) shiftsOthers() bool {
	return (i.isNew || i.isGone) && i.index < min(i.list.oldLength, i.list.newLength)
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
		if item.isGone {
			item.list.losesItems = true
		} else {
			item.list.oldContents[item.index] = item.before
		}
		if item.name == "" || item.isNew || item.isGone {
			item.list.shift++
			item.list.firstShift = min(item.list.firstShift, item.index)
		}
		if item.isCounted() && item.before.digest != "" {
			item.list.counts[goes][item.before.digest]++
		}
		if item.isCounted() && item.after.digest != "" {
			item.list.counts[comes][item.after.digest]++
		}
	}
	return items
}

func (c describedChange) lists() map[*diff.List]*describedList {
	lists := map[*diff.List]*describedList{}
	for _, value := range c.values {
		// A value knows more than an item's leaves: what a second preview has shown, and what the edits of a document hide.
		whyOpen := value.whyOpen
		if value.volatile != nil {
			whyOpen = result.IsVolatile
		}
		for depth, one := range value.property.Within {
			if lists[one.List] == nil {
				lists[one.List] = c.setting.describeListOf(one, value.property.Within[:depth])
			}
			if whyOpen != "" && !one.IsGone() {
				lists[one.List].contents[one.Index].leaveOpen(c.setting.fieldOf(one, value), whyOpen)
			}
		}
	}
	return lists
}

func (s Setting) describeListOf(item *diff.ListItem, outer []*diff.ListItem) *describedList {
	list := &describedList{
		outer:   outer,
		place:   s.name(item.List.Path()),
		slot:    s.byNames(item.List.Path()+"[]", outer),
		counts:  map[direction]map[string]int{goes: {}, comes: {}},
		namedBy: item.List.NamedBy,
	}
	for _, one := range item.List.NewItems() {
		list.contents = append(list.contents, s.contentOf(one, one.NewLeaves()))
		list.hasRespelledName = list.hasRespelledName || s.name(one.Name) != one.Name
	}
	for _, one := range item.List.OldItems() {
		list.previous = append(list.previous, s.oldContentOf(one, list))
	}
	list.oldLength = len(list.previous)
	list.newLength = len(list.contents)
	list.firstShift = max(list.oldLength, list.newLength)
	list.hasEqualItems = len(countByDigest(list.previous)) < list.oldLength || len(countByDigest(list.contents)) < list.newLength
	list.oldContents = slices.Clone(list.contents)
	return list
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
