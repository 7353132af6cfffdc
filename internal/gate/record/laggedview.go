package record

import (
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// coverViews judges the texts and lists that pull requests have edited side by side. It returns the slots that pass in no view.
// Whole texts and contents would mislead there: no record has those that the merges have made.
func (c laggedChange) coverViews() (isRefused map[string]bool) {
	views := only(c.listViews(), c.isForView)
	passing := only(views, func(one view) bool {
		isBetter := func(other view) bool { return other.slot == one.slot && c.renamesIn(other) < c.renamesIn(one) }
		return !slices.ContainsFunc(views, isBetter) && c.passesInView(one)
	})
	isRefused = map[string]bool{}
	for _, one := range views {
		passes := slices.ContainsFunc(passing, func(other view) bool { return other.slot == one.slot })
		isRefused[one.slot] = !passes && !c.mayBeStacked(one)
	}
	// A view has less than the whole value, such as less of its order. A commit that nobody has previewed could make use of that.
	if len(passing) == 0 || !c.isAllRecorded() {
		return isRefused
	}
	for _, one := range passing {
		for _, i := range one.standsFor {
			c.coverByMerges(&c.values[i], "")
		}
	}
	return isRefused
}

// mayBeStacked reports whether a text or a list may be that of a pull request on top of another, which looks like one beside it.
func (c laggedChange) mayBeStacked(one view) bool {
	wasShownWhole := func(i int) bool {
		value := c.values[i]
		if !one.isList {
			return slices.ContainsFunc(c.pending, func(r Reviewed) bool { return r.leadsTo(c.id, one.slot, value.shown.after) })
		}
		item := c.listItems()[value.property.Within[len(one.within)]]
		return item.isGone || slices.ContainsFunc(c.pending, func(r Reviewed) bool { return r.brings(c.id, item.list, item.after.digest) })
	}
	return all(one.standsFor, wasShownWhole) && c.isAllRecorded()
}

func (c laggedChange) isForView(one view) bool {
	editing := only(c.all, func(r Reviewed) bool { return r.edits(c.id, one.slot) })
	// In the view, a record without it would seem to leave the value as it is, or to take a merge back.
	hasView := func(r Reviewed) bool { return r.hasSide(stepFact(one.id, result.Update)) || r.creates(one.id) }
	return all(editing, hasView) && c.wereSideBySide(one.slot) && c.areSameItems(one.within, only(editing, c.isPending))
}

// wereSideBySide reports whether one pull request may have changed a slot without knowing that another had.
func (c laggedChange) wereSideBySide(slot string) bool {
	var changing []Reviewed
	for _, r := range slices.Backward(c.all) {
		mayTakeItBack := func(earlier Reviewed) bool { return earlier.wasPendingAt(r) }
		if !r.edits(c.id, slot) && !slices.ContainsFunc(changing, mayTakeItBack) {
			continue
		}
		cameAfterItsBase := func(earlier Reviewed) bool { return r.Age < earlier.Age && earlier.Age < r.BaseAge }
		if slices.ContainsFunc(changing, cameAfterItsBase) {
			return true
		}
		changing = append(changing, r)
	}
	return false
}

// edits reports whether a record has a change of a value or a list.
func (r Record) edits(id, slot string) bool {
	isOpen := slices.ContainsFunc(enclosingPlaces(slot), func(around string) bool { return r.hasSide(openSlotFact(id, around)) })
	return isOpen || r.hasSide(touchedFact(id, slot)) || r.hasSide(listFact(id, slot))
}

// renamesIn counts the names that the records make come and go. The field with the fewest is the best name.
func (c laggedChange) renamesIn(one view) (count int) {
	for _, r := range c.all {
		count += r.reachIn(one.id, namesPath+"[]")
	}
	return count
}

func (c laggedChange) passesInView(one view) bool {
	compared := newComparedChange(one.describedChange)
	viewed := newLaggedChange(&compared, c.pending, c.branch)
	viewed.allow()
	return viewed.finding().match == previewed
}
