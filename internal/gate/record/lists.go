package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// describedList is one in which a change adds, edits or removes items.
type describedList struct {
	// outer are the items that it lies in.
	outer       []*diff.ListItem
	place, slot string
	// namedBy is as in a diff.List. hasRespelledName means that a name has a secret or a commit id.
	namedBy          string
	hasRespelledName bool

	oldItems, newItems []content
	// origins has, at the index of each new item, what that was before.
	origins []content
	// hasEqualItems holds for the old list or the new one.
	hasEqualItems bool

	// counts are of the contents that the change makes go and come, by their digests.
	counts     map[direction]map[string]int
	losesItems bool
	// reach is by how many places the change can shift an item of another one, and firstChange from which index on. An edit
	// of an item without a name may be the removal of one and the addition of another, so it counts too.
	reach, firstChange int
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
				lists[one.List].newItems[one.Index].leaveOpen(c.setting.fieldOf(one, value), whyOpen)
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
		list.newItems = append(list.newItems, s.contentOf(one, one.NewLeaves()))
		list.hasRespelledName = list.hasRespelledName || s.name(one.Name) != one.Name
	}
	for _, one := range item.List.OldItems() {
		list.oldItems = append(list.oldItems, s.oldContentOf(one, list))
	}
	list.firstChange = max(len(list.oldItems), len(list.newItems))
	list.hasEqualItems = len(countByDigest(list.oldItems)) < len(list.oldItems) || len(countByDigest(list.newItems)) < len(list.newItems)
	list.origins = slices.Clone(list.newItems)
	return list
}

// note takes each of its changed items.
func (l *describedList) note(item listItem) {
	if item.isGone {
		l.losesItems = true
	} else {
		l.origins[item.index] = item.before
	}
	if item.name == "" || item.isNew || item.isGone {
		l.reach++
		l.firstChange = min(l.firstChange, item.index)
	}
	if item.isCounted() && item.before.digest != "" {
		l.counts[goes][item.before.digest]++
	}
	if item.isCounted() && item.after.digest != "" {
		l.counts[comes][item.after.digest]++
	}
}

func (l *describedList) placeAt(index int) string { return fmt.Sprintf("%s[%d]", l.place, index) }

func (l *describedList) slotAt(index int) string {
	return fmt.Sprintf("%s[%d]", strings.TrimSuffix(l.slot, "[]"), index)
}

// distinct has the contents of both the old and the new list, by their digests.
func (l *describedList) distinct() map[string]content {
	contents := map[string]content{}
	for _, one := range slices.Concat(l.oldItems, l.newItems) {
		contents[one.digest] = one
	}
	return contents
}

// hasFirmNames reports whether any other run would know its items by the same names.
func (l *describedList) hasFirmNames() bool {
	hasVolatileName := func(one content) bool { return one.whyOpen["."+l.namedBy] != "" }
	return l.namedBy != "" && !l.hasRespelledName && !slices.ContainsFunc(l.newItems, hasVolatileName)
}

// contentAt is empty beyond the ends of the list.
func (l *describedList) contentAt(index int) content {
	if index < 0 || index >= len(l.newItems) {
		return content{}
	}
	return l.newItems[index]
}

// keeps reports whether the item at an index of the new list stays as it is.
func (l *describedList) keeps(index int) bool {
	return l.newItems[index].digest == l.origins[index].digest
}

func (l *describedList) gainOf(digest string) int {
	return l.counts[comes][digest] - l.counts[goes][digest]
}

func countByDigest(contents []content) map[string]int {
	counts := map[string]int{}
	for _, one := range contents {
		counts[one.digest]++
	}
	return counts
}

func indexesOf(wanted content, contents []content) (indexes []int) {
	for index, one := range contents {
		if one.digest == wanted.digest {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
