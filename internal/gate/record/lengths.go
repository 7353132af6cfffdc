package record

// The records of a list's merges say how long it has to become. An item too many or too few is then not theirs.

// lengthIn asks for each length near the present one, because a record cannot list its facts. It finds none in a record that
// leaves the list as it is deployed.
func (r Record) lengthIn(id string, list *describedList, side string) (length int, isFound bool) {
	if !r.hasSide(listFact(id, list.slot)) {
		return 0, false
	}
	for length := max(len(list.newItems)-maxShift, 0); length <= len(list.newItems)+maxShift; length++ {
		if r.hasSide(lengthFact(id, list.slot, side, length)) {
			return length, true
		}
	}
	return 0, false
}

// leadsToLength also holds for a record that has none.
func (r Record) leadsToLength(id string, list *describedList) bool {
	length, hasLength := r.lengthIn(id, list, "new")
	return !hasLength || length == len(list.newItems)
}

// resizes reports whether a record adds or removes items of a list.
func (r Record) resizes(id string, list *describedList) bool {
	return r.hasSide(resizedFact(id, list.slot)) || (r.creates(id) && r.hasSeenOtherLength(id, list))
}

// shiftsItems reports whether they may be ahead of others. A creation does not say where they are.
func (r Record) shiftsItems(id string, list *describedList) bool {
	return r.hasSide(shiftedFact(id, list.slot)) || (r.creates(id) && r.hasSeenOtherLength(id, list))
}

// hasSeenOtherLength compares the state's list with the one that a record has started from, or has created.
func (r Record) hasSeenOtherLength(id string, list *describedList) bool {
	side := "old"
	if r.creates(id) {
		side = "new"
	}
	length, hasList := r.lengthIn(id, list, side)
	return hasList && length != len(list.oldItems)
}

// listLength is the trait.
type listLength struct {
	id   string
	list *describedList
}

func (l listLength) deployedIn(r Reviewed) (int, bool) { return r.lengthIn(l.id, l.list, "old") }

func (l listLength) previewedIn(r Reviewed) (int, bool) { return r.lengthIn(l.id, l.list, "new") }

func (listLength) merged(parent, base, previewed int) int { return parent + previewed - base }

// hasPreviewedLength reports whether a list gets the length that the merged pull requests give it.
func (c laggedChange) hasPreviewedLength(list *describedList) bool {
	followed := listLength{id: c.id, list: list}
	lengths := seenDeployed(c.branch, followed)
	lengths.replay(c.branch, followed)
	length, isKnown := lengths[0]
	return isKnown && length == len(list.newItems)
}
