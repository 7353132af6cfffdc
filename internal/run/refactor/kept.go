package refactor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// kept lists the rules against deleting what an entry covers, or has covered since the stack's last deploy.
func (m *Member) kept(ctx context.Context, history pulumi.History, tree result.Tree) []forbid.Rule {
	planner := m.plan.planner
	deployed := history.LastUp().Commit()
	rules := slices.Clone(m.rules)
	earlier, err := planner.Checkout.DeclaredSince(ctx, deployed)
	if err != nil && m.present.request.Operation.Writes() {
		why := fmt.Sprintf("Git cannot tell whether a commit since the last deploy has asked to move or forget these (%v):", err)
		rules = append(rules, forbid.KeepAll(why))
	}
	left := slices.Sorted(maps.Keys(tree))
	for _, change := range m.movedIn { // A preview that is not rehearsed lacks them.
		left = append(left, change.URN)
	}
	for i, line := range slices.Concat(planner.Declared, earlier) {
		if line.Pattern == nil {
			continue
		}
		isCovered := func(urn string) bool {
			return covers(line, tree, urn) || (line.Project == m.project() && has(m.movedIn, result.MoveIn, urn))
		}
		covered := slices.DeleteFunc(slices.Clone(left), func(urn string) bool { return !isCovered(urn) })
		if len(covered) == 0 {
			continue
		}
		why := m.whyKept(ctx, line, deployed, i >= len(planner.Declared))
		if why != "" {
			rules = append(rules, forbid.Keep(covered, line.String()+" "+why))
			left = slices.DeleteFunc(left, isCovered)
		}
	}
	return rules
}

// whyKept takes an entry whose pattern fits some of the stack's resources. It is "" if that is not about them.
func (m *Member) whyKept(ctx context.Context, line stacks.Declaration, deployed string, isTakenOut bool) string {
	planner := m.plan.planner
	isSource := planner.Declared.NameNow(line.Source()) == m.project()
	isDestination := !isSource && planner.Declared.NameNow(line.Project) == m.project()
	switch {
	case isSource && isTakenOut:
		return "was taken out before this stack had obeyed it. Put it back, or these are deleted:"
	case isSource:
		return "covers these, so they are not deleted:"
	case isDestination && !planner.Checkout.HadDeclared(ctx, deployed, line):
		return "brings these here, but the program does not declare them under these names:"
	case isDestination || isTakenOut || line.Kind != stacks.MovedFrom:
		return ""
	}
	// The step that has the destination refuses this entry, but may be another.
	source, _ := planner.Checkout.Project(ctx, planner.Declared.NameNow(line.From))
	if source == nil && planner.Checkout.HasNeverHad(ctx, line.From) {
		return "names an unknown project, and may have been meant for:"
	}
	return ""
}
