package refactor

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// Only a preview can tell whether a program has dropped a resource. So the plan only lists those that may be forgotten, and
// the rest is done when the stack has its turn.

func (m *Member) planForgetting(ctx context.Context) error {
	for _, line := range m.plan.planner.Declared.Of(m.project(), stacks.Forget) {
		if line.IsOnlyForOtherStacks(pulumi.ShortName(m.present.stack.Name)) {
			continue
		}
		resources, err := m.withArriving()
		if err != nil {
			return err
		}
		covered := coveredBy(line, resources)
		for _, one := range covered {
			m.spare(one.URN, result.Forget, "")
			m.spare(inProject(one.Provider, m.project()), result.Forget, "")
		}
		if len(covered) > 0 && m.entry.Kind == "" {
			m.entry = line
		}
		if len(covered) == 0 && len(resources) > 0 && m.isNewToStack(ctx, line) {
			why := fmt.Sprintf("%s: the pattern matches nothing in %s", line, m.Key())
			m.warnf("%s.", why)
			m.rules = append(m.rules, forbid.KeepAll(why+", and may have been meant for:"))
		}
	}
	return nil
}

// isNewToStack reports whether no run can have obeyed an entry yet.
func (m *Member) isNewToStack(ctx context.Context, line stacks.Declaration) bool {
	history, _ := m.stored.history()
	hasRunWithIt := slices.ContainsFunc(history.SinceLastDeploy(), func(update pulumi.Update) bool {
		return update.IsUp() && m.plan.planner.Checkout.HadDeclared(ctx, update.Commit(), line)
	})
	return !hasRunWithIt && !m.hasShrunk()
}

// spare has a resource only taken out of the state if the program drops it. It does nothing for "" and for a default provider.
func (m *Member) spare(urn, op, otherStack string) {
	if urn != "" && !result.IsDefaultProvider(urn) {
		m.dropped[urn] = result.Change{URN: urn, Op: op, Progress: result.Planned, OtherStack: otherStack}
		m.IsConcerned = true
	}
}

// MayForget reports whether the stack needs a preview before its update.
func (m *Member) MayForget() bool { return len(m.dropped) > 0 }

// ToForget lists the URNs that such a preview shows to be due.
func (m *Member) ToForget(preview *result.Result) (urns []string) {
	for _, change := range preview.Changes {
		if m.dropped[change.URN].Op == change.Op {
			urns = append(urns, change.URN)
		}
	}
	return urns
}

// Forget takes those resources out of the state that no other needs. It returns the rest, which can go once an update has left
// them out. isAfterUpdate says that there has just been one.
func (m *Member) Forget(ctx context.Context, request deploy.Request, urns []string, isAfterUpdate bool) (rest []string, err error) {
	if err := m.checkEditable(ctx); err != nil {
		return nil, err
	}
	at := open(request)
	err = at.admit(ctx)
	if err == nil {
		err = at.session.Announce(ctx)
	}
	if err != nil {
		return nil, err
	}
	err = at.repeat(ctx, func() (edit, error) {
		state, err := at.look(ctx)
		var free []string
		free, rest = splitByNeed(state.All(), urns)
		if err != nil || len(free) == 0 {
			return nil, err
		}
		return func() error { return at.stack.Forget(ctx, at.run, free) }, at.checkIdle(ctx, state)
	})
	if err == nil && isAfterUpdate && len(rest) == len(urns) {
		return nil, result.Fail(result.ReasonInput, fmt.Sprintf("%s: resources that stay still depend on %s.", m.entry, labelsOf(rest)),
			"Deploy the whole stack, or forget those too.")
	}
	for _, urn := range urns {
		if err == nil && !slices.Contains(rest, urn) {
			request.Log.Infof("Took %s out of the state.", result.Label(urn))
			m.done = append(m.done, m.dropped[urn])
		}
	}
	return rest, err
}

// splitByNeed sorts those of some URNs that a state has by whether a resource that stays needs them. What a program has only
// looked up for one of them goes with it.
func splitByNeed(resources []pulumi.Resource, urns []string) (free, needed []string) {
	isAskedFor := map[string]bool{}
	for _, urn := range urns {
		isAskedFor[urn] = true
	}
	isNeeded := map[string]bool{}
	for _, one := range slices.Backward(resources) {
		goes := isAskedFor[one.URN] || (one.IsRead && isAskedFor[one.Parent])
		if goes && !isNeeded[one.URN] {
			free = append(free, one.URN)
			continue
		}
		if isAskedFor[one.URN] {
			needed = append(needed, one.URN)
		}
		for _, urn := range one.Needs {
			isNeeded[urn] = true
		}
	}
	return free, needed
}
