package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// laggedChange is one that the records do not have as it is.
type laggedChange struct {
	*comparedChange
	branch
	// pending are the records that the deploy may rely on.
	pending []Reviewed
	// These remember what hasPreviewedLength and keepsWhatIsToGo say, for all items of a list.
	isLengthRight, keepsTooMuch func(*describedList) bool
}

func newLaggedChange(change *comparedChange, pending []Reviewed, past branch) laggedChange {
	c := laggedChange{comparedChange: change, branch: past, pending: pending}
	c.isLengthRight = remembered(c.hasPreviewedLength)
	c.keepsTooMuch = remembered(c.keepsWhatIsToGo)
	return c
}

// origin is where the new side of a value comes from.
type origin int

const (
	unexplained origin = iota
	asPreviewed
	takenBack
)

func (c laggedChange) allow() {
	c.coverUnshifted()
	if !c.mayLag() {
		return
	}
	for i := range c.values {
		value := &c.values[i]
		if !value.isCovered {
			c.coverBy(c.originOf(c.lagged(value.describedValue), c.pending), value, value.whyOpen)
		}
	}
	for one, values := range c.valuesByItem() {
		if all(values, func(value *comparedValue) bool { return value.isCovered }) {
			continue
		}
		item := c.listItems()[one]
		// A new item that was previewed with unknown values fits any number of them.
		mayBeOneTooMany := item.fitsAnyNewOne() && !c.isLengthRight(item.list)
		for _, r := range c.pending {
			if (item.name != "" || c.isResizedBesides(r, item.list)) && !mayBeOneTooMany {
				c.coverShifted(r, item, values)
			}
		}
		c.coverContent(one, values)
	}
}

func (c laggedChange) coverBy(found origin, value *comparedValue, whyNotCompared string) {
	if found == unexplained {
		return
	}
	value.cover(whyNotCompared)
	if found == takenBack { // The record of a revert lacks the step.
		c.hasStep = true
		c.listsValues = true
	}
}

func (c laggedChange) lagged(value describedValue) laggedValue {
	return laggedValue{describedValue: value, branch: c.branch, id: c.id}
}

// mayHaveShifted reports whether the indexes of an item's list need not stand for the same items in all records.
func (c laggedChange) mayHaveShifted(item listItem) bool {
	list := item.list
	shifts := func(r Reviewed) bool { return r.hasSide(shiftedFact(c.id, list.slot)) }
	hasOtherLength := func(r Reviewed) bool { return r.resizes(c.id, list) || r.hasSeenOtherLength(c.id, list) }
	return slices.ContainsFunc(c.all, shifts) || (slices.ContainsFunc(c.all, hasOtherLength) && !c.isLengthRight(list))
}

func (c laggedChange) originOf(value laggedValue, records []Reviewed) origin {
	// byIndex are the items that the value's slot has no name for.
	var byIndex []listItem
	for _, one := range value.property.Within {
		if one.Name == "" {
			byIndex = append(byIndex, c.listItems()[one])
		}
	}
	bringsIt := func(r Reviewed) bool {
		return value.hasNewValue(r) && all(byIndex, func(item listItem) bool { return c.isSameItem(r, item) })
	}
	// A record that still brings an item as it now is has taken nothing of it back.
	dropsItsItems := func(r Reviewed) bool {
		return all(byIndex, func(item listItem) bool { return !r.leadsTo(c.id, item.list.coming(item.before).slot, inList) })
	}
	switch {
	case slices.ContainsFunc(byIndex, c.mayHaveShifted), !slices.ContainsFunc(c.all, value.hasOldValue):
		return unexplained
	case slices.ContainsFunc(records, bringsIt):
		return asPreviewed
	case c.kind == result.Update && slices.ContainsFunc(value.takersBack(records), dropsItsItems):
		return takenBack
	}
	return unexplained
}

// isResizedBesides reports whether another pull request than that of a record has made a list longer or shorter.
func (c laggedChange) isResizedBesides(r Reviewed, list *describedList) bool {
	return slices.ContainsFunc(c.all, func(other Reviewed) bool { return other.Pull != r.Pull && other.resizes(c.id, list) })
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
