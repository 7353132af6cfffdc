package record

import (
	"regexp"
	"slices"
	"strings"
)

// An item that has no name is known only by its index, which another pull request shifts if it adds or removes an earlier
// one. So a record also has each item that comes or goes by its content.

var finalIndex = regexp.MustCompile(`\[\d+\]$`)

// listItem is what a change does at one index of a list.
type listItem struct {
	list string
	// before and after are digests of the whole item. One of them is "" for an item that is new or gone.
	before, after string
	// isOpen means that a record cannot hold all of its values.
	isOpen bool
}

// lostFact and gainedFact each have one side of an item, wherever it stands.
func lostFact(id string, item listItem) fact { return newFact("lost", id, item.list, item.before) }

func gainedFact(id, list, after string) fact { return newFact("gained", id, list, after) }

// resizedFact says that the other items may have moved, and openListFact that the list has an item without a fact.
func resizedFact(id, list string) fact { return newFact("resized", id, list) }

func openListFact(id, list string) fact { return newFact("open list", id, list) }

// items are by their places. A creation has those of nested lists too, because a later update can take out any one of them.
func (c describedChange) items() map[string]listItem {
	valuesAt := map[string][]describedValue{}
	for _, value := range c.values {
		places := []string{value.item}
		if isCreation(c.kind) {
			places = enclosingPlaces(value.place)
		}
		for _, place := range places {
			if finalIndex.MatchString(place) {
				valuesAt[place] = append(valuesAt[place], value)
			}
		}
	}
	items := map[string]listItem{}
	for place, values := range valuesAt {
		items[place] = listItem{
			list:   finalIndex.ReplaceAllString(place, ""),
			before: digestOfItem(place, values, func(v describedValue) string { return v.shown.before }),
			after:  digestOfItem(place, values, func(v describedValue) string { return v.shown.after }),
			isOpen: slices.ContainsFunc(values, func(v describedValue) bool { return v.whyOpen != "" || v.volatile != nil }),
		}
	}
	return items
}

func digestOfItem(place string, values []describedValue, sideOf func(describedValue) string) string {
	var leaves []string
	for _, value := range values {
		if sideOf(value) != absent {
			leaves = append(leaves, strings.TrimPrefix(value.place, place)+" "+sideOf(value))
		}
	}
	if len(leaves) == 0 {
		return ""
	}
	return digestOfSet(leaves)
}

func (c describedChange) factsOfItems() (facts []fact) {
	for _, item := range c.items() {
		if (item.before == "" || item.after == "") && !isCreation(c.kind) {
			facts = append(facts, resizedFact(c.id, item.list))
		}
		if item.isOpen {
			facts = append(facts, openListFact(c.id, item.list))
			continue
		}
		if item.before != "" {
			facts = append(facts, lostFact(c.id, item))
		}
		if item.after != "" {
			facts = append(facts, gainedFact(c.id, item.list, item.after))
		}
	}
	return facts
}

// hasItem reports whether a record has what becomes of an item, at any index.
func (r Record) hasItem(id string, item listItem) bool {
	switch {
	case item.list == "" || item.isOpen:
		return false
	case item.after == "":
		return r.hasSide(lostFact(id, item))
	}
	return r.hasSide(gainedFact(id, item.list, item.after))
}

// isShiftedFrom reports whether a record has the value's item, and another pull request may have moved that.
func (v laggedValue) isShiftedFrom(r Reviewed) bool {
	item := v.listItem
	hasOldItem := func(one Reviewed) bool {
		return one.hasSide(lostFact(v.id, item)) || one.hasSide(gainedFact(v.id, item.list, item.before))
	}
	resizesList := func(other Reviewed) bool { return other.Pull != r.Pull && other.hasSide(resizedFact(v.id, item.list)) }
	return r.hasItem(v.id, item) && slices.ContainsFunc(v.all, resizesList) && (item.before == "" || slices.ContainsFunc(v.all, hasOldItem))
}
