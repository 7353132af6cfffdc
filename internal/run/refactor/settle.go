package refactor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// settle works out the moves, and changes holdings to what the stacks will have after them. A stack that lags behind may have
// to pass a resource on through several projects.
func settle(claims []*claim, holdings map[*Member][]pulumi.Resource) (moves []*move, err error) {
	// hasLeft has the URNs of the resources that have been moved away.
	hasLeft := map[string]stacks.Declaration{}
	for {
		count := len(moves)
		for _, one := range claims {
			next, err := nextMove(one, claims, holdings[one.source])
			if err == nil && next != nil {
				err = next.apply(one.line, holdings, hasLeft)
				moves = append(moves, next)
			}
			if err != nil {
				return nil, err
			}
		}
		if len(moves) == count {
			return moves, nil
		}
	}
}

// nextMove has what all entries between the two stacks of one claim take from some resources. It is nil for nothing.
func nextMove(c *claim, claims []*claim, resources []pulumi.Resource) (*move, error) {
	if len(coveredBy(c.line, resources)) == 0 {
		return nil, nil
	}
	taken := map[string]pulumi.Resource{}
	rivals := c.source.plan.planner.Declared.Of(c.source.project(), stacks.Forget)
	for _, other := range claims {
		switch {
		case other.source != c.source:
		case other.destination != c.destination:
			rivals = append(rivals, other.line)
		default:
			covered := coveredBy(other.line, resources)
			other.hasMatched = other.hasMatched || len(covered) > 0
			maps.Copy(taken, byURN(covered))
		}
	}
	for _, rival := range rivals {
		shared := slices.DeleteFunc(urnsOf(coveredBy(rival, resources)), func(urn string) bool { return taken[urn].URN == "" })
		if len(shared) > 0 {
			return nil, refuse(c.line, fmt.Sprintf("%s is also claimed by %s.", labelsOf(shared), rival), "Narrow one of the two patterns.")
		}
	}
	next := &move{source: c.source, destination: c.destination}
	newURNs := map[string]string{}
	for _, one := range resources {
		if result.IsProvider(one.URN) && taken[one.Parent].URN != "" {
			return nil, refuse(c.line, fmt.Sprintf("Pulumi cannot move %s, because the provider %s is its child.", result.Label(one.Parent), result.Label(one.URN)),
				"First deploy that provider without a parent, and with an alias for its present URN. Then move the rest.")
		}
		if taken[one.URN].URN == "" {
			continue
		}
		if one.IsOldCopy {
			return nil, refuse(c.line, result.Label(one.URN)+" has been replaced, and its old copy is not deleted yet.",
				"Deploy "+c.source.Key()+" at the commit before the move, and then this one.")
		}
		moved := one
		moved.Parent = newURNs[one.Parent]
		moved.URN = movedTo(one.URN, c.destination.project(), moved.Parent)
		newURNs[one.URN] = moved.URN
		next.before = append(next.before, one)
		next.after = append(next.after, moved)
	}
	return next, nil
}

// apply lets a resource pass that the destination already has with the same id: an interrupted move has put it there.
func (v *move) apply(line stacks.Declaration, holdings map[*Member][]pulumi.Resource, hasLeft map[string]stacks.Declaration) error {
	present := byURN(holdings[v.destination])
	for i, one := range v.after {
		earlier, isComingBack := hasLeft[one.URN]
		twin, hasTwin := present[one.URN]
		switch {
		case isComingBack:
			return refuse(line, fmt.Sprintf("%s is also claimed by %s.", result.Label(one.URN), earlier), "Take out the one that no longer holds.")
		case hasTwin && twin.ID != one.ID:
			return refuse(line, fmt.Sprintf("%s already has another %s.", v.destination.Key(), result.Label(one.URN)),
				"If both are needed, narrow the pattern. If one is a copy that was made by mistake, find out which, and destroy that with target.")
		case !hasTwin:
			holdings[v.destination] = append(holdings[v.destination], one)
		}
		hasLeft[v.before[i].URN] = line
	}
	gone := byURN(v.before)
	holdings[v.source] = slices.DeleteFunc(holdings[v.source], func(one pulumi.Resource) bool { return gone[one.URN].URN != "" })
	return nil
}
