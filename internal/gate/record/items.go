package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// A path has the index of a list's item, which another pull request shifts if it adds or removes an earlier one. So a record
// also says which item has stood at that index, and it has each item without a name as a value of its own.

// inList is the side of an item that its list has.
const inList = "true"

// describedList is one in which a change adds, edits or removes items.
type describedList struct {
	// outer are the items that it lies in.
	outer                []*diff.ListItem
	place, slot          string
	oldLength, newLength int
	// contents has each item of the new list. oldContents has, at the same index, what that item was before.
	contents, oldContents []content
	// names is nil unless its items have some.
	names []string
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

// going and coming have an item's content as a value of its own.
func (l *describedList) going(one content) describedValue {
	return l.asValue(one, sides{before: inList, after: absent})
}

func (l *describedList) coming(one content) describedValue {
	return l.asValue(one, sides{before: absent, after: inList})
}

func (l *describedList) asValue(one content, change sides) describedValue {
	property := diff.Property{Within: l.outer}
	return describedValue{property: property, place: l.place, slot: l.slot + one.digest, shown: change, raw: change, list: l, content: one}
}

func (i listItem) place() string { return i.list.placeAt(i.index) }

// asValues is nil for an item whose content a record cannot follow.
func (i listItem) asValues() (values []describedValue) {
	if i.hidesOldValue || i.before.digest == i.after.digest {
		return nil
	}
	if i.before.digest != "" {
		values = append(values, i.list.going(i.before))
	}
	if i.after.digest != "" {
		values = append(values, i.list.coming(i.after))
	}
	return values
}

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
		if !item.isGone {
			item.list.oldContents[item.index] = item.before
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
		outer:     outer,
		place:     s.name(item.List.Path()),
		slot:      s.byNames(item.List.Path()+"[]", outer),
		oldLength: item.List.OldLength,
		newLength: item.List.NewLength(),
	}
	for _, one := range item.List.NewItems() {
		list.contents = append(list.contents, s.contentOf(one, one.NewLeaves()))
		if one.Name != "" {
			list.names = append(list.names, s.name(one.Name))
		}
	}
	list.oldContents = slices.Clone(list.contents)
	return list
}

func (s Setting) describeItem(one *diff.ListItem, list *describedList) listItem {
	item := listItem{list: list, index: one.Index, name: s.name(one.Name), isNew: one.IsNew(), isGone: one.IsGone()}
	item.before = s.contentOf(one, one.OldLeaves())
	if !item.isGone {
		item.after = list.contentAt(item.index)
	}
	item.hidesOldValue = !item.isNew && slices.ContainsFunc(one.Edits(), func(edit diff.Property) bool {
		value := s.describe(edit)
		return value.whyOpen == result.IsSecret || value.holdsSecret()
	})
	return item
}
