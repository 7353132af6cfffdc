package record

import (
	"maps"
	"slices"
)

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
	for _, one := range slices.Concat(list.previous, list.contents) {
		b.surplus[one.digest] = list.gainOf(one.digest) - c.mergedGain(list, one.digest)
	}
	for _, group := range c.openGroups(list) {
		c.settleOpen(list, group, &b)
	}
	for index, one := range list.contents {
		if list.keeps(index) && b.surplus[one.digest] > 0 {
			b.keepsWhatIsToGo = true
		}
	}
	b.isSound = c.isLengthRight(list) && !b.keepsWhatIsToGo && c.keepsOrder(list, b)
	return b
}

// ownGains are what each pending pull request has itself added of a content, in the order of their merges. They are nil if
// that depends on commits out of reach.
func (c laggedChange) ownGains(list *describedList, digest string) (gains []int) {
	// totals are by the ages of commits, and count from the oldest that was searched.
	totals := map[int]int{}
	for age := c.searched - 1; age >= 0; age-- {
		totals[age] = totals[age+1]
		for _, r := range c.mergedAt(age) {
			if r.DeployedAge > c.searched && r.names(c.id, list, digest) {
				return nil
			}
			previewed := totals[max(r.DeployedAge, age+1)] + r.gainOf(c.id, list, digest)
			own := previewed - totals[max(r.BaseAge, age+1)]
			totals[age] += own
			if c.isPending(r) {
				gains = append(gains, own)
			}
		}
	}
	return gains
}

func (c laggedChange) mergedGain(list *describedList, digest string) (sum int) {
	for _, gain := range c.ownGains(list, digest) {
		sum += gain
	}
	return sum
}

// keepsOrder leaves out the items that the pull requests add, remove or move. Equal items, such as the flags of a command,
// are held only against each other: one of them can go with one item and come with another.
func (c laggedChange) keepsOrder(list *describedList, b balance) bool {
	before := countByDigest(list.previous)
	after := countByDigest(list.contents)
	mayMove := remembered(func(digest string) bool {
		_, wasOpen := b.standsFor[digest]
		moves := func(r Reviewed) bool {
			return r.names(c.id, list, digest) && (after[digest] > 1 || r.gainOf(c.id, list, digest) == 0)
		}
		isChange := func(gain int) bool { return gain != 0 }
		return wasOpen || before[digest] != after[digest] || slices.ContainsFunc(c.all, moves) || slices.ContainsFunc(c.ownGains(list, digest), isChange)
	})
	onlyMoves := maps.Equal(before, after)
	order := func(contents []content) []string {
		var single, repeated []string
		for _, one := range contents {
			switch {
			case mayMove(one.digest):
			case after[one.digest] > 1 && !onlyMoves:
				repeated = append(repeated, one.digest)
			default:
				single = append(single, one.digest)
			}
		}
		return slices.Concat(single, repeated)
	}
	return slices.Equal(order(list.previous), order(list.contents))
}

func countByDigest(contents []content) map[string]int {
	counts := map[string]int{}
	for _, one := range contents {
		counts[one.digest]++
	}
	return counts
}
