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

const (
	// maxShift is how far from its previewed index an item is looked for.
	maxShift = 32
	// inList is the side of an item that its list has.
	inList = "true"
)

// listItem is one that a change adds, edits or removes.
type listItem struct {
	index int
	// outer are the items that its list lies in. The next four are of that list.
	outer                []*diff.ListItem
	listPlace, listSlot  string
	oldLength, newLength int
	// name is "" for an item that has none. Only that has before and after, the digests of its content where it exists.
	name, before, after string
	isNew, isGone       bool
	// isOpen means that a record cannot hold all of its new content.
	isOpen bool
	// hidesOldValue means that before must stay out of a record: it may have a secret that this run no longer knows.
	hidesOldValue bool
}

func (i listItem) placeAt(index int) string { return fmt.Sprintf("%s[%d]", i.listPlace, index) }

func (i listItem) slotAt(index int) string {
	return fmt.Sprintf("%s[%d]", strings.TrimSuffix(i.listSlot, "[]"), index)
}

// shiftsOthers is false for an item that comes or goes behind all that stay.
func (i listItem) shiftsOthers() bool {
	return (i.isNew || i.isGone) && i.index < min(i.oldLength, i.newLength)
}

// shifted spells one of the item's values as if the item had another index.
func (i listItem) shifted(value describedValue, index int) describedValue {
	for _, text := range []*string{&value.place, &value.key, &value.namedKey} {
		*text = strings.Replace(*text, i.placeAt(i.index), i.placeAt(index), 1)
	}
	if i.isMovedBy(value) {
		value.slot = i.slotAt(index)
	}
	return value
}

// isMovedBy reports whether a value says that a named item changes its place among the others.
func (i listItem) isMovedBy(value describedValue) bool {
	return i.name != "" && value.slot == i.slotAt(i.index)
}

// placedFact says which item a change has had at an index. A new one without a name is known only by its values.
func placedFact(id string, item listItem, index int) fact {
	return newFact("placed", id, item.placeAt(index), item.name, item.before)
}

// resizedFact says that an item comes or goes, and shiftedFact that others follow it in its list.
func resizedFact(id, listSlot string) fact { return newFact("resized", id, listSlot) }

func shiftedFact(id, listSlot string) fact { return newFact("shifted", id, listSlot) }

// openListFact says that the list has an item whose digest will differ.
func openListFact(id, listSlot string) fact { return newFact("open list", id, listSlot) }

// items are those that the change's values lie in.
func (c describedChange) items() map[*diff.ListItem]listItem {
	items := map[*diff.ListItem]listItem{}
	for _, value := range c.values {
		for depth, one := range value.property.Within {
			item, isKnown := items[one]
			if !isKnown {
				item = c.setting.describeItem(one, value.property.Within[:depth])
			}
			item.isOpen = item.isOpen || value.whyOpen != "" || value.volatile != nil
			items[one] = item
		}
	}
	return items
}

func (s Setting) describeItem(one *diff.ListItem, outer []*diff.ListItem) listItem {
	item := listItem{
		index:     one.Index(),
		outer:     outer,
		oldLength: one.OldLength,
		newLength: one.NewLength,
		listPlace: s.name(one.List()),
		listSlot:  s.byNames(one.List()+"[]", outer),
		name:      s.name(one.Name),
		isNew:     one.IsNew(),
		isGone:    one.IsGone(),
	}
	if one.Name == "" {
		item.before = s.digestOfItem(one, one.OldLeaves())
		item.after = s.digestOfItem(one, one.NewLeaves())
		item.hidesOldValue = !item.isNew && slices.ContainsFunc(one.Edits(), func(edit diff.Property) bool {
			value := s.describe(edit)
			return value.whyOpen == result.IsSecret || value.holdsSecret()
		})
	}
	return item
}

// digestOfItem has unchanged leaves too, each redacted as for a comment. It is "" for no leaves.
func (s Setting) digestOfItem(item *diff.ListItem, leaves []diff.Property) string {
	if len(leaves) == 0 {
		return ""
	}
	var texts []string
	for _, leaf := range leaves {
		texts = append(texts, s.name(strings.TrimPrefix(leaf.Path, item.Path()))+" "+s.describe(leaf).shown.after)
	}
	return digestOfSet(texts)
}

// asValues has an item without a name as up to two values: its old content goes, and its new content comes.
func (i listItem) asValues() (values []describedValue) {
	add := func(content string, change sides) {
		property := diff.Property{Within: i.outer}
		values = append(values, describedValue{property: property, place: i.listPlace, slot: i.listSlot + content, shown: change, raw: change})
	}
	if i.isOpen || i.hidesOldValue || i.before == i.after {
		return nil
	}
	if i.before != "" {
		add(i.before, sides{before: inList, after: absent})
	}
	if i.after != "" {
		add(i.after, sides{before: absent, after: inList})
	}
	return values
}

func (c describedChange) factsOfItems() (facts []fact) {
	hasLengths := map[string]bool{}
	for _, item := range c.items() {
		if item.isOpen || item.hidesOldValue {
			facts = append(facts, openListFact(c.id, item.listSlot))
		}
		for _, value := range item.asValues() {
			facts = append(facts, c.factsOfValue(value)...)
		}
		if item.name == "" && !hasLengths[item.listSlot] {
			hasLengths[item.listSlot] = true
			facts = append(facts, lengthFacts(c.id, item)...)
		}
		if isCreation(c.kind) {
			continue
		}
		if !item.hidesOldValue {
			facts = append(facts, placedFact(c.id, item, item.index))
		}
		if item.isNew || item.isGone {
			facts = append(facts, resizedFact(c.id, item.listSlot))
		}
		if item.shiftsOthers() {
			facts = append(facts, shiftedFact(c.id, item.listSlot))
		}
	}
	return facts
}

// indexesOf lists those near its own at which a record has an item.
func (r Record) indexesOf(id string, item listItem) (indexes []int) {
	for index := max(item.index-maxShift, 0); index <= item.index+maxShift; index++ {
		if r.hasSide(placedFact(id, item, index)) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// resizes reports whether a record adds or removes items of a list.
func (r Record) resizes(id string, item listItem) bool {
	return r.hasSide(resizedFact(id, item.listSlot)) || (r.creates(id) && r.hasSeenOtherLength(id, item))
}

// hasSeenOtherLength compares the state's list with the one that a record has started from, or has created.
func (r Record) hasSeenOtherLength(id string, item listItem) bool {
	side := "old"
	if r.creates(id) {
		side = "new"
	}
	length, hasList := r.lengthIn(id, item, side)
	return hasList && length != item.oldLength
}
