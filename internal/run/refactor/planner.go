// Package refactor carries out what stackhand.yaml asks of the states: renamed-from, moved-from, forget and retire.
//
// Nothing records how far such work has got. Each run looks at the states, and does what is left. So every edit has to
// leave them in a shape that the next run can read.
package refactor

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// Planner has what the plans of one step share.
type Planner struct {
	Checkout *stacks.Checkout
	Declared stacks.Declarations
	// Repository is "owner/name", or "".
	Repository string
	// Open gives the request for a stack of the checkout that the step lacks. It is only read from.
	Open func(stacks.Named) deploy.Request
	// GuardOrphan gives a request the guards for a stack whose project is gone.
	GuardOrphan func(deploy.Request) deploy.Request

	// listings has the function that lists the stacks, for each route to a backend.
	listings sync.Map
}

// Plan is what is left to do for the stacks of one name.
type Plan struct {
	// Members start with the step's stacks, in the order in which they were given.
	Members []*Member
	// Problem is why no entry must be obeyed. It fails each member that IsConcerned.
	Problem error

	planner *Planner
	// moves are in the order in which they can be made.
	moves []*move
}

// Plan takes the requests of the step's stacks of one name. It reads nothing for those that no entry is about.
func (p *Planner) Plan(ctx context.Context, requests []deploy.Request) *Plan {
	plan := &Plan{planner: p}
	for _, request := range requests {
		member := plan.add(ctx, request)
		member.isInStep = true
	}
	inStep := slices.Clone(plan.Members)
	ofOwn := planEach(ctx, inStep, (*Member).planOwn)
	ofMoves := plan.planMoves(ctx)
	// A stack that lags behind may be about to get a resource that its program has already dropped.
	ofForgetting := planEach(ctx, inStep, (*Member).planForgetting)
	plan.Problem = joined(slices.Concat(ofOwn, []error{ofMoves}, ofForgetting)...)
	if plan.Problem == nil {
		plan.Problem = plan.checkEdited(ctx)
	}
	// A wrong entry may have been meant for any stack, and that would delete what was to be kept.
	for _, m := range plan.Members {
		m.IsConcerned = m.IsConcerned || result.ReasonOf(plan.Problem) == result.ReasonInput
	}
	return plan
}

// planEach does so side by side.
func planEach(ctx context.Context, members []*Member, plan func(*Member, context.Context) error) (problems []error) {
	problems = make([]error, len(members))
	bug := task.Each(len(members), 2*runtime.NumCPU(), func(i int) error {
		problems[i] = plan(members[i], ctx)
		members[i].IsConcerned = members[i].IsConcerned || problems[i] != nil
		return nil
	})
	return append(problems, bug)
}

// joined has each different cause once, and the reason and the next step of the first.
func joined(problems ...error) error {
	var all result.Result
	for _, problem := range problems {
		isNew := problem != nil && (all.Failure == nil || !strings.Contains(all.Failure.Error(), problem.Error()))
		if isNew {
			all.AddFailure(problem)
		}
	}
	if all.Failure == nil {
		return nil
	}
	return all.Failure
}

// NeedsRehearsal reports whether several stacks have to pass their gates before any of them is changed.
func (p *Plan) NeedsRehearsal() bool {
	return slices.ContainsFunc(p.Members, func(m *Member) bool { return m.IsEdited() || len(m.awaited) > 0 || m.hasLostMove })
}

func (p *Plan) edited() []*Member {
	return slices.DeleteFunc(slices.Clone(p.Members), func(m *Member) bool { return !m.IsEdited() })
}

// checkEdited refuses what goes for every rename and move.
func (p *Plan) checkEdited(ctx context.Context) error {
	for _, m := range p.edited() {
		if err := m.checkEditable(ctx); err != nil {
			return err
		}
		operation := m.present.request.Operation
		if m.isInStep && operation.IsPartial() {
			return refuse(m.entry, "The state of "+m.Key()+" has to be edited first, which a run of only some of its resources does not do.",
				"Run it without target and exclude.")
		}
		state, _ := m.stored.state()
		if state == nil && operation.Writes() && !m.present.request.Create {
			return result.Fail(result.ReasonStackNotFound, fmt.Sprintf("%s: there is no stack %s to move resources to.", m.entry, m.Key()),
				nothingChanged+"Create it, or set upsert: true.")
		}
	}
	return nil
}

// allStacks lists a backend once in a step.
func (p *Planner) allStacks(ctx context.Context, stack pulumi.Stack) ([]pulumi.Listed, error) {
	list := sync.OnceValues(func() ([]pulumi.Listed, error) { return stack.AllStacks(ctx, pulumi.OrganizationOf(stack.Name)) })
	first, _ := p.listings.LoadOrStore(stack.Route(), list)
	return first.(func() ([]pulumi.Listed, error))()
}

const nothingChanged = "Nothing was changed. "

func refuse(line stacks.Declaration, why, nextStep string) error {
	return result.Fail(result.ReasonInput, line.String()+": "+why, nothingChanged+nextStep)
}
