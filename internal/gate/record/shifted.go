package record

import (
	"strings"

	"github.com/stackhand/stackhand/internal/pulumi/diff"
)

// coverShifted looks the values of an item up at each index near its own at which a record has it.
func (c laggedChange) coverShifted(r Reviewed, item listItem, values []*comparedValue) {
	reach := maxShift
	if item.name == "" {
		reach = c.reachOf(r, item.list)
	}
	for index := max(item.index-reach, 0); index <= item.index+reach; index++ {
		if !r.hasItemAt(c.id, item.list.placeAt(index), item) {
			continue
		}
		if item.fitsAnyNewOne() && index != item.index && !c.mayShift(c.all, r, item.list, index) {
			continue
		}
		found := map[*comparedValue]valueLookup{}
		isWhole := true
		for _, value := range values {
			one := c.lookUpShifted(r, value.describedValue, item, index)
			if one.isFound() {
				found[value] = one
			} else if !value.isExempt {
				isWhole = false
			}
		}
		if item.fitsAnyNewOne() && !isWhole { // The fields of two new items must not be mixed.
			continue
		}
		for value, one := range found {
			value.cover(one.whyOpen)
			value.hasGaps = value.hasGaps || one.isVolatile
		}
	}
}

// lookUpShifted also needs the same items around the shifted one, and within it.
func (c laggedChange) lookUpShifted(r Reviewed, value describedValue, item listItem, index int) valueLookup {
	respell := func(path string) string { return strings.Replace(path, item.place(), item.list.placeAt(index), 1) }
	value.place = respell(value.place)
	value.key = respell(value.key)
	value.namedKey = respell(value.namedKey)
	found := r.lookUpValue(c.id, value)
	isMove := item.name != "" && value.slot == item.slot()
	if isMove { // Its key also has the index that the item comes from.
		found.isRecorded = r.hasSide(touchedFact(c.id, item.list.slotAt(index))) && max(index-item.index, item.index-index) <= c.reachOf(r, item.list)
	}
	isSameInner := func(one *diff.ListItem) bool {
		inner := c.listItems()[one]
		place := respell(inner.place())
		return !found.restsOn(place, inner) || r.hasItemAt(c.id, place, inner) || r.hasSameNeighbours(c.id, place, inner)
	}
	isSameOuter := func(one *diff.ListItem) bool { return c.isSameItem(r, c.listItems()[one]) }
	within := value.property.Within[len(item.list.outer)+1:]
	if !all(item.list.outer, isSameOuter) || !all(within, isSameInner) {
		return valueLookup{}
	}
	return found
}
