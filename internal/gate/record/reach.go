package record

import "slices"

// The order of a list can matter. Only another pull request excuses another index than the previewed one.

// maxShift is how far from its previewed index an item is looked for.
const maxShift = 32

func (r Record) shiftIn(id string, list *describedList) (shift int) {
	for shift < maxShift && r.hasSide(shiftFact(id, list.slot, shift)) {
		shift++
	}
	return shift
}

// reachOf is how far the other pull requests may have shifted an item from the index that a record has for it.
func (c laggedChange) reachOf(r Reviewed, list *describedList) (reach int) {
	for _, other := range c.all {
		if other.Pull != r.Pull {
			reach += other.shiftIn(c.id, list)
		}
	}
	// Among equal items, a preview shows only those that differ, and not always where they come or go.
	if reach > 0 && list.hasEqualItems {
		return maxShift
	}
	return min(reach, maxShift)
}

// changesSince lists the merges that came after the base of a preview, and may have changed a list.
func changesSince(r Reviewed, merges []Reviewed, id string, list *describedList) (later []Reviewed) {
	for _, other := range merges {
		isLater := other.Pull != r.Pull && other.Age < r.BaseAge
		if isLater && (other.mayBeRevert() || other.hasSide(listFact(id, list.slot))) {
			later = append(later, other)
		}
	}
	return later
}

// comesInPlace reports whether the new list has an item where a pending record brings it, as some content. A revert has no place.
func (c laggedChange) comesInPlace(list *describedList, one, recorded content) bool {
	brings := func(r Reviewed) bool { return r.brings(c.id, list, recorded.digest) }
	isThere := func(r Reviewed) bool { return c.bringsNear(r, c.all, list, recorded, indexesOf(one, list.contents)) }
	return !slices.ContainsFunc(c.pending, brings) || slices.ContainsFunc(c.pending, isThere)
}

// hasComeInPlace reports the same of the old list and the deployed records.
func (c laggedChange) hasComeInPlace(list *describedList, one, recorded content) bool {
	deployed := slices.DeleteFunc(slices.Clone(c.all), c.isPending)
	return slices.ContainsFunc(deployed, func(r Reviewed) bool {
		return c.bringsNear(r, deployed, list, recorded, indexesOf(one, list.previous))
	})
}

// bringsNear takes the indexes in a list that some merges have made. Without one since its preview, it is the list of the record.
func (c laggedChange) bringsNear(r Reviewed, merges []Reviewed, list *describedList, recorded content, indexes []int) bool {
	if !r.brings(c.id, list, recorded.digest) {
		return false
	}
	reach := 0
	if len(changesSince(r, merges, c.id, list)) > 0 {
		reach = c.reachOf(r, list)
	}
	for _, index := range indexes {
		for near := index - reach; near <= index+reach; near++ {
			if r.hasSide(becomesFact(c.id, list.slotAt(near), recorded.digest)) {
				return true
			}
		}
	}
	return false
}

func indexesOf(wanted content, contents []content) (indexes []int) {
	for index, one := range contents {
		if one.digest == wanted.digest {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
