package record

import (
	"cmp"
	"maps"
	"slices"
)

// A record has an item with an unknown value as a content with open fields. Which item that has become shows only in its other
// fields and in its place.

// openGroup is a content with open fields, and the items off balance that it may have turned out to be, by their digests.
type openGroup struct {
	open    content
	members map[string]bool
}

// openGroups has the smallest first, because its items may fit a larger one too.
func (c laggedChange) openGroups(list *describedList, b balance) []openGroup {
	groups := map[string]openGroup{}
	for _, one := range slices.Concat(list.previous, list.contents) {
		if b.surplus[one.digest] == 0 {
			continue
		}
		fitting := map[string]content{}
		for _, r := range c.all {
			for _, open := range r.openContents(c.id, list, one) {
				fitting[open.digest] = open
			}
		}
		for digest, open := range fitting {
			isInPlace := c.comesInPlace
			if b.surplus[one.digest] < 0 {
				isInPlace = c.hasComeInPlace
			}
			if !isInPlace(list, one, open) {
				continue
			}
			if groups[digest].members == nil {
				groups[digest] = openGroup{open: open, members: map[string]bool{}}
			}
			groups[digest].members[one.digest] = true
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b openGroup) int {
		return cmp.Or(len(a.members)-len(b.members), cmp.Compare(a.open.digest, b.open.digest))
	})
}

// settleOpen takes a group's items for its open content, unless they are too many.
func (c laggedChange) settleOpen(list *describedList, group openGroup, b balance) {
	var gained, lost int
	keepsSome := false
	for digest := range group.members {
		gained += max(b.surplus[digest], 0)
		lost += max(-b.surplus[digest], 0)
		keepsSome = keepsSome || (b.surplus[digest] > 0 && list.gainOf(digest) <= 0)
	}
	// A record cannot tell one unknown value from another. So one that brings the content may also put a new item in the
	// place of one that was deployed for it.
	swapped := 0
	for _, r := range c.pending {
		swapped += r.countOf(comes, c.id, list, group.open.digest)
	}
	swapped = min(swapped, lost)
	if keepsSome {
		swapped = 0
	}
	room := c.mergedGain(list, group.open.digest) - list.gainOf(group.open.digest)
	// The length of the list bounds what it loses.
	if gained > 0 && (gained > room+swapped || lost > swapped) {
		return
	}
	for digest := range group.members {
		if b.surplus[digest] != 0 {
			b.surplus[digest] = 0
			b.standsFor[digest] = group.open
		}
	}
}
