package record

import (
	"slices"
	"strconv"
)

// The records of a list's merges say how long it has to become. An item too many or too few is then not theirs.

func lengthFact(id, listSlot, side string, length int) fact {
	return newFact("length", id, listSlot, side, strconv.Itoa(length))
}

// listFact says that a record has the lengths of a list.
func listFact(id, listSlot string) fact { return newFact("list", id, listSlot) }

func lengthFacts(id string, item listItem) []fact {
	return []fact{
		listFact(id, item.listSlot),
		lengthFact(id, item.listSlot, "old", item.oldLength),
		lengthFact(id, item.listSlot, "new", item.newLength),
	}
}

// lengthIn asks for each length near the present one, because a record cannot list its facts. It finds none in a record that
// leaves the list as it is deployed.
func (r Record) lengthIn(id string, item listItem, side string) (length int, isFound bool) {
	if !r.hasSide(listFact(id, item.listSlot)) {
		return 0, false
	}
	for length := max(item.newLength-maxShift, 0); length <= item.newLength+maxShift; length++ {
		if r.hasSide(lengthFact(id, item.listSlot, side, length)) {
			return length, true
		}
	}
	return 0, false
}

// hasPreviewedLength reports whether an item's list gets the length that the merged pull requests give it.
func (c laggedChange) hasPreviewedLength(item listItem) bool {
	// lengths are those that are known, by the ages of their commits.
	lengths := map[int]int{}
	for _, r := range c.all {
		length, isFound := r.lengthIn(c.id, item, "old")
		if isFound {
			lengths[max(r.DeployedAge, r.Age+1)] = length
		}
	}
	for age := c.searched - 1; age >= 0; age-- {
		_, isKnown := lengths[age]
		if isKnown {
			continue
		}
		length, isKnown := c.lengthAfter(age, item, lengths)
		if isKnown {
			lengths[age] = length
		}
	}
	length, isKnown := lengths[0]
	return isKnown && length == item.newLength
}

// lengthAfter takes the lengths of older commits. A merge adds what its preview has had more than its base.
func (c laggedChange) lengthAfter(age int, item listItem, lengths map[int]int) (length int, isKnown bool) {
	parent, knowsParent := lengths[age+1]
	merged := slices.IndexFunc(c.all, func(r Reviewed) bool { return r.Age == age })
	if merged < 0 {
		return parent, knowsParent
	}
	r := c.all[merged]
	previewed, knowsPreviewed := r.lengthIn(c.id, item, "new")
	if !knowsPreviewed {
		previewed, knowsPreviewed = lengths[r.DeployedAge]
	}
	base, knowsBase := lengths[r.BaseAge]
	switch {
	case !knowsPreviewed: // No record near it has changed the list.
		return parent, knowsParent
	case r.BaseAge <= age+1:
		return previewed, true
	}
	return parent + previewed - base, knowsParent && knowsBase
}
