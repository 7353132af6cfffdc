package record

import "slices"

// Two previews can pair the old and the new items of a list in different ways. What they agree on is how many with each
// content it gains or loses. A preview has that of its own pull request, plus that of the merges which were not yet deployed.

// balance holds what a change does to a list against what the merges since the last deploy do to it.
type balance struct {
	// surplus is, by digest, how many more items the list gains than it should. It is negative if it loses too many.
	surplus map[string]int
	// standsFor has, by digest, the content with open fields that an item has turned out to be.
	standsFor map[string]content
	// keepsWhatIsToGo means that the list keeps an item that a merge removes or edits. Another one could go in its place.
	keepsWhatIsToGo bool
	// isSound means that it keeps no such item, and has the right order and length. With another, an edit could pass as a removal.
	isSound bool
}

func (c laggedChange) newBalance(list *describedList) balance {
	b := balance{surplus: map[string]int{}, standsFor: map[string]content{}}
	for digest := range list.distinct() {
		b.surplus[digest] = list.gainOf(digest) - c.mergedGain(list, digest)
	}
	for _, group := range c.openGroups(list) {
		c.settleOpen(list, group, &b)
	}
	for index, one := range list.newItems {
		if list.keeps(index) && b.surplus[one.digest] > 0 {
			b.keepsWhatIsToGo = true
		}
	}
	b.isSound = c.isLengthRight(list) && !b.keepsWhatIsToGo && c.keepsOrder(list, b)
	return b
}

// mergedGain is how many items with a content the pending pull requests add together.
func (c laggedChange) mergedGain(list *describedList, digest string) (gain int) {
	// The merges that were pending at its preview are out of reach. It may only repeat them.
	isCutOff := func(r Reviewed) bool { return r.DeployedAge > c.searched && r.names(c.id, list, digest) }
	// totals are by the ages of commits, and count from the oldest that was searched.
	totals := map[int]int{}
	// none is the total at which the list has no such item.
	none := -maxItems
	for age := c.searched - 1; age >= 0; age-- {
		totals[age] = totals[age+1]
		for _, r := range c.mergedAt(age) {
			mayHideIt := r.hasSide(openListFact(c.id, list.slot)) && !r.names(c.id, list, digest)
			if mayHideIt || isCutOff(r) || slices.ContainsFunc(c.pendingAt(r), isCutOff) {
				continue
			}
			deployed := totals[max(r.DeployedAge, age+1)]
			previewed := deployed + r.gainOf(c.id, list, digest)
			if previewed != deployed && !r.hasSide(twinFact(c.id, list.slot, digest)) {
				none = min(deployed, previewed, totals[age])
			}
			// Two pull requests that edit one item side by side both make its content go.
			own := max(previewed-totals[max(r.BaseAge, age+1)], none-totals[age])
			totals[age] += own
			if c.isPending(r) {
				gain += own
			}
		}
	}
	return gain
}

// keepsOrder leaves out the items that the pending pull requests add, remove or move, or may have put back.
func (c laggedChange) keepsOrder(list *describedList, b balance) bool {
	recent := slices.Clone(c.pending)
	for _, r := range c.pending {
		recent = append(recent, c.pendingAt(r)...)
	}
	before := countByDigest(list.oldItems)
	after := countByDigest(list.newItems)
	mayMove := map[string]bool{}
	for digest, one := range list.distinct() {
		_, wasOpen := b.standsFor[digest]
		namesIt := func(r Reviewed) bool {
			isThere := func(open content) bool { return c.bringsNear(r, nil, list, open, indexesOf(one, list.newItems)) }
			return r.names(c.id, list, digest) || slices.ContainsFunc(r.openContents(c.id, list, one), isThere)
		}
		mayMove[digest] = wasOpen || before[digest] != after[digest] || slices.ContainsFunc(recent, namesIt)
	}
	order := func(contents []content) (digests []string) {
		for _, one := range contents {
			if !mayMove[one.digest] {
				digests = append(digests, one.digest)
			}
		}
		return digests
	}
	return slices.Equal(order(list.oldItems), order(list.newItems))
}
