package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

// Refactoring is how the renames, moves and the like in stackhand.yaml bear on a request. Each field may be nil.
type Refactoring struct {
	// Restate gives a preview's changes as they will be together with the edits of the state.
	Restate func([]result.Change) []result.Change
	// Kept gives the rules against deletions that those edits are there to prevent.
	Kept func(context.Context, pulumi.History, result.Tree) []forbid.Rule
	// IfEmpty can refuse a stack that is missing or empty, before it is created.
	IfEmpty func(context.Context) error
	// History takes the place of the stack's own, for a preview on a copy or before a rename.
	History func() (pulumi.History, error)
	// Rehearsed and Accepted are what an earlier preview of this step has passed the gates with.
	Rehearsed []record.Reviewed
	Accepted  []result.Acceptance
}

func (r Refactoring) restate(changes []result.Change) []result.Change {
	if r.Restate == nil {
		return changes
	}
	return r.Restate(changes)
}

func (r Refactoring) historyOf(turn *Turn) func() (pulumi.History, error) {
	if r.History == nil {
		return turn.History
	}
	return r.History
}

// checkIfEmpty takes what a read of the state has given, and returns its error unless it has one of its own.
func (r Refactoring) checkIfEmpty(ctx context.Context, state *pulumi.State, readErr error) error {
	isEmpty := pulumi.IsNotFound(readErr) || (readErr == nil && state.IsEmpty())
	if r.IfEmpty == nil || !isEmpty {
		return readErr
	}
	if err := r.IfEmpty(ctx); err != nil {
		return err
	}
	return readErr
}

// withKept returns the request with those rules among its gates.
func (r Request) withKept(ctx context.Context, turn *Turn, before *pulumi.State) (Request, error) {
	if r.Refactoring.Kept == nil || before.Resources() == 0 {
		return r, nil
	}
	history, err := r.Refactoring.historyOf(turn)()
	if err == nil {
		r.Gates.Forbid = slices.Concat(r.Gates.Forbid, r.Refactoring.Kept(ctx, history, before.Tree))
	}
	return r, err
}

// A session can also serve edits of the state, which take the place of its Run.

// Owner starts their processes.
func (s *Session) Owner() *engine.LockOwner { return s.owner }

// Admit asks the request's guards.
func (s *Session) Admit(ctx context.Context) error { return s.guards.admit(ctx) }

// Create makes the stack, as the operation would if it were missing.
func (s *Session) Create(ctx context.Context) error {
	_, err := s.setup.createStack(ctx)
	return err
}

// Announce does what goes with the start of an update, such as taking a hold. It comes after Admit.
func (s *Session) Announce(ctx context.Context) error {
	err := s.guards.beforeChanges(ctx)
	if err != nil || s.request.OnceLocked == nil {
		return err
	}
	return s.request.OnceLocked(ctx, s.stack)
}

// Overrule puts a failure that no code can lift in the place of the outcome's own. It does nothing for nil.
func (o *Outcome) Overrule(err error) {
	if err == nil {
		return
	}
	o.Result.Failure = nil
	o.Recording = nil
	o.acceptCode = nil
	o.AddFailure(err)
}

// ShowEdits stands in for a preview that has no stack to run on until the states are edited. The gates judge those edits alone.
func ShowEdits(ctx context.Context, request Request) Outcome {
	s := Open(request)
	return s.finish(func(outcome *Outcome) error {
		outcome.noteNoChanges()
		outcome.Result.Restate(request.Refactoring.restate(nil))
		x := &executor{request: request, owner: s.owner, outcome: outcome, secrets: &secretReader{}}
		_, err := newGatekeeper(request, s.clock, x, NewTurn(ctx, s.stack, request.Log), &pulumi.State{}).judge(ctx, &previews{})
		return withWhatWasChanged(err, false)
	})
}
