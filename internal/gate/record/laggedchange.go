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
	// These remember what hasPreviewedLength and newBalance say, for all items of a list.
	isLengthRight func(*describedList) bool
	balanceOf     func(*describedList) balance
}

func newLaggedChange(change *comparedChange, pending []Reviewed, past branch) laggedChange {
	c := laggedChange{comparedChange: change, branch: past, pending: pending}
	c.isLengthRight = remembered(c.hasPreviewedLength)
	c.balanceOf = remembered(c.newBalance)
	return c
}

func (c laggedChange) allow() {
	c.coverUnshifted()
	isRefused := c.coverViews()
	if !c.mayLag() {
		return
	}
	for i := range c.values {
		if !c.values[i].isCovered && !isRefused[c.values[i].slot] {
			c.coverValue(&c.values[i])
		}
	}
	for one, values := range c.valuesByItem() {
		if all(values, func(value *comparedValue) bool { return value.isCovered }) {
			continue
		}
		item := c.listItems()[one]
		// A new item that was previewed with unknown values fits any number of them.
		mayBeOneTooMany := item.fitsAnyNewOne() && !c.isLengthRight(item.list)
		// A view also refuses an edit of the field that it takes for the name.
		mayBeMovedUnseen := isRefused[item.list.slot] && !c.isAllRecorded()
		if !mayBeOneTooMany && !mayBeMovedUnseen {
			for _, r := range c.pending {
				c.coverShifted(r, item, values)
			}
		}
		if !isRefused[item.list.slot] {
			c.coverContent(one, values)
		}
		c.coverCommit(item, values)
	}
}

func (c laggedChange) isPending(r Reviewed) bool {
	return slices.ContainsFunc(c.pending, func(one Reviewed) bool { return one.Pull == r.Pull })
}

func (c laggedChange) deployed() []Reviewed {
	return slices.DeleteFunc(slices.Clone(c.all), c.isPending)
}

// coverByMerges is for a value that no record need have: that of a revert lacks even the step.
func (c laggedChange) coverByMerges(value *comparedValue, whyNotCompared string) {
	value.cover(whyNotCompared)
	if c.kind == result.Update {
		c.hasStep = true
		c.listsValues = true
	}
}

// mayHaveShifted reports whether the indexes of an item's list need not stand for the same items in all records.
func (c laggedChange) mayHaveShifted(item listItem) bool {
	list := item.list
	shifts := func(r Reviewed) bool { return r.shiftsItems(c.id, list) }
	hasOtherLength := func(r Reviewed) bool { return r.resizes(c.id, list) || r.hasSeenOtherLength(c.id, list) }
	return slices.ContainsFunc(c.all, shifts) || (slices.ContainsFunc(c.all, hasOtherLength) && !c.isLengthRight(list))
}

// isForBalance reports whether an item is better known by its content than by its index.
func (c laggedChange) isForBalance(item listItem) bool {
	resizes := func(r Reviewed) bool { return r.resizes(c.id, item.list) }
	return item.saysAll() && (item.isNew || item.isGone || item.list.hasEqualItems || slices.ContainsFunc(c.all, resizes))
}

func (c laggedChange) withoutNames(items []*diff.ListItem) (unnamed []listItem) {
	for _, one := range items {
		if one.Name == "" {
			unnamed = append(unnamed, c.listItems()[one])
		}
	}
	return unnamed
}

// coverValue judges a value by its slot.
func (c laggedChange) coverValue(value *comparedValue) {
	byIndex := c.withoutNames(value.property.Within)
	if slices.ContainsFunc(byIndex, c.isForBalance) || slices.ContainsFunc(byIndex, c.mayHaveShifted) {
		return
	}
	lagged := newLaggedValue(value.describedValue, c.id, c.branch)
	if !slices.ContainsFunc(c.all, lagged.hasOldValue) {
		return
	}
	bringsIt := func(r Reviewed) bool {
		return lagged.hasNewValue(r) && all(byIndex, func(item listItem) bool { return c.isSameItem(r, item) })
	}
	if slices.ContainsFunc(c.pending, bringsIt) {
		value.cover(value.whyOpen)
		return
	}
	takesItBack := func(r Reviewed) bool {
		// A record that still brings an item as it now is has taken nothing of it back.
		isDropped := func(item listItem) bool {
			return !r.brings(c.id, item.list, item.before.digest) && !c.balanceOf(item.list).keepsWhatIsToGo
		}
		return lagged.isTakenBackBy(r) && all(byIndex, isDropped)
	}
	if c.kind == result.Update && slices.ContainsFunc(c.pending, takesItBack) {
		c.coverByMerges(value, value.whyOpen)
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
