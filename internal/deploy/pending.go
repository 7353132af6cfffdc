package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// sortPending is for a state that we have read without holding its lock. Its pending operations look the same whether
// they were interrupted or are being worked on, and the advice to clear them would wreck a run that is going well.
func (s *session) sortPending(ctx context.Context, r *result.Result) {
	wasLockedOut := r.Failure != nil && r.Failure.Reason == result.ReasonLocked
	switch {
	case len(r.Pending) == 0:
	case wasLockedOut || s.isAnotherRunning(ctx):
		r.Running = r.Pending
		r.Pending = nil
	default:
		// The run that they belong to may have ended since the state was read.
		now, err := s.stack.EncryptedState(ctx)
		if err == nil {
			r.Pending = slices.DeleteFunc(r.Pending, func(operation string) bool { return !slices.Contains(now.Pending, operation) })
		}
	}
}

// isAnotherRunning is false where that cannot be found out.
func (s *session) isAnotherRunning(ctx context.Context) bool {
	if pulumi.IsCloud(s.stack.Backend) {
		update, err := s.stack.LastUpdate(ctx)
		return err == nil && update.IsRunning()
	}
	keeper := s.keeper
	if s.Tools.Original() != s.Tools { // A copy of the state has no locks.
		original := s.Tools.Original().Stack(s.Stack)
		keeper = &engine.Keeper{Stack: original, Log: s.Log, Scratch: s.Scratch, Grace: s.Grace, Notes: s.Journal.NewPage(original)}
	}
	locks, err := keeper.OthersLocks(ctx)
	return err == nil && len(locks) > 0
}
