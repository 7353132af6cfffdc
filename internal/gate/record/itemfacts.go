package record

import (
	"slices"
	"strconv"
)

// These are the facts about lists, which only a record with both sides has. Change one, and stored records no longer agree.

// placedFact says which item a change has had at a place, by its name or its old content.
// The place of one that goes is in the old list.
func placedFact(id, place string, item listItem) fact {
	verb := "placed"
	if item.isGone {
		verb = "removed"
	}
	if item.name != "" {
		return newFact(verb, id, place, item.name, "")
	}
	return newFact(verb, id, place, "", item.before.digest)
}

// addedFact says that it was a new one.
func addedFact(id, place string) fact { return placedFact(id, place, listItem{}) }

// wasFact says what one without a name has been, and becomesFact what it is to be.
func wasFact(id, slot, digest string) fact { return newFact("was", id, slot, digest) }

func becomesFact(id, slot, digest string) fact { return newFact("becomes", id, slot, digest) }

// besideFact has a neighbour, at the offset -1 or 1. The two tell an item whose own content has changed since, or is hidden.
func besideFact(id, place string, offset int, neighbour content) fact {
	return newFact("beside", id, place, strconv.Itoa(offset), neighbour.digest)
}

var neighbourOffsets = []int{-1, 1}

// direction is what happens to the content of an item. An edit makes one go and another come.
type direction string

const (
	goes  direction = "goes"
	comes direction = "comes"
)

// countFact says that this happens to more items with a content than some number.
func countFact(way direction, id, listSlot, digest string, number int) fact {
	return newFact(string(way), id, listSlot, digest, strconv.Itoa(number))
}

// twinFact says that both the old and the new list have a content that goes or comes.
func twinFact(id, listSlot, digest string) fact { return newFact("twin", id, listSlot, digest) }

// removalFact says how many of the items around a removed value stay. The item that follows one that goes has the same paths.
func removalFact(id string, value describedValue, staying int) fact {
	return newFact("removal", id, value.place, value.shown.before, strconv.Itoa(staying))
}

// resizedFact says that an item comes or goes, and shiftedFact that others follow it in its list.
func resizedFact(id, listSlot string) fact { return newFact("resized", id, listSlot) }

func shiftedFact(id, listSlot string) fact { return newFact("shifted", id, listSlot) }

// reachFact says that a change can shift an item of the list by more than some number of places.
func reachFact(id, listSlot string, places int) fact {
	return newFact("reach", id, listSlot, strconv.Itoa(places))
}

// firstChangeFact says that it shifts none ahead of an index.
func firstChangeFact(id, listSlot string, index int) fact {
	return newFact("first change", id, listSlot, strconv.Itoa(index))
}

// openListFact says that the list has a changed item whose digests are missing, or depend on a secret being known.
func openListFact(id, listSlot string) fact { return newFact("open list", id, listSlot) }

// openSetFact says that some of a list's items have open fields. Each of those has an openFieldFact.
func openSetFact(id, listSlot string, set int) fact {
	return newFact("open set", id, listSlot, strconv.Itoa(set))
}

func openFieldFact(id, listSlot string, set int, field, why string) fact {
	return newFact("open field", id, listSlot, strconv.Itoa(set), field, why)
}

// listFact says that a record has the lengths of a list.
func listFact(id, listSlot string) fact { return newFact("list", id, listSlot) }

// namedFact says by which field a record knows the items of a list. That may be another one if the best was unknown.
func namedFact(id string, list *describedList) fact {
	return newFact("named", id, list.slot, list.namedBy)
}

func lengthFact(id, listSlot, side string, length int) fact {
	return newFact("length", id, listSlot, side, strconv.Itoa(length))
}

func (c describedChange) factsOfItems() (facts []fact) {
	isListed := map[*describedList]bool{}
	for _, item := range c.items() {
		if !isListed[item.list] {
			isListed[item.list] = true
			facts = append(facts, factsOfList(c.id, item.list)...)
		}
		if item.name == "" {
			facts = append(facts, c.factsOfContent(item)...)
		} else {
			facts = append(facts, placedFact(c.id, item.place(), item))
		}
		if item.isNew && item.name != "" { // For one without a name, the two facts are the same.
			facts = append(facts, addedFact(c.id, item.place()))
		}
		if isCreation(c.kind) {
			continue
		}
		if item.isNew || item.isGone {
			facts = append(facts, resizedFact(c.id, item.list.slot))
		}
		if item.shiftsOthers() {
			facts = append(facts, shiftedFact(c.id, item.list.slot))
		}
	}
	return facts
}

func factsOfList(id string, list *describedList) []fact {
	facts := []fact{
		listFact(id, list.slot),
		lengthFact(id, list.slot, "old", len(list.oldItems)),
		lengthFact(id, list.slot, "new", len(list.newItems)),
		firstChangeFact(id, list.slot, list.firstChange),
	}
	for places := range min(list.reach, maxShift) {
		facts = append(facts, reachFact(id, list.slot, places))
	}
	if list.namedBy == "" {
		return slices.Concat(facts, factsOfCounts(id, list), factsOfOpenFields(id, list))
	}
	if list.hasFirmNames() {
		facts = append(facts, namedFact(id, list))
	}
	return facts
}

func factsOfCounts(id string, list *describedList) (facts []fact) {
	before := countByDigest(list.oldItems)
	after := countByDigest(list.newItems)
	for way, counts := range list.counts {
		for digest, count := range counts {
			if before[digest] > 0 && after[digest] > 0 {
				facts = append(facts, twinFact(id, list.slot, digest))
			}
			for earlier := range count {
				facts = append(facts, countFact(way, id, list.slot, digest, earlier))
			}
		}
	}
	return facts
}

func (c describedChange) factsOfContent(item listItem) (facts []fact) {
	if item.hidesOldValue || item.after.isRedacted {
		facts = append(facts, openListFact(c.id, item.list.slot))
	}
	if !item.hidesOldValue {
		facts = append(facts, placedFact(c.id, item.place(), item))
	}
	if item.isCounted() && !item.isNew {
		facts = append(facts, wasFact(c.id, item.slot(), item.before.digest))
	}
	if item.isGone {
		return facts
	}
	facts = append(facts, becomesFact(c.id, item.slot(), item.after.digest))
	for _, offset := range neighbourOffsets {
		neighbour := item.list.contentAt(item.index + offset)
		if len(neighbour.leaves) != 1 { // The comment need not show it, and a single value would be easy to guess.
			facts = append(facts, besideFact(c.id, item.place(), offset, neighbour))
		}
	}
	return facts
}
