package refactor

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// claim is an entry of moved-from that no deploy has obeyed yet, with its two stacks.
type claim struct {
	line stacks.Declaration
	// source is nil if the backend is known to lack it.
	source, destination *Member
	hasMatched          bool
}

// move takes some resources from one stack to another.
type move struct {
	source, destination *Member
	// before has them as they are in the source, and after, in the same order, as they will be.
	before, after []pulumi.Resource
	// writes are set by a rehearsal on a copy. The destination's comes first.
	writes []write
}

func (p *Plan) planMoves(ctx context.Context) error {
	var claims []*claim
	var problems []error
	for _, line := range p.planner.Declared {
		if line.Kind != stacks.MovedFrom {
			continue
		}
		found, err := p.claimOf(ctx, line)
		if found != nil || err != nil {
			p.concern(line)
			problems = append(problems, err)
		}
		if found != nil && err == nil {
			claims = append(claims, found)
		}
	}
	if err := joined(problems...); err != nil || len(claims) == 0 {
		return err
	}
	holdings, err := p.holdings(claims)
	if err == nil {
		p.moves, err = settle(claims, holdings)
	}
	problems = append(problems, err)
	for _, one := range claims {
		if err == nil {
			problems = append(problems, p.checkClaim(ctx, one, holdings))
		}
	}
	for _, one := range p.moves {
		one.note()
	}
	return joined(problems...)
}

func (p *Plan) concern(line stacks.Declaration) {
	for _, m := range []*Member{p.memberOf(line.Project), p.memberOf(line.From)} {
		if m != nil {
			m.IsConcerned = true
		}
	}
}

// memberOf takes a project's present name, or an earlier one.
func (p *Plan) memberOf(project string) *Member {
	i := slices.IndexFunc(p.Members, func(m *Member) bool { return m.project() == p.planner.Declared.NameNow(project) })
	if i < 0 {
		return nil
	}
	return p.Members[i]
}

// claimOf is nil for an entry that is done, or about none of the step's stacks.
func (p *Plan) claimOf(ctx context.Context, line stacks.Declaration) (_ *claim, err error) {
	found := &claim{line: line, source: p.memberOf(line.From), destination: p.memberOf(line.Project)}
	own := found.source
	if own == nil || !own.isInStep {
		own = found.destination
	}
	if own == nil || !own.isInStep || line.IsOnlyForOtherStacks(pulumi.ShortName(own.present.stack.Name)) {
		return nil, nil
	}
	if found.source == found.destination {
		return nil, refuse(line, "That is this project's own earlier name.", "Take the entry out.")
	}
	isDone, err := own.wasDeployedWith(ctx, line)
	if err != nil || isDone {
		return nil, err
	}
	if found.destination == nil {
		found.destination, err = p.addOutsider(ctx, own, line.Project)
	}
	if found.source == nil && err == nil {
		found.source, err = p.addOutsider(ctx, own, line.From)
	}
	if found.source != nil && err == nil {
		isDone, err = found.source.wasDeployedWith(ctx, line)
	}
	if err != nil || isDone {
		return nil, err
	}
	return found, p.checkSourceIsKnown(ctx, found)
}

// addOutsider adds the stack of another project that has the same name as one of the step. It is nil if that is known not to
// exist.
func (p *Plan) addOutsider(ctx context.Context, beside *Member, project string) (*Member, error) {
	project = p.planner.Declared.NameNow(project)
	living, err := p.planner.Checkout.Project(ctx, project)
	if err != nil {
		return nil, result.Because(result.ReasonInput, err)
	}
	if living != nil {
		name := pulumi.ShortName(beside.present.stack.Name)
		organization := pulumi.OrganizationOf(beside.present.stack.Name)
		if organization != "" {
			name = path.Join(organization, project, name)
		}
		m := p.add(ctx, p.planner.Open(stacks.Named{Project: living, Name: name}))
		if m.present.stack.Problem == nil {
			err = m.planRename(ctx)
		}
		// The rename is left to the step that has the stack.
		m.isOnlyRead = true
		return m, err
	}
	at, err := beside.present.ofProject(ctx, project)
	if at == nil {
		return nil, err
	}
	m := p.add(ctx, p.planner.GuardOrphan(at.request))
	m.isOrphan = true
	return m, nil
}

