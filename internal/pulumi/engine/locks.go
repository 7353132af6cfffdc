package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// maxProbes is how often we ask for a stack's locks. Asking takes the lock for a moment, and so on a failing backend each
// question can leave a new one behind.
const maxProbes = 3

func (o *LockOwner) isOurs(lock result.Lock) bool {
	return slices.ContainsFunc(o.everHeld, func(holder Holder) bool { return holder.lockIdentity().holds(lock) })
}

// OthersLocks lists the locks on a self-managed backend, unless one of them is our own.
func (o *LockOwner) OthersLocks(ctx context.Context) (locks []result.Lock, err error) {
	if pulumi.IsCloud(o.Stack.Backend) {
		return nil, nil
	}
	wasSettled := o.IsSettled()
	err = o.Stack.Retry.Repeat(ctx, "list the locks of the stack "+o.Stack.Name, func(ctx context.Context) (err error) {
		locks, err = o.Stack.Locks(ctx, o.runShort, o.Scratch)
		return err
	})
	if wasSettled {
		_ = o.Release(ctx) // The question itself may have left a lock. Release has warned if it stays.
	}
	if slices.ContainsFunc(locks, o.isOurs) {
		return nil, err
	}
	return locks, err
}

// Release removes the locks that our ended processes have left, or warns that one may be left and returns why.
// After a cancellation, it leaves them to the post step.
func (o *LockOwner) Release(ctx context.Context) error {
	if len(o.holders) == 0 {
		return nil
	}
	if pulumi.IsCloud(o.Stack.Backend) { // Nothing there shows that an update is ours.
		o.settle()
		return nil
	}
	err := o.Stack.Retry.Repeat(ctx, "free this run's lock on the stack "+o.Stack.Name, o.releaseAll)
	if pulumi.IsNotFound(err) && slices.ContainsFunc(o.holders, func(holder Holder) bool { return holder.Creates }) {
		failed := o.Stack.WithPlaceholder(ctx, o.runShort, o.Scratch, func() error { return o.releaseAll(ctx) })
		if failed == nil || o.IsSettled() {
			err = failed
		}
	}
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case pulumi.IsNotFound(err):
		o.Log.Warnf("%s The stack does not exist, so Pulumi cannot remove it, and it would keep the stack from being created. "+
			"Delete it in the backend, under %s.", o.whatIsLeft(), o.lockFile())
		o.settle()
		return nil
	}
	o.Log.Warnf("%s If no later line says that it was removed, use command: cancel. %v", o.whatIsLeft(), err)
	return err
}

func (o *LockOwner) whatIsLeft() string {
	isCertain := slices.ContainsFunc(o.holders, func(holder Holder) bool { return holder.File != "" })
	if isCertain {
		return fmt.Sprintf("Pulumi could not delete this run's lock on the stack %s, so the lock is left.", o.Stack.Name)
	}
	return fmt.Sprintf("This run may have left a lock on the stack %s.", o.Stack.Name)
}

func (o *LockOwner) lockFile() string {
	for _, holder := range o.holders {
		if holder.File != "" {
			return holder.File
		}
	}
	return ".pulumi/locks"
}

func (o *LockOwner) releaseAll(ctx context.Context) error {
	for range maxProbes {
		suspects := len(o.holders)
		locks, err := o.Stack.Locks(ctx, o.runShort, o.Scratch)
		if err != nil {
			return err
		}
		questionLeftOne := len(o.holders) > suspects && len(locks) == 0
		if !questionLeftOne {
			return o.removeOwn(ctx, locks)
		}
	}
	return result.Fail(result.ReasonBackend, "The backend does not let Pulumi delete its locks.", "")
}

// removeOwn uses "pulumi cancel", which removes all of a stack's locks. So it acts only if every one is provably ours.
func (o *LockOwner) removeOwn(ctx context.Context, locks []result.Lock) error {
	others := slices.DeleteFunc(slices.Clone(locks), o.isOurs)
	switch {
	case len(others) == len(locks):
	case len(others) > 0:
		o.Log.Warnf("This run's lock is left in place, because another run holds one too. %s When that run is over, use command: cancel.",
			result.DescribeLocks(locks))
	default:
		// Another try has to begin with the list again: by then, the lock may be another run's.
		oneTry := o.Stack
		oneTry.Retry = nil
		if err := oneTry.Cancel(ctx); err != nil {
			return err
		}
		o.Log.Infof("Removed the lock that this run's Pulumi had left.")
	}
	o.settle()
	return nil
}
