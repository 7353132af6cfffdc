package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// CreateStack is pulumi.Stack's Create, and frees the lock that it may leave.
func (o *LockOwner) CreateStack(ctx context.Context, secretsProvider, copyConfigFrom string) (created bool, err error) {
	created, err = o.Stack.Create(ctx, o.once(o.Stack.Retry.Limit), secretsProvider, copyConfigFrom)
	_ = o.Release(ctx) // It has warned, and IsSettled tells the caller.
	return created, err
}

// RemoveStack removes a stack that has no resources, and checks that it is gone. limit is that of one try.
func (o *LockOwner) RemoveStack(ctx context.Context, keepConfigFile bool, limit time.Duration) error {
	for failures := 1; ; failures++ {
		removeErr := o.Stack.Remove(ctx, o.once(limit), keepConfigFile)
		_ = o.Release(ctx) // It has warned. Whether the stack is gone is another matter.
		_, readErr := o.Stack.EncryptedState(ctx)
		if pulumi.IsNotFound(readErr) {
			return nil
		}
		err := whyNotRemoved(removeErr, readErr)
		pause, hasAnotherTry := o.Stack.Retry.Pause(failures)
		// Pulumi does not say why a deletion failed, so one more try tells a passing fault from a refusal.
		isFirstSilentFailure := removeErr == nil && failures == 1
		mayPass := result.Explain(err, result.ReasonOther).MayPass() || isFirstSilentFailure
		if !mayPass || !hasAnotherTry || !o.IsSettled() {
			return err
		}
		if err := task.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func whyNotRemoved(removeErr, readErr error) error {
	if removeErr != nil {
		return removeErr
	}
	if readErr != nil {
		return fmt.Errorf("cannot check that it was removed: %w", readErr)
	}
	return result.Fail(result.ReasonBackend, "Pulumi says that it has removed the stack, but the backend still has it.",
		"Check that the job's credentials may delete in the backend's bucket, then run pulumi stack rm.")
}

// Editor runs short commands that edit the stack's state. The caller releases the lock that they may leave.
func (o *LockOwner) Editor() pulumi.Locker {
	// A rename copies the stack's history, one file after another.
	return o.once(10 * o.Stack.Retry.Limit)
}
