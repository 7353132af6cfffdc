package record

import (
	"slices"
	"strings"
)

// If two pull requests edit one item without a name, the first to be deployed takes away the old content by which the second
// knows it. It then counts as the same item if no merge has moved it.

// coverUnshifted looks the values up once more, now that all merges are known.
func (c laggedChange) coverUnshifted() {
	for _, r := range c.pending {
		if r.knowsItems() {
			keepsIndex := func(item listItem) bool { return c.keepsIndex(r, item) }
			c.add(c.withoutOtherItems(r.Record, r.lookUp(c.describedChange), keepsIndex), r.Detail)
		}
	}
}

// isSameItem is for an item at its own index.
func (c laggedChange) isSameItem(r Reviewed, item listItem) bool {
	return (!item.fitsAnyNewOne() && r.hasItemAt(c.id, item.place(), item)) || c.keepsIndex(r, item)
}

// keepsIndex reports whether the merges since a preview have left an item at the index that it had in that.
func (c laggedChange) keepsIndex(r Reviewed, item listItem) bool {
	isOneValue := item.name == "" && len(item.after.leaves) == 1
	if isOneValue && c.isForBalance(item) {
		return false
	}
	if c.wouldKnowName(r, item) || r.knowsOldContent(c.id, item) || r.hasAnotherItemAt(c.id, item) {
		return false
	}
	later := changesSince(r, c.all, c.id, item.list)
	if len(later) == 0 {
		return c.isAsPreviewed(r, item)
	}
	isNewToEither := item.isNew || r.addsAt(c.id, item)
	if isNewToEither && !c.mayHaveTwoEdits(r, item, later) {
		return false
	}
	resizes := func(other Reviewed) bool { return other.resizes(c.id, item.list) }
	if !slices.ContainsFunc(later, resizes) {
		return r.leadsToLength(c.id, item.list)
	}
	shifts := func(other Reviewed) bool {
		return other.hasSide(shiftedFact(c.id, item.list.slot)) || other.creates(c.id)
	}
	isAheadOfTheirItems := !isNewToEither && !slices.ContainsFunc(later, shifts)
	return (isAheadOfTheirItems || r.hasSameNeighbours(c.id, item.place(), item)) && c.isLengthRight(item.list)
}

func (c laggedChange) wouldKnowName(r Reviewed, item listItem) bool {
	isExempt := c.hasExemptValue(item.place() + "." + item.list.namedBy)
	return item.list.hasFirmNames() && !isExempt && r.hasSide(namedFact(c.id, item.list))
}

func (c laggedChange) hasExemptValue(place string) bool {
	return slices.ContainsFunc(c.values, func(value comparedValue) bool { return value.isExempt && strings.HasPrefix(value.place, place) })
}

// hasAnotherItemAt reports whether a record has, at an item's index, one that stands elsewhere or beside this one.
func (r Record) hasAnotherItemAt(id string, item listItem) bool {
	list := item.list
	for index, old := range list.origins {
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

// isAsPreviewed is for a list that no merge has changed since a preview.
func (c laggedChange) isAsPreviewed(r Reviewed, item listItem) bool {
	if !r.leadsToLength(c.id, item.list) || c.balanceOf(item.list).keepsWhatIsToGo {
		return false
	}
	if r.becomes(c.id, item, item.after) {
		return true
	}
	// The record may lack the content, or have another one although all values pass.
	isHidden := !item.isCounted() || item.after.isRedacted || r.hasSide(openListFact(c.id, item.list.slot))
	mayReadOtherwise := isHidden || item.name != "" || c.hasExemptValue(item.place())
	return mayReadOtherwise && (item.isNew || !r.addsAt(c.id, item))
}

// mayHaveTwoEdits is for an item that is new to a record or to the state. One pull request must have put it there, and each
// field must be as the record or a later one has it. Otherwise it may have the fields of two new items.
func (c laggedChange) mayHaveTwoEdits(r Reviewed, item listItem, later []Reviewed) bool {
	length, _ := r.lengthIn(c.id, item.list, "new")
	editing := only(slices.Concat([]Reviewed{r}, later), func(other Reviewed) bool {
		otherLength, _ := other.lengthIn(c.id, item.list, "new")
		return otherLength == length
	})
	for field, text := range item.after.leaves {
		slot := item.slot() + field
		hasField := func(one Reviewed) bool { return one.leadsTo(c.id, slot, text) || one.hasSide(openSlotFact(c.id, slot)) }
		if !slices.ContainsFunc(editing, hasField) {
			return false
		}
	}
	if item.isNew {
		return slices.ContainsFunc(c.pendingAt(r), func(other Reviewed) bool { return c.isPending(other) && other.addsAt(c.id, item) })
	}
	return slices.ContainsFunc(c.all, func(other Reviewed) bool { return other.becomes(c.id, item, item.before) })
}

func (r Record) addsAt(id string, item listItem) bool { return r.hasSide(addedFact(id, item.place())) }

// becomes reports whether a record gives the item at another's index some content.
func (r Record) becomes(id string, item listItem, one content) bool {
	isThere := func(digest string) bool { return r.bringsAt(id, item.list, item.index, digest) }
	return slices.ContainsFunc(r.broughtAs(id, item.list, one), isThere)
}
