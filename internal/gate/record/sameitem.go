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
	// In a list that loses items, the preview may be about one of those.
	return !item.list.losesItems && all(neighbourOffsets, isSame)
}

// knowsOldContent reports whether a record adds, edits or removes an item that is as this one now is, at whichever index.
// That proves nothing where the record lacks some old contents, hidden items look alike, or each deploy changes the item.
func (r Record) knowsOldContent(id string, item listItem) bool {
	return r.names(id, item.list, item.before.digest) && !r.hasSide(openListFact(id, item.list.slot)) && !item.before.hasEarlierCommit
}

// stayingItems counts those around a value, up to the first that goes.
func (v describedValue) stayingItems() int {
	gone := slices.IndexFunc(v.property.Within, (*diff.ListItem).IsGone)
	if gone < 0 {
		return len(v.property.Within)
	}
	return gone
}

// removesOnlyWithItem reports whether a record removes a value as a part of an item that goes, while this value's item stays.
func (r Record) removesOnlyWithItem(id string, value describedValue) bool {
	for staying := range value.stayingItems() {
		if value.isRemoved && r.hasSide(removalFact(id, value, staying)) {
			return !r.hasSide(removalFact(id, value, value.stayingItems()))
		}
	}
	return false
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
