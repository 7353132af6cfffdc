package record

import (
	"cmp"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
	"github.com/stackhand/stackhand/internal/result"
)

// coverContent judges all values of an item at once, by the balance of its list. It is for one that has no name, or had none
// in a preview.
func (c laggedChange) coverContent(one *diff.ListItem, values []*comparedValue) {
	item := c.listItems()[one]
	mayLackNames := func(r Reviewed) bool { return r.hasSide(openSetFact(c.id, item.list.slot, 0)) }
	if item.name != "" && !slices.ContainsFunc(c.pending, mayLackNames) {
		return
	}
	if !item.isCounted() || !c.isSameList(item.list) || !c.isInBalance(item) {
		return
	}
	whyOpen := c.balanceOf(item.list).standsFor[item.after.digest].whyOpen
	for _, value := range values {
		why := value.whyOpen
		for _, field := range enclosingFields(c.setting.fieldOf(one, value.describedValue)) {
			why = cmp.Or(whyOpen[field], item.after.whyOpen[field], why)
		}
		needsComparing := why == result.IsVolatile || why == hasManyLines // The content has left it out.
		if !needsComparing {
			c.coverByMerges(value, why)
		}
	}
}

// isSameList reports whether the items that a list lies in are the same in all records.
func (c laggedChange) isSameList(list *describedList) bool {
	return all(c.withoutNames(list.outer), func(outer listItem) bool {
		isAnother := func(r Reviewed) bool { return r.hasSide(listFact(c.id, list.slot)) && !c.isSameItem(r, outer) }
		return !c.mayHaveShifted(outer) && !slices.ContainsFunc(c.pending, isAnother)
	})
}

func (c laggedChange) isInBalance(item listItem) bool {
	b := c.balanceOf(item.list)
	if !b.isSound || b.surplus[item.before.digest] < 0 || b.surplus[item.after.digest] > 0 {
		return false
	}
	_, wasOpen := b.standsFor[item.after.digest]
	return wasOpen || c.comesInPlace(item.list, item.after, item.after)
}
