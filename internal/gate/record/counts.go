package record

// These ask a record which contents go and come in a list without names.

// maxItems is more than fit into a record. It ends a count in a damaged one, which may claim every fact.
const maxItems = 10_000

// numberIn reads a number that a record has as one fact for each smaller one.
func (r Record) numberIn(isMoreThan func(number int) fact) (number int) {
	for number < maxItems && r.hasSide(isMoreThan(number)) {
		number++
	}
	return number
}

func (r Record) countOf(way direction, id string, list *describedList, digest string) int {
	return r.numberIn(func(count int) fact { return countFact(way, id, list.slot, digest, count) })
}

func (r Record) gainOf(id string, list *describedList, digest string) int {
	return r.countOf(comes, id, list, digest) - r.countOf(goes, id, list, digest)
}

func (r Record) brings(id string, list *describedList, digest string) bool {
	return r.hasSide(countFact(comes, id, list.slot, digest, 0))
}

func (r Record) removes(id string, list *describedList, digest string) bool {
	return r.hasSide(countFact(goes, id, list.slot, digest, 0))
}

func (r Record) bringsAt(id string, list *describedList, index int, digest string) bool {
	return r.hasSide(becomesFact(id, list.slotAt(index), digest))
}

// names reports whether a record makes a content go or come.
func (r Record) names(id string, list *describedList, digest string) bool {
	return r.brings(id, list, digest) || r.removes(id, list, digest)
}

// broughtAs lists the digests by which a record brings an item, or may bring it.
func (r Record) broughtAs(id string, list *describedList, one content) (digests []string) {
	if r.brings(id, list, one.digest) {
		digests = append(digests, one.digest)
	}
	for _, open := range r.openContents(id, list, one) {
		digests = append(digests, open.digest)
	}
	return digests
}

// openContents are those that a record brings with more open fields than an item has, and that may turn out to be that item.
func (r Record) openContents(id string, list *describedList, one content) (fitting []content) {
	for set := range r.numberIn(func(set int) fact { return openSetFact(id, list.slot, set) }) {
		recorded := content{whyOpen: map[string]string{}}
		recorded.digest = one.digestWithout(func(field string) string {
			for _, why := range reasonsToLeaveOut {
				if r.hasSide(openFieldFact(id, list.slot, set, field, why)) {
					recorded.whyOpen[field] = why
				}
			}
			return recorded.whyOpen[field]
		})
		if len(recorded.whyOpen) > 0 && recorded.digest != one.digest && r.brings(id, list, recorded.digest) {
			fitting = append(fitting, recorded)
		}
	}
	return fitting
}
