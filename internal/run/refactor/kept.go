package refactor

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// kept lists the rules against deleting what an entry covers, or has covered since the stack's last deploy.
func (m *Member) kept(ctx context.Context, history pulumi.History, tree result.Tree) []forbid.Rule {
	deployed := history.LastUp().Commit()
	rules := slices.Clone(m.rules)
	lost, err := m.lostEntries(ctx, deployed)
	if err != nil && m.present.request.Operation.Writes() {
		why := fmt.Sprintf("Git cannot tell whether a commit since the last deploy has asked to move or forget these (%v):", err)
		rules = append(rules, forbid.KeepAll(why))
	}
	left := slices.Sorted(maps.Keys(tree))
	for _, change := range m.movedIn { // A preview that is not rehearsed lacks them.
		left = append(left, change.URN)
	}
	for _, line := range slices.Concat(m.plan.planner.Declared, lost) {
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
		why := m.whyKept(ctx, line, deployed)
		if why != "" {
			rules = append(rules, forbid.Keep(covered, line.String()+" "+why))
			left = slices.DeleteFunc(left, isCovered)
		}
	}
	return append(rules, m.againstCopies(ctx, lost, deployed)...)
}

// againstCopies is for the source of a move that has been reverted. The destination's own refusal is not enough: the step may
// lack it, and the revert may have deleted its folder.
func (m *Member) againstCopies(ctx context.Context, lost stacks.Declarations, deployed string) (rules []forbid.Rule) {
	planner := m.plan.planner
	for _, line := range lost {
		isSource := line.Kind == stacks.MovedFrom && planner.Declared.NameNow(line.From) == m.project()
		if !isSource || !planner.Checkout.HadDeclared(ctx, deployed, line) {
			continue
		}
		why := fmt.Sprintf("%s has taken these away, and seems to have been reverted. %s. Or else they are made a second time:",
			line, wayBack(line, m.project(), planner.Declared.NameNow(line.Project)))
		rules = append(rules, forbid.KeepFromCreation(line.Pattern, why))
	}
	return rules
}

func wayBack(line stacks.Declaration, source, destination string) string {
	return fmt.Sprintf("To move them back, give %s the entry moved-from: {%s: [%q]}", source, destination, line.Glob)
}

// lostEntries are those that a deployed commit or a later one has had, and the checkout has not.
func (m *Member) lostEntries(ctx context.Context, deployed string) (stacks.Declarations, error) {
	planner := m.plan.planner
	since, err := planner.Checkout.DeclaredSince(ctx, deployed)
	// Taking a forget out together with its resource asks for the deletion. Deleting a whole folder does not.
	ofDeployed := planner.Checkout.DeclaredBy(ctx, deployed).Where(func(line stacks.Declaration) bool {
		return line.Kind == stacks.MovedFrom || m.Retirement != nil
	})
	var lost stacks.Declarations
	for _, line := range slices.Concat(since, ofDeployed) {
		if line.Pattern != nil && !planner.Declared.Has(line) && !lost.Has(line) {
			lost = append(lost, line)
		}
	}
	return lost, err
}

// whyKept takes an entry whose pattern fits some of the stack's resources. It is "" if that is not about them.
func (m *Member) whyKept(ctx context.Context, line stacks.Declaration, deployed string) string {
	declared := m.plan.planner.Declared
	checkout := m.plan.planner.Checkout
	isSource := declared.NameNow(line.Source()) == m.project()
	isLost := !declared.Has(line)
	if !isSource && declared.NameNow(line.Project) != m.project() {
		return m.whyKeptForOthers(ctx, line)
	}
	wasDeployedWithIt := checkout.HadDeclared(ctx, deployed, line)
	switch {
	case !isSource && !wasDeployedWithIt:
		return "brings these here, but the program does not declare them under these names:"
	case !isSource && isLost && m.mayGiveBack(ctx, line, deployed):
		return "has brought these here, and seems to have been reverted. " + wayBack(line, line.From, m.project()) + ". Or else they are deleted:"
	case !isSource:
		return ""
	case line.Kind == stacks.Forget && !isLost:
		return "covers these, so they are not deleted:"
	case line.Kind == stacks.Forget && m.Retirement != nil:
		return "is gone. Put it back, with its project, until the stack has been retired. Or else these are deleted:"
	case line.Kind == stacks.MovedFrom && wasDeployedWithIt:
		return ""
	case isLost:
		return "was taken out before this stack had obeyed it. Put it back, or these are deleted:"
	}
	return "covers these, so they are not deleted:"
}

// mayGiveBack reports whether the source of a move has changed too since a deploy, as it does when the move is reverted.
func (m *Member) mayGiveBack(ctx context.Context, line stacks.Declaration, deployed string) bool {
	planner := m.plan.planner
	source, _ := planner.Checkout.Project(ctx, planner.Declared.NameNow(line.From))
	return source != nil && planner.Checkout.HasChanged(ctx, source, deployed)
}

// whyKeptForOthers is for a mistyped source. The step that has the destination refuses that entry, but may be another.
func (m *Member) whyKeptForOthers(ctx context.Context, line stacks.Declaration) string {
	planner := m.plan.planner
	if line.Kind != stacks.MovedFrom || !planner.Declared.Has(line) {
		return ""
	}
	source, _ := planner.Checkout.Project(ctx, planner.Declared.NameNow(line.From))
	if source == nil && planner.Checkout.HasNeverHad(ctx, line.From) {
		return "names an unknown project, and may have been meant for:"
	}
	return ""
}

// DoubtLostMoves has both stacks of a move pass their gates together if its entry is gone too soon, or is reverted. Otherwise
// one would be refused its deletion while the other builds a copy. known has the last deployed commits that need no reading.
func (p *Plan) DoubtLostMoves(ctx context.Context, known map[string]string) {
	isWorthARead := p.planner.Checkout.MayHaveLostAnEntry(ctx)
	lost := make([]stacks.Declarations, len(p.Members))
	// Whatever cannot be read here fails the stack at its turn.
	_ = task.Each(len(p.Members), 2*runtime.NumCPU(), func(i int) error {
		m := p.Members[i]
		deployed, isKnown := known[m.Key()]
		if !isKnown && m.isInStep && isWorthARead {
			history, _ := m.stored.history()
			deployed = history.LastUp().Commit()
		}
		entries, _ := m.lostEntries(ctx, deployed)
		lost[i] = entries.Where(func(line stacks.Declaration) bool {
			if line.Kind != stacks.MovedFrom || m.whyKept(ctx, line, deployed) == "" {
				return false
			}
			resources, _ := m.resources()
			return len(coveredBy(line, resources)) > 0
		})
		return nil
	})
	for i, lines := range lost {
		for _, line := range lines {
			p.Members[i].hasLostMove = true
			p.concern(line)
		}
	}
}
