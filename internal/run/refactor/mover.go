package refactor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// mover makes a move with "pulumi state move". That writes the destination first, and cannot be repeated after that. If it
// takes its write of the source to have failed, it undoes the first. Should it be wrong, neither state has the resources.
//
// So a self-managed backend gets the states that this has made on a copy, and only others are edited in place.
type mover struct {
	*move
	from, to *editor
}

// progress sorts a move's resources by the states that have them. copied has the destination's URNs of those in leftBehind.
type progress struct {
	source, destination        *pulumi.Snapshot
	toMove, leftBehind, copied []string
	isAnyLost                  bool
}

// makeMove returns how it has found the states, and how it has left them.
func (v *mover) makeMove(ctx context.Context) (first, last progress, err error) {
	hasLooked := false
	err = v.to.repeat(ctx, func() (edit, error) {
		now, err := v.look(ctx)
		if !hasLooked {
			hasLooked = true
			first = now
		}
		last = now
		switch {
		case err != nil:
			return nil, err
		case now.isAnyLost:
			return nil, changedMeanwhile(v.from)
		case len(now.toMove)+len(now.leftBehind) == 0:
			return nil, nil
		}
		return v.next(ctx, now), cmp.Or(v.from.checkIdle(ctx, now.source), v.to.checkIdle(ctx, now.destination))
	})
	return first, last, err
}

func (v *mover) look(ctx context.Context) (now progress, err error) {
	now.source, err = v.from.look(ctx)
	if err == nil {
		now.destination, err = v.to.look(ctx)
	}
	inSource := byURN(now.source.All())
	inDestination := byURN(now.destination.All())
	for i, one := range v.before {
		original, isInSource := inSource[one.URN]
		twin, isInDestination := inDestination[v.after[i].URN]
		switch {
		case (isInSource && original.ID != one.ID) || (isInDestination && twin.ID != one.ID):
			err = changedMeanwhile(v.from)
		case isInSource && isInDestination:
			now.leftBehind = append(now.leftBehind, one.URN)
			now.copied = append(now.copied, twin.URN)
		case isInSource:
			now.toMove = append(now.toMove, one.URN)
		case !isInDestination:
			now.isAnyLost = true
		}
	}
	return now, err
}

func (v *mover) next(ctx context.Context, now progress) edit {
	_, stillNeeded := splitByNeed(now.source.Resources, now.leftBehind)
	switch {
	case len(now.leftBehind) == 0:
		return func() error { return v.moveOrRestore(ctx, now) }
	case len(stillNeeded) == 0:
		return func() error { return v.from.stack.Forget(ctx, v.from.run, now.leftBehind) }
	}
	// Only a move cuts the dependencies of the resources that stay, so it has to be made again.
	return func() error { return v.to.stack.Forget(ctx, v.to.run, now.copied) }
}

var providerClash = regexp.MustCompile(`provider (urn:.*) already exists in destination stack`)

func (v *mover) moveOrRestore(ctx context.Context, before progress) error {
	source, err := v.to.stack.OfProject(ctx, v.to.request.Scratch, v.from.stack.Project)
	if err != nil {
		return err
	}
	// Children follow by themselves, and a command line has its limits.
	resources := byURN(v.before)
	outermost := slices.DeleteFunc(slices.Clone(before.toMove), func(urn string) bool { return slices.Contains(before.toMove, resources[urn].Parent) })
	moveErr := v.to.stack.MoveFrom(ctx, v.to.run, source.Name, outermost)
	if moveErr == nil {
		return nil
	}
	if clash := providerClash.FindStringSubmatch(moveErr.Error()); clash != nil {
		message := fmt.Sprintf("%s and %s both have the provider %s, with different settings.", v.from.key(), v.to.key(), result.Label(clash[1]))
		return result.Fail(result.ReasonInput, message, nothingChanged+"First deploy both with the same config for it, and change that again after the move.")
	}
	lasting := v.from.request.Grace.Ending // This goes on after a cancellation too.
	err = v.from.repeat(lasting, func() (edit, error) {
		now, err := v.look(lasting)
		if err != nil || !now.isAnyLost {
			return nil, err
		}
		return func() error {
			return v.from.stack.Import(lasting, v.from.run, before.source.Export, v.from.request.Scratch)
		}, nil
	})
	if err != nil {
		return fmt.Errorf("%w\nCheck that %s or %s has %s, or restore the first from its last update: %w", moveErr, v.from.key(), v.to.key(), labelsOf(outermost), err)
	}
	return moveErr
}

// write is one state that a rehearsal has made, and the one that it takes the place of.
type write struct {
	member        *Member
	before, after *pulumi.Snapshot
}

func (w write) carryOut(ctx context.Context, at *editor) error {
	return at.repeat(ctx, func() (edit, error) {
		state, err := at.look(ctx)
		switch {
		case err != nil || state.IsAsItWas(w.after):
			return nil, err
		case state == nil || !state.IsAsItWas(w.before):
			return nil, changedMeanwhile(at)
		}
		return func() error { return at.stack.Import(ctx, at.run, w.after.Export, at.request.Scratch) }, at.checkIdle(ctx, state)
	})
}
