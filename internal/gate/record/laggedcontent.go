package record

import (
	"cmp"
	"slices"
	"strings"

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
	if !item.isCounted() || !c.isInSameList(item) || !c.isInBalance(item) {
		return
	}
	whyOpen := c.balanceOf(item.list).standsFor[item.after.digest].whyOpen
	own := item.after
	if item.isGone && item.hasTwin() { // What the digest leaves out is then all that tells them apart.
		own = item.before
	}
	for _, value := range values {
		why := value.whyOpen
		for _, field := range enclosingFields(c.setting.fieldOf(one, value.describedValue)) {
			why = cmp.Or(whyOpen[field], own.whyOpen[field], why)
		}
		needsComparing := why == result.IsVolatile || why == hasManyLines // The content has left it out.
		if !needsComparing {
			c.coverByMerges(value, why)
		}
	}
}

// coverCommit is for an item that only gets the run's commit id. A preview shows that too, but may pair it with another item.
func (c laggedChange) coverCommit(item listItem, values []*comparedValue) {
	bringsIt := func(r Reviewed) bool {
		isThere := func(index int) bool { return r.bringsAt(c.id, item.list, index, item.after.digest) }
		return isAnyNear([]int{item.index}, c.reachOf(r, item.list), isThere)
	}
	isSame := item.before.hasEarlierCommit && item.before.digest == item.after.digest
	if !isSame || len(item.after.whyOpen) > 0 || !slices.ContainsFunc(c.pending, bringsIt) {
		return
	}
	for _, value := range values {
		if strings.Contains(value.shown.after, commitText) {
			value.cover("")
		}
	}
}

// isInSameList reports whether the items around an item are those that the records have it in.
func (c laggedChange) isInSameList(item listItem) bool {
	naming := only(c.pending, func(r Reviewed) bool {
		return r.removes(c.id, item.list, item.before.digest) || len(r.broughtAs(c.id, item.list, item.after)) > 0
	})
	return c.areSameItems(item.list.outer, naming)
}

// areSameItems reports whether some items are, at their indexes, those that any of some records is about.
func (c laggedChange) areSameItems(items []*diff.ListItem, records []Reviewed) bool {
	return all(c.withoutNames(items), func(item listItem) bool {
		isSame := func(r Reviewed) bool { return c.isSameItem(r, item) }
		return !c.mayHaveShifted(item) && (len(records) == 0 || slices.ContainsFunc(records, isSame))
	})
}

func (c laggedChange) isInBalance(item listItem) bool {
	b := c.balanceOf(item.list)
	if !b.isSound || b.surplus[item.before.digest] < 0 || b.surplus[item.after.digest] > 0 {
		return false
	}
	_, wasOpen := b.standsFor[item.after.digest]
	return c.goesInPlace(item) && (item.isGone || wasOpen || c.comesInPlace(item.list, item.after, item.after))
}
