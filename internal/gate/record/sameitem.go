package record

import (
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// A record has a value by its path. That counts only if the indexes in the path stood for the same items in its preview, or
// an edit of one rule would pass in its neighbour.

// knowsItems is false for a record that has nothing but the indexes. An earlier round's needs no more: its lists are the same.
func (r Record) knowsItems() bool { return r.Detail == bothSides && !r.isOfThisRun }

// fitsAnyNewOne is for a new item without a name, which is known only by its values.
func (i listItem) fitsAnyNewOne() bool { return i.isNew && i.name == "" }

// hasItemAt knows an item by its name, its old content or its neighbours.
func (r Record) hasItemAt(id, place string, item listItem) bool {
	if r.hasSide(placedFact(id, place, item)) {
		return true
	}
	if item.isNew {
		return false
	}
	item.name = "" // The preview may not have known the names.
	if r.hasSide(placedFact(id, place, item)) {
		return true
	}
	return !r.hasSide(addedFact(id, place)) && r.hasSameNeighbours(id, place, item) && !r.knowsOldContent(id, item)
}

func (r Record) hasSameNeighbours(id, place string, item listItem) bool {
	isSame := func(offset int) bool {
		return r.hasSide(besideFact(id, place, offset, item.list.contentAt(item.index+offset)))
	}
	// If the state has had more items between the two, the preview may be about one that goes.
	mayBeAnother := item.list.newLength < item.list.oldLength && r.hasSeenOtherLength(id, item.list)
	return !item.isGone && !mayBeAnother && all(neighbourOffsets, isSame)
}

// knowsOldContent reports whether a record adds, edits or removes an item that is as this one now is, at whichever index.
// That proves nothing where the record lacks some old contents, or hidden items look alike.
func (r Record) knowsOldContent(id string, item listItem) bool {
	return r.names(id, item.list, item.before.digest) && !r.hasSide(openListFact(id, item.list.slot))
}

// hasAnotherItemAt reports whether a record has, at an item's index, one that stands elsewhere or beside this one.
func (r Record) hasAnotherItemAt(id string, item listItem) bool {
	list := item.list
	for index, old := range list.oldContents {
		isAnother := old.digest != "" && old.digest != item.before.digest
		if !isAnother || !r.hasSide(placedFact(id, item.place(), listItem{before: old})) {
			continue
		}
		// If an unknown value has turned out to be the old one, the preview has paired the items wrongly.
		if !list.keeps(index) || len(r.openContents(id, list, old)) == 0 {
			return true
		}
	}
	isNeighbour := func(offset int) bool {
		return item.before.digest != "" && r.hasSide(besideFact(id, item.place(), offset, item.before))
	}
	return slices.ContainsFunc(neighbourOffsets, isNeighbour)
}

// restsOn reports whether a value was found through the place of an item that it lies in.
func (v valueLookup) restsOn(place string, item listItem) bool {
	if v.whyOpen != "" {
		return strings.HasPrefix(v.openPlace, place)
	}
	isFoundByName := item.name != "" && item.name == v.itemName
	return v.isRecorded && !isFoundByName
}

// withoutOtherItems drops what a record has found in items that it cannot tell to be the change's. isSame may vouch for more.
func (c *comparedChange) withoutOtherItems(r Record, found lookup, isSame func(listItem) bool) lookup {
	if !r.knowsItems() || (found.hasChange && isCreation(c.kind)) { // A creation has all that its items are known by.
		return found
	}
	isPartial := map[*diff.ListItem]bool{}
	for i, value := range found.values {
		for _, one := range c.values[i].property.Within {
			isPartial[one] = isPartial[one] || (!value.isFound() && !c.values[i].isExempt)
		}
	}
	isOther := remembered(func(one *diff.ListItem) bool {
		item := c.listItems()[one]
		mayBeMixed := item.fitsAnyNewOne() && isPartial[one] // It may have the fields of two new items.
		return (mayBeMixed || !r.hasItemAt(c.id, item.place(), item)) && !isSame(item)
	})
	for i, value := range found.values {
		restsOnOther := func(one *diff.ListItem) bool {
			item := c.listItems()[one]
			return value.restsOn(item.place(), item) && isOther(one)
		}
		if value.isFound() && slices.ContainsFunc(c.values[i].property.Within, restsOnOther) {
			found.values[i] = valueLookup{}
			found.hasChange = false
		}
	}
	return found
}

// keepsIndex reports whether the merges since a preview have left an item at the index that it had in that.
func (c laggedChange) keepsIndex(r Reviewed, item listItem) bool {
	if r.hasSide(namedFact(c.id, item.list)) { // It would have the item by its name.
		return false
	}
	later := changesSince(r, c.all, c.id, item.list)
	wasNew := r.hasSide(addedFact(c.id, item.place()))
	switch {
	case r.hasAnotherItemAt(c.id, item), r.knowsOldContent(c.id, item), c.balanceOf(item.list).keepsWhatIsToGo:
		return false
	case len(later) == 0: // The list is then the previewed one.
		mayDiffer := !c.isFullyCompared(item) && (item.isNew || !wasNew)
		return (mayDiffer || r.becomes(c.id, item, item.after)) && c.hasItsLength(r, item.list)
	case (wasNew || item.isNew) && !c.mayHaveTwoEdits(r, item, later):
		return false
	}
	resizes := func(other Reviewed) bool { return other.resizes(c.id, item.list) }
	if !slices.ContainsFunc(later, resizes) {
		return c.hasItsLength(r, item.list)
	}
	shifts := func(other Reviewed) bool { return other.hasSide(shiftedFact(c.id, item.list.slot)) }
	isAheadOfTheirItems := !wasNew && !item.isNew && !slices.ContainsFunc(later, shifts)
	return (isAheadOfTheirItems || r.hasSameNeighbours(c.id, item.place(), item)) && c.isLengthRight(item.list)
}

// isFullyCompared is false for an item whose content may be another one than was previewed, although all its values pass.
func (c laggedChange) isFullyCompared(item listItem) bool {
	isExempt := func(value comparedValue) bool { return value.isExempt && strings.HasPrefix(value.place, item.place()) }
	return item.name == "" && item.isCounted() && !slices.ContainsFunc(c.values, isExempt)
}

func (c laggedChange) hasItsLength(r Reviewed, list *describedList) bool {
	length, hasLength := r.lengthIn(c.id, list, "new")
	return !hasLength || length == list.newLength
}

// mayHaveTwoEdits is for an item that is new to a record or to the state. One pull request must have put it there before the
// preview, and each field must be as the record or a later one has it. Otherwise it may have the fields of two new items.
func (c laggedChange) mayHaveTwoEdits(r Reviewed, item listItem, later []Reviewed) bool {
	for field, text := range item.after.leaves {
		slot := item.slot() + field
		hasField := func(one Reviewed) bool { return one.leadsTo(c.id, slot, text) || one.hasSide(openSlotFact(c.id, slot)) }
		if !hasField(r) && !slices.ContainsFunc(later, hasField) {
			return false
		}
	}
	if item.isNew {
		addsIt := func(other Reviewed) bool { return c.isPending(other) && other.hasSide(addedFact(c.id, item.place())) }
		return slices.ContainsFunc(c.pendingAt(r), addsIt)
	}
	return slices.ContainsFunc(c.all, func(other Reviewed) bool { return other.becomes(c.id, item, item.before) })
}

// becomes reports whether a record gives the item at another's index some content.
func (r Record) becomes(id string, item listItem, one content) bool {
	return slices.ContainsFunc(r.broughtAs(id, item.list, one), func(digest string) bool { return r.hasSide(becomesFact(id, item.slot(), digest)) })
}

// isSameItem is for an item at its own index.
func (c laggedChange) isSameItem(r Reviewed, item listItem) bool {
	return (!item.fitsAnyNewOne() && r.hasItemAt(c.id, item.place(), item)) || c.keepsIndex(r, item)
}

// coverUnshifted looks the values up once more, now that all merges are known.
func (c laggedChange) coverUnshifted() {
	for _, r := range c.pending {
		if r.knowsItems() {
			keepsIndex := func(item listItem) bool { return c.keepsIndex(r, item) }
			c.add(c.withoutOtherItems(r.Record, r.lookUp(c.describedChange), keepsIndex), r.Detail)
		}
	}
}

// remembered asks a test once for each key.
func remembered[Key comparable, Answer any](test func(Key) Answer) func(Key) Answer {
	answers := map[Key]Answer{}
	return func(key Key) Answer {
		answer, isKnown := answers[key]
		if !isKnown {
			answer = test(key)
			answers[key] = answer
		}
		return answer
	}
}
