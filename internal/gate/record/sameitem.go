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
	isEdit := !item.isNew && !r.hasSide(addedFact(id, place))
	return isEdit && r.hasSameNeighbours(id, place, item) && !r.knowsOldContent(id, item)
}

func (r Record) hasSameNeighbours(id, place string, item listItem) bool {
	isSame := func(offset int) bool {
		return r.hasSide(besideFact(id, place, offset, item.list.contentAt(item.index+offset)))
	}
	return !item.isGone && all(neighbourOffsets, isSame)
}

// knowsOldContent reports whether a record has an item as it now is, at whichever index.
func (r Record) knowsOldContent(id string, item listItem) bool {
	return r.hasSide(touchedFact(id, item.list.going(item.before).slot))
}

// hasAnotherItemAt reports whether a record has an item at another's index. It then has the one beside the other, or the
// list still has the record's.
func (r Record) hasAnotherItemAt(id string, item listItem) bool {
	isNeighbour := func(offset int) bool {
		return item.before.digest != "" && r.hasSide(besideFact(id, item.place(), offset, item.before))
	}
	hasContent := func(old content) bool {
		isAnother := old.digest != "" && old.digest != item.before.digest
		return isAnother && r.hasSide(placedFact(id, item.place(), listItem{before: old})) && !r.mayBring(id, item.list, old)
	}
	hasName := func(name string) bool {
		return name != item.name && r.hasSide(placedFact(id, item.place(), listItem{name: name}))
	}
	return slices.ContainsFunc(neighbourOffsets, isNeighbour) ||
		slices.ContainsFunc(item.list.oldContents, hasContent) || slices.ContainsFunc(item.list.names, hasName)
}

// keepsOldContent reports whether a record shows an item just as it now is. It had yet to be deployed then.
func (r Record) keepsOldContent(id string, item listItem) bool {
	return r.leadsTo(id, item.list.coming(item.before).slot, inList)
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
	wasNew := r.hasSide(addedFact(c.id, item.place()))
	// A name can differ between two runs, but not so that a new item gets that of an old one.
	hasOldName := wasNew && !item.isNew && item.name != ""
	if hasOldName || r.hasAnotherItemAt(c.id, item) || r.keepsOldContent(c.id, item) {
		return false
	}
	later := slices.DeleteFunc(slices.Clone(c.all), func(other Reviewed) bool { return other.Pull == r.Pull || other.Age >= r.BaseAge })
	resizes := func(other Reviewed) bool { return other.resizes(c.id, item.list) }
	if !slices.ContainsFunc(later, resizes) {
		length, hasLength := r.lengthIn(c.id, item.list, "new")
		return !hasLength || length == item.list.newLength
	}
	shifts := func(other Reviewed) bool { return other.hasSide(shiftedFact(c.id, item.list.slot)) }
	isAheadOfTheirItems := !wasNew && !item.isNew && !slices.ContainsFunc(later, shifts)
	return (isAheadOfTheirItems || r.hasSameNeighbours(c.id, item.place(), item)) && c.isLengthRight(item.list)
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
func remembered[Key comparable](test func(Key) bool) func(Key) bool {
	answers := map[Key]bool{}
	return func(key Key) bool {
		answer, isKnown := answers[key]
		if !isKnown {
			answer = test(key)
			answers[key] = answer
		}
		return answer
	}
}
