package record

import "slices"

// The order of a list can matter. Only another pull request excuses another index than the previewed one.

// maxShift is how far from its previewed index an item is looked for.
const maxShift = 32

func (r Record) reachIn(id, listSlot string) int {
	return min(r.numberIn(func(places int) fact { return reachFact(id, listSlot, places) }), maxShift)
}

// reachOf is how far the other pull requests may have shifted an item from the index that a record has for it.
// That is only a bound, within which a commit that nobody has previewed could move it too.
func (c laggedChange) reachOf(r Reviewed, list *describedList) (reach int) {
	if !c.isAllRecorded() {
		return 0
	}
	for _, other := range c.all {
		if other.Pull != r.Pull {
			reach += other.reachIn(c.id, list.slot)
		}
	}
	// Among equal items, a preview shows only those that differ, and not always where they come or go.
	if reach > 0 && list.hasEqualItems {
		return maxShift
	}
	return min(reach, maxShift)
}

// changesSince lists the merges that came after the base of a preview, and may have changed a list.
func changesSince(r Reviewed, merges []Reviewed, id string, list *describedList) []Reviewed {
	return only(merges, func(other Reviewed) bool {
		isLater := other.Pull != r.Pull && other.Age < r.BaseAge
		return isLater && (other.mayBeRevert() || other.hasSide(listFact(id, list.slot)))
	})
}

// comesInPlace reports whether the new list has an item where a pending record brings it, as some content.
func (c laggedChange) comesInPlace(list *describedList, one, recorded content) bool {
	indexes := indexesOf(one, list.newItems)
	bringing := only(c.pending, func(r Reviewed) bool { return r.brings(c.id, list, recorded.digest) })
	if len(bringing) == 0 {
		return c.isWhereItWas(list, one, indexes)
	}
	return slices.ContainsFunc(bringing, func(r Reviewed) bool {
		// A record that repeats this one has the newer place.
		return !slices.ContainsFunc(bringing, r.wasPendingAt) && c.bringsNear(r, c.all, list, recorded, indexes)
	})
}

// hasComeInPlace reports the same of the old list and the deployed records, of which some may have shifted it.
func (c laggedChange) hasComeInPlace(list *describedList, one, recorded content, shifting []Reviewed) bool {
	indexes := indexesOf(one, list.oldItems)
	return slices.ContainsFunc(c.deployed(), func(r Reviewed) bool { return c.bringsNear(r, shifting, list, recorded, indexes) })
}

// goesInPlace reports whether, of several equal items, the one goes that a record has shown.
func (c laggedChange) goesInPlace(item listItem) bool {
	if !item.isGone || !item.hasTwin() {
		return true
	}
	return c.isWhereItWas(item.list, item.before, []int{item.index})
}

// bringsNear takes the indexes in a list that some merges have made. They are exact unless a later one may have shifted them.
func (c laggedChange) bringsNear(r Reviewed, merges []Reviewed, list *describedList, recorded content, indexes []int) bool {
	if !r.brings(c.id, list, recorded.digest) {
		return false
	}
	isThere := func(index int) bool { return r.bringsAt(c.id, list, index, recorded.digest) }
	if slices.ContainsFunc(indexes, isThere) {
		return true
	}
	return isAnyNear(indexes, c.reachOf(r, list), func(index int) bool { return isThere(index) && c.mayShift(merges, r, list, index) })
}

// mayShift reports whether some merges may have shifted the item that a record has at an index.
func (c laggedChange) mayShift(merges []Reviewed, r Reviewed, list *describedList, index int) bool {
	// Two previews count from different lists, so a change just behind the item may have been ahead of it.
	last := index + r.reachIn(c.id, list.slot)
	return slices.ContainsFunc(changesSince(r, merges, c.id, list), func(other Reviewed) bool {
		if other.mayBeRevert() || other.resizes(c.id, list) {
			return true
		}
		for first := range last + 1 {
			if other.hasSide(firstChangeFact(c.id, list.slot, first)) {
				return true
			}
		}
		return false
	})
}

// isWhereItWas reports whether a record has a content on either side near some indexes. A revert puts it back there.
// One that no record names is held by the order of the list.
func (c laggedChange) isWhereItWas(list *describedList, one content, indexes []int) bool {
	naming := only(c.all, func(r Reviewed) bool { return r.names(c.id, list, one.digest) })
	return len(naming) == 0 || slices.ContainsFunc(naming, func(r Reviewed) bool {
		reach := c.reachOf(r, list) + r.reachIn(c.id, list.slot) - 1 // Its other changes shift it too.
		return isAnyNear(indexes, reach, func(index int) bool {
			return r.hasSide(wasFact(c.id, list.slotAt(index), one.digest)) || r.bringsAt(c.id, list, index, one.digest)
		})
	})
}

func isAnyNear(indexes []int, reach int, holds func(index int) bool) bool {
	for _, index := range indexes {
		for near := index - reach; near <= index+reach; near++ {
			if holds(near) {
				return true
			}
		}
	}
	return false
}
