package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// laggedChange is one that the records do not have as it is.
type laggedChange struct {
	*comparedChange
	items map[*diff.ListItem]listItem
	// pending are the records that the deploy may rely on. all and searched are as in a laggedValue.
	pending, all []Reviewed
	searched     int
}

// origin is where the new side of a value comes from.
type origin int

const (
	unexplained origin = iota
	asPreviewed
	takenBack
)

func (c laggedChange) allow() {
	for i := range c.values {
		value := &c.values[i]
		if !value.isCovered {
			c.coverBy(c.originOf(c.lagged(value.describedValue), c.pending), value)
		}
	}
	for one, values := range c.valuesByItem() {
		if all(values, func(value *comparedValue) bool { return value.isCovered }) {
			continue
		}
		item := c.items[one]
		mayBeShifted := !c.mayBeOneTooMany(item)
		for _, r := range c.pending {
			if mayBeShifted && c.isResizedBesides(r, item) {
				c.coverShifted(r.Record, item, values)
			}
		}
		c.coverBy(c.originOfContent(item, values), values...)
	}
}

func (c laggedChange) coverBy(found origin, values ...*comparedValue) {
	if found == unexplained {
		return
	}
	for _, value := range values {
		value.cover(value.whyOpen)
	}
	if found == takenBack { // The record of a revert lacks the step.
		c.hasStep = true
		c.listsValues = true
	}
}

func (c laggedChange) lagged(value describedValue) laggedValue {
	return laggedValue{describedValue: value, id: c.id, all: c.all, searched: c.searched, wasAtAge: map[int]bool{}}
}

// mayHaveShifted reports whether an item is known by an index that need not stand for the same one in all records.
func (c laggedChange) mayHaveShifted(one *diff.ListItem) bool {
	if one.Name != "" {
		return false
	}
	item := c.items[one]
	shifts := func(r Reviewed) bool { return r.hasSide(shiftedFact(c.id, item.listSlot)) }
	hasOtherLength := func(r Reviewed) bool { return r.resizes(c.id, item) || r.hasSeenOtherLength(c.id, item) }
	return slices.ContainsFunc(c.all, shifts) || (slices.ContainsFunc(c.all, hasOtherLength) && !c.hasPreviewedLength(item))
}

func (c laggedChange) originOf(value laggedValue, records []Reviewed) origin {
	switch {
	case slices.ContainsFunc(value.property.Within, c.mayHaveShifted), !slices.ContainsFunc(c.all, value.hasOldValue):
		return unexplained
	case slices.ContainsFunc(records, value.hasNewValue):
		return asPreviewed
	case c.kind == result.Update && slices.ContainsFunc(records, value.isTakenBackBy):
		return takenBack
	}
	return unexplained
}

// originOfContent is for an item without a name. Its old content has to go, and its new content to come, as the records say.
// The list must also get the length that they lead to, or a previewed edit would pass as a removal.
func (c laggedChange) originOfContent(item listItem, values []*comparedValue) (found origin) {
	for _, content := range item.asValues() {
		lagged := c.lagged(content)
		lagged.contentOf = item.listSlot
		records := slices.DeleteFunc(slices.Clone(c.pending), func(r Reviewed) bool {
			brings := content.shown.after == inList && lagged.hasNewValue(r)
			return brings && !c.hasSameIndex(r, values) && !c.isResizedBesides(r, item)
		})
		one := c.originOf(lagged, records)
		if one == unexplained {
			return unexplained
		}
		found = max(found, one)
	}
	if found == unexplained || !c.hasPreviewedLength(item) {
		return unexplained
	}
	return found
}

// mayBeOneTooMany is for a new item without a name. One that was previewed with unknown values fits any number of them.
func (c laggedChange) mayBeOneTooMany(item listItem) bool {
	return item.isNew && item.name == "" && !c.hasPreviewedLength(item)
}

// hasSameIndex is needed because the order of a list can matter. Only another pull request excuses another index.
func (c laggedChange) hasSameIndex(r Reviewed, values []*comparedValue) bool {
	return all(values, func(value *comparedValue) bool { return c.lagged(value.describedValue).hasNewValue(r) })
}

// isResizedBesides reports whether another pull request than that of a record has made an item's list longer or shorter.
func (c laggedChange) isResizedBesides(r Reviewed, item listItem) bool {
	return slices.ContainsFunc(c.all, func(other Reviewed) bool { return other.Pull != r.Pull && other.resizes(c.id, item) })
}

// coverShifted looks the values of an item up at the index that it had in a record.
func (c laggedChange) coverShifted(r Record, item listItem, values []*comparedValue) {
	for _, index := range r.indexesOf(c.id, item) {
		found := map[*comparedValue]valueLookup{}
		isWhole := true
		for _, value := range values {
			shifted := item.shifted(value.describedValue, index)
			one := r.lookUpValue(c.id, shifted)
			if item.isMovedBy(value.describedValue) { // Its key also has the index that the item comes from.
				one.isRecorded = r.hasSide(touchedFact(c.id, shifted.slot))
			}
			if one.isRecorded || one.whyOpen != "" {
				found[value] = one
			} else if !value.isExempt {
				isWhole = false
			}
		}
		if item.isNew && !isWhole { // The fields of two new items must not be mixed.
			continue
		}
		for value, one := range found {
			value.cover(one.whyOpen)
			value.hasGaps = value.hasGaps || one.isVolatile
		}
	}
}

// valuesByItem has each value under all the items that it lies in.
func (c laggedChange) valuesByItem() map[*diff.ListItem][]*comparedValue {
	byItem := map[*diff.ListItem][]*comparedValue{}
	for i, value := range c.values {
		for _, item := range value.property.Within {
			byItem[item] = append(byItem[item], &c.values[i])
		}
	}
	return byItem
}
