package record

import "slices"

// The records of a list's merges say how long it has to become. An item too many or too few is then not theirs.

// lengthIn asks for each length near the present one, because a record cannot list its facts. It finds none in a record that
// leaves the list as it is deployed.
func (r Record) lengthIn(id string, list *describedList, side string) (length int, isFound bool) {
	if !r.hasSide(listFact(id, list.slot)) {
		return 0, false
	}
	for length := max(list.newLength-maxShift, 0); length <= list.newLength+maxShift; length++ {
		if r.hasSide(lengthFact(id, list.slot, side, length)) {
			return length, true
		}
	}
	return 0, false
}

// resizes reports whether a record adds or removes items of a list.
func (r Record) resizes(id string, list *describedList) bool {
	return r.hasSide(resizedFact(id, list.slot)) || (r.creates(id) && r.hasSeenOtherLength(id, list))
}

// hasSeenOtherLength compares the state's list with the one that a record has started from, or has created.
func (r Record) hasSeenOtherLength(id string, list *describedList) bool {
	side := "old"
	if r.creates(id) {
		side = "new"
	}
	length, hasList := r.lengthIn(id, list, side)
	return hasList && length != list.oldLength
}

// hasPreviewedLength reports whether a list gets the length that the merged pull requests give it.
func (c laggedChange) hasPreviewedLength(list *describedList) bool {
	// lengths are those that are known, by the ages of their commits.
	lengths := map[int]int{}
	for _, r := range c.all {
		length, isFound := r.lengthIn(c.id, list, "old")
		if isFound {
			lengths[max(r.DeployedAge, r.Age+1)] = length
		}
	}
	for age := c.searched - 1; age >= 0; age-- {
		_, isKnown := lengths[age]
		if isKnown {
			continue
		}
		length, isKnown := c.lengthAfter(age, list, lengths)
		if isKnown {
			lengths[age] = length
		}
	}
	length, isKnown := lengths[0]
	return isKnown && length == list.newLength
}

// lengthAfter takes the lengths of older commits. A merge adds what its preview has had more than its base.
func (c laggedChange) lengthAfter(age int, list *describedList, lengths map[int]int) (length int, isKnown bool) {
	parent, knowsParent := lengths[age+1]
	merged := slices.IndexFunc(c.all, func(r Reviewed) bool { return r.Age == age })
	if merged < 0 {
		return parent, knowsParent
	}
	r := c.all[merged]
	previewed, knowsPreviewed := r.lengthIn(c.id, list, "new")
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