// checkSourceIsKnown refuses a name that may be mistyped. The real source would delete what was meant to be moved.
func (p *Plan) checkSourceIsKnown(ctx context.Context, c *claim) error {
	if c.source != nil {
		state, err := c.source.stored.state()
		if err != nil || state != nil || !c.source.isOrphan {
			return err
		}
	}
	hasHad, _ := p.planner.Checkout.HasHadProject(ctx, c.line.From)
	if hasHad {
		return nil
	}
	return unknownProject(c.line)
}

// holdings reads the resources of the claims' stacks.
func (p *Plan) holdings(claims []*claim) (map[*Member][]pulumi.Resource, error) {
	holdings := map[*Member][]pulumi.Resource{}
	for _, one := range claims {
		for _, m := range []*Member{one.source, one.destination} {
			if m == nil {
				continue
			}
			resources, err := m.resources()
			// Nothing can be moved to a stack that the step lacks, and this job may have no right to its state.
			if err != nil && (m.isInStep || m == one.source) {
				return nil, fmt.Errorf("%s: cannot read %s: %w", one.line, m.Key(), err)
			}
			holdings[m] = resources
		}
	}
	return holdings, nil
}

const correctIt = "Correct the entry. If it is only for some stacks, start its pattern with urn:pulumi:STACK::. If it has nothing left to move, take it out."

// checkClaim takes the holdings as they will be after all moves.
func (p *Plan) checkClaim(ctx context.Context, c *claim, holdings map[*Member][]pulumi.Resource) error {
	if c.hasMatched {
		return c.checkCanMove()
	}
	// An interrupted run may have made the move, and others after it.
	for m, resources := range holdings {
		if p.takesFrom(m, c.destination) && len(coveredBy(c.line, resources)) > 0 {
			c.spareProviders(resources)
			return nil
		}
	}
	// An alias may have given the resources other names there, and then the source's own deploy has failed.
	if c.destination.hasPassedChecksOf(ctx, c.line) {
		c.spareProviders(holdings[c.destination])
		return nil
	}
	for _, m := range p.Members {
		resources, _ := m.resources() // Its own job fails for that.
		meant := urnsOf(coveredBy(c.line, resources))
		if len(meant) > 0 {
			return refuse(c.line, fmt.Sprintf("The pattern matches nothing in %s, but it is %s that has %s.", c.line.From, m.Key(), labelsOf(meant)), correctIt)
		}
	}
	if len(holdings[c.source]) == 0 {
		return c.checkSourceIsNew()
	}
	if !c.source.isInStep { // Nothing would show what it was meant for.
		return refuse(c.line, "The pattern matches nothing in either stack, and this step lacks "+c.source.Key()+".", correctIt)
	}
	if c.source.hasShrunk() && c.destination.isInStep {
		return refuse(c.line, "The pattern matches nothing in either stack, and "+c.source.Key()+" has lost resources since its last deploy.", correctIt)
	}
	why := fmt.Sprintf("%s: the pattern matches nothing in %s or %s", c.line, c.source.Key(), c.destination.Key())
	c.source.warnf("%s.", why)
	c.source.rules = append(c.source.rules, forbid.KeepAll(why+", and may have been meant for:"))
	if c.destination.isInStep {
		c.destination.awaited = append(c.destination.awaited, c.line)
	}
	return nil
}

