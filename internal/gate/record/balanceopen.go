package record

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// A record has an item with an unknown value as a content with open fields. Which item that has become shows only in its other
// fields and in its place.

// openGroup is a content with open fields, and the items that it may have turned out to be.
type openGroup struct {
	open content
	// members are by their digests.
	members map[string]content
}

// openGroups has the smallest first, because its items may fit a larger one too.
func (c laggedChange) openGroups(list *describedList) []openGroup {
	groups := map[string]openGroup{}
	for _, one := range list.distinct() {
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

// role is what an item has to do with an open content that it fits.
type role int

const (
	unrelated role = iota
	// isAdded is new where a preview has shown the open content.
	isAdded
	// isOld is one that the state has or had. The unknown value has turned out to be that, or a revert brings it back.
	isOld
	// isLost and stays are what an earlier deploy may have made of the open content.
	isLost
	stays
)

func (c laggedChange) roleOf(list *describedList, one, open content, surplus int) role {
	isNew := list.gainOf(one.digest) > 0
	isBrought := slices.ContainsFunc(c.pending, func(r Reviewed) bool { return r.brings(c.id, list, open.digest) })
	if surplus > 0 && isBrought && c.comesInPlace(list, one, open) {
		if isNew {
			return isAdded
		}
		return isOld
	}
	if !c.mayHaveComeAs(list, one, open) {
		return unrelated
	}
	// Whatever a list keeps would fit an item that is unknown as a whole, so only the very index says anything.
	isKept := list.gainOf(one.digest) == 0
	isAnyKept := isKept && open.isWhollyOpen()
	shifting := c.deployed()
	if isAnyKept {
		shifting = nil
	}
	if !isNew && !c.hasComeInPlace(list, one, open, shifting) {
		return unrelated
	}
	switch {
	case surplus > 0 && c.wasDeployed(list, one.digest):
		return isOld
	case surplus < 0:
		return isLost
	case surplus == 0 && (isNew || isKept) && !isAnyKept:
		return stays
	}
	return unrelated
}

// settleOpen takes a group's items for its open content, unless they are too many.
func (c laggedChange) settleOpen(list *describedList, group openGroup, b *balance) {
	open := group.open
	// What is still unknown now has that content's own digest.
	stillOpen := list.gainOf(open.digest)
	gain := c.mergedGain(list, open.digest) - stillOpen
	// A record cannot tell one unknown value from another. One that only seems to repeat its base may have a new one.
	brought := -stillOpen
	for _, r := range c.pending {
		brought += r.countOf(comes, c.id, list, open.digest)
	}
	digests := map[role][]string{}
	surplus := map[role]int{}
	for digest, one := range group.members {
		its := c.roleOf(list, one, open, b.surplus[digest])
		digests[its] = append(digests[its], digest)
		surplus[its] += b.surplus[digest]
	}
	if surplus[isAdded] <= max(brought, gain) {
		b.settle(digests[isAdded], open)
	}
	if surplus[isAdded]+surplus[isOld] <= gain {
		b.settle(digests[isOld], open)
	}
	// Any deploy may have changed such items without a record's showing it. The length of the list bounds them.
	mayHaveChanged := open.isWhollyOpen() || slices.Contains(slices.Collect(maps.Values(open.whyOpen)), result.IsVolatile)
	if -surplus[isLost] <= max(-gain, 0)+surplus[isAdded] || mayHaveChanged {
		b.settle(digests[isLost], open)
	}
	if len(digests[stays]) > 0 && surplus[isLost] > gain {
		b.keepsWhatIsToGo = true
	}
}

// mayHaveComeAs reports whether an item may be what a deploy has made of an open content: no record knew it before.
func (c laggedChange) mayHaveComeAs(list *describedList, one, open content) bool {
	return slices.ContainsFunc(c.all, func(r Reviewed) bool {
		knowsIt := func(other Reviewed) bool {
			hasSeenItEarlier := other.DeployedAge > r.Age && other.removes(c.id, list, one.digest)
			return other.Age <= r.Age && (hasSeenItEarlier || other.brings(c.id, list, one.digest))
		}
		return !c.isPending(r) && r.brings(c.id, list, open.digest) && !slices.ContainsFunc(c.all, knowsIt)
	})
}

// wasDeployed reports whether a content was seen in the state at the preview of a pending revert, or since.
func (c laggedChange) wasDeployed(list *describedList, digest string) bool {
	return slices.ContainsFunc(c.pending, func(r Reviewed) bool {
		hasSeenIt := func(other Reviewed) bool {
			return other.DeployedAge <= r.DeployedAge && other.removes(c.id, list, digest)
		}
		hasMark := c.firstMark(r, markOfItem(c.id, list, digest)) != ""
		mayBringItBack := r.mayBeRevert() && r.gainOf(c.id, list, digest) >= 0
		return mayBringItBack && (hasMark || slices.ContainsFunc(c.all, hasSeenIt))
	})
}

func (b balance) settle(digests []string, open content) {
	for _, digest := range digests {
		b.surplus[digest] = 0
		b.standsFor[digest] = open
	}
}
