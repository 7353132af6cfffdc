package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

// sortPending is for a state that we have read without holding its lock. Its pending operations look the same whether
// they were interrupted or are being worked on, and the advice to clear them would wreck a run that is going well.
func sortPending(ctx context.Context, request Request, r *result.Result, owner *engine.LockOwner) {
	wasLockedOut := r.Failure != nil && r.Failure.Reason == result.ReasonLocked
	switch {
	case len(r.Pending) == 0:
	case wasLockedOut || isAnotherRunning(ctx, request, owner):
		r.Running = r.Pending
		r.Pending = nil
	default:
		// The run that they belong to may have ended since the state was read.
		now, err := owner.Stack.EncryptedState(ctx)
		if err == nil {
			r.Pending = slices.DeleteFunc(r.Pending, func(operation string) bool { return !slices.Contains(now.Pending, operation) })
		}
	}
}

// isAnotherRunning is false where that cannot be found out.
func isAnotherRunning(ctx context.Context, request Request, owner *engine.LockOwner) bool {
	if pulumi.IsCloud(owner.Stack.Backend) {
		update, err := owner.Stack.LastUpdate(ctx)
		return err == nil && update.IsRunning()
	}
	if request.Tools.IsOnCopy() { // A copy of the state has no locks.
		request.Tools = request.Tools.Original()
		owner = Open(request).owner
	}
	locks, err := owner.OthersLocks(ctx)
	return err == nil && len(locks) > 0
}
