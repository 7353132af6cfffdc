package record

import (
	"cmp"
	"maps"
	"slices"
)

// A record has an item with an unknown value as a content with open fields. Which item that has become shows only in its other
// fields and in its place.

// openGroup is a content with open fields, and the items off balance that it may have turned out to be.
type openGroup struct {
	open content
	// members are by their digests.
	members map[string]content
}

// openGroups has the smallest first, because its items may fit a larger one too.
func (c laggedChange) openGroups(list *describedList, b balance) []openGroup {
	groups := map[string]openGroup{}
	for _, one := range slices.Concat(list.previous, list.contents) {
		if b.surplus[one.digest] == 0 {
			continue
		}
		for _, r := range c.all {
			for _, open := range r.openContents(c.id, list, one) {
				if groups[open.digest].members == nil {
					groups[open.digest] = openGroup{open: open, members: map[string]content{}}
				}
				groups[open.digest].members[one.digest] = one
			}
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b openGroup) int {
		return cmp.Or(len(a.members)-len(b.members), cmp.Compare(a.open.digest, b.open.digest))
	})
}

// settleOpen takes a group's items for its open content, unless they are too many.
func (c laggedChange) settleOpen(list *describedList, group openGroup, b balance) {
	open := group.open
	// What is still unknown now has that content's own digest.
	stillOpen := list.gainOf(open.digest)
	gain := c.mergedGain(list, open.digest) - stillOpen
	// A record cannot tell one unknown value from another. One that only seems to repeat its base may have a new one.
	brought := -stillOpen
	for _, r := range c.pending {
		brought += r.countOf(comes, c.id, list, open.digest)
	}
	// added are new as a preview has shown. old ones are gained if the unknown value is one of them, or a revert brings it back.
	var added, old, lost []string
	for digest, one := range group.members {
		isAsPreviewed := brought > 0 && c.comesInPlace(list, one, open)
		switch surplus := b.surplus[digest]; {
		case surplus < 0 && c.hasComeInPlace(list, one, open):
			lost = append(lost, digest)
		case surplus > 0 && isAsPreviewed && list.gainOf(digest) > 0:
			added = append(added, digest)
		case surplus > 0 && (isAsPreviewed || c.wasDeployed(list, digest)):
			old = append(old, digest)
		}
	}
	addedCount := b.sumOf(added)
	if addedCount <= max(brought, gain) {
		b.settle(added, open)
	}
	if addedCount+b.sumOf(old) <= gain {
		b.settle(old, open)
	}
	// Items that are unknown as a whole may have taken each other's places in any deploy. The length of the list bounds them.
	if -b.sumOf(lost) <= max(-gain, 0)+addedCount || open.whyOpen[""] != "" {
		b.settle(lost, open)
	}
}

// wasDeployed reports whether a content was seen in the state at the preview of a pending revert, or since.
func (c laggedChange) wasDeployed(list *describedList, digest string) bool {
	return slices.ContainsFunc(c.pending, func(r Reviewed) bool {
		hasSeenIt := func(other Reviewed) bool {
			return other.DeployedAge <= r.DeployedAge && other.removes(c.id, list, digest)
		}
		return r.mayBeRevert() && (slices.ContainsFunc(c.all, hasSeenIt) || c.hasMarkSince(r.Deployed, overwrittenMark(c.id, list.slot, digest)))
	})
}

func (b balance) sumOf(digests []string) (sum int) {
	for _, digest := range digests {
		sum += b.surplus[digest]
	}
	return sum
}

func (b balance) settle(digests []string, open content) {
	for _, digest := range digests {
		b.surplus[digest] = 0
		b.standsFor[digest] = open
	}
}