// checkSourceIsNew is for a source without resources. It may be newer than the move, or be on a backend that the step does not know.
func (c *claim) checkSourceIsNew() error {
	if c.source == nil || !c.source.isOnlyRead {
		return nil
	}
	request := c.source.present.request
	state, _ := c.source.stored.state()
	file, err := stackconfig.Open(request.Project.StackFile(request.Stack.Name), c.source.project())
	if state != nil || err != nil || !file.Existed() {
		return nil //nolint:nilerr // The source's own step reports that.
	}
	why := c.source.Key() + " has a stack file, but is not on this step's backend. Pulumi moves nothing between two backends."
	if file.Encryption() == (stackconfig.Encryption{}) { // It may never have been created.
		c.destination.warnf("%s: %s", c.line, why)
		return nil
	}
	return refuse(c.line, why, "Deploy both in one step, on one backend. If there is nothing to move, take the entry out.")
}

// takesFrom reports whether a stack is another one, or has an entry that takes resources from that.
func (p *Plan) takesFrom(m, other *Member) bool {
	return m == other || slices.ContainsFunc(p.planner.Declared.Of(m.project(), stacks.MovedFrom), func(line stacks.Declaration) bool {
		return p.memberOf(line.From) == other
	})
}

func (c *claim) checkCanMove() error {
	for _, m := range []*Member{c.source, c.destination} {
		m.entry = c.line
		if m.isOnlyRead {
			return refuse(c.line, fmt.Sprintf("Resources are to move from %s to %s, but this step lacks %s.", c.source.Key(), c.destination.Key(), m.Key()),
				"Deploy both in one step, with stacks: changed. Each needs its stack file.")
		}
	}
	if c.destination.Retirement != nil {
		return refuse(c.line, "The same resources are claimed by "+c.destination.Retirement.String()+".", "Take one of the two out.")
	}
	source := c.source.stored.stack
	destination := c.destination.stored.stack
	if source.Place() != destination.Place() {
		return refuse(c.line, c.source.Key()+" and "+c.destination.Key()+" have different backends, between which Pulumi moves nothing.",
			"Give both one backend, or forget the resources in the one and import them into the other.")
	}
	state, _ := c.source.stored.state()
	ofSource, _ := pulumi.Passphrase(source.Env, source.Dir)
	ofDestination, _ := pulumi.Passphrase(destination.Env, destination.Dir)
	if state != nil && state.UsesPassphrase && ofSource != ofDestination {
		return refuse(c.line, c.source.Key()+" and "+c.destination.Key()+" have different passphrases, and Pulumi takes only one for a move.",
			"Give both the same until the move is done.")
	}
	return nil
}

// spareProviders is for a move that has been made. It finds the providers that the destination has got copies of.
func (c *claim) spareProviders(moved []pulumi.Resource) {
	if c.source == nil {
		return
	}
	left, _ := c.source.resources()
	for _, one := range left {
		isCopied := slices.ContainsFunc(moved, func(other pulumi.Resource) bool { return other.ID == one.ID })
		if result.IsProvider(one.URN) && isCopied {
			c.source.entry = c.line
			c.source.spare(one.URN, result.MoveOut, c.destination.Key())
		}
	}
}

// changes lists those of the source and of the destination.
func (v *move) changes() (out, in []result.Change) {
	for i, one := range v.before {
		if !one.IsRead {
			out = append(out, result.Change{URN: one.URN, Op: result.MoveOut, Progress: result.Planned, OtherStack: v.destination.Key()})
			in = append(in, result.Change{URN: v.after[i].URN, Op: result.MoveIn, Progress: result.Planned, OtherStack: v.source.Key()})
		}
	}
	return out, in
}

// note tells both stacks of a move.
func (v *move) note() {
	out, in := v.changes()
	v.source.movedOut = append(v.source.movedOut, out...)
	v.destination.movedIn = append(v.destination.movedIn, in...)
	v.destination.arriving = append(v.destination.arriving, v.after...)
	for _, one := range v.before { // Pulumi copies a provider, and leaves it in the source too.
		v.source.spare(one.Provider, result.MoveOut, v.destination.Key())
	}
}
