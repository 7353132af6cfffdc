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

func (k *Keeper) isOurs(lock result.Lock) bool {
	return slices.ContainsFunc(k.everHeld, func(holder Holder) bool { return holder.lockOwner().holds(lock) })
}

// OthersLocks lists the locks on a self-managed backend, unless one of them is our own.
func (k *Keeper) OthersLocks(ctx context.Context) (locks []result.Lock, err error) {
	if pulumi.IsCloud(k.Stack.Backend) {
		return nil, nil
	}
	wasSettled := k.IsSettled()
	err = k.Stack.Patience.Repeat(ctx, "list the locks of the stack "+k.Stack.Name, func(ctx context.Context) (err error) {
		locks, err = k.Stack.Locks(ctx, k.runShort, k.Scratch)
		return err
	})
	if wasSettled {
		_ = k.Release(ctx) // The question itself may have left a lock. Release has warned if it stays.
	}
	if slices.ContainsFunc(locks, k.isOurs) {
		return nil, err
	}
	return locks, err
}

// Release removes the locks that our ended processes have left, or warns that one may be left and returns why.
// After a cancellation, it leaves them to the post step.
func (k *Keeper) Release(ctx context.Context) error {
	if len(k.holders) == 0 {
		return nil
	}
	if pulumi.IsCloud(k.Stack.Backend) { // Nothing there shows that an update is ours.
		k.settle()
		return nil
	}
	err := k.Stack.Patience.Repeat(ctx, "free this run's lock on the stack "+k.Stack.Name, k.releaseAll)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case pulumi.IsNotFound(err):
		k.Log.Warnf("%s The stack does not exist, so Pulumi cannot remove it, and it would keep the stack from being created. "+
			"Delete it in the backend, under %s.", k.whatIsLeft(), k.lockFile())
		k.settle()
		return nil
	}
	k.Log.Warnf("%s If no later line says that it was removed, use command: cancel. %v", k.whatIsLeft(), err)
	return err
}

func (k *Keeper) whatIsLeft() string {
	isCertain := slices.ContainsFunc(k.holders, func(holder Holder) bool { return holder.File != "" })
	if isCertain {
		return fmt.Sprintf("Pulumi could not delete this run's lock on the stack %s, so the lock is left.", k.Stack.Name)
	}
	return fmt.Sprintf("This run may have left a lock on the stack %s.", k.Stack.Name)
}

func (k *Keeper) lockFile() string {
	for _, holder := range k.holders {
		if holder.File != "" {
			return holder.File
		}
	}
	return ".pulumi/locks"
}

func (k *Keeper) releaseAll(ctx context.Context) error {
	for range maxProbes {
		suspects := len(k.holders)
		locks, err := k.Stack.Locks(ctx, k.runShort, k.Scratch)
		if err != nil {
			return err
		}
		questionLeftOne := len(k.holders) > suspects && len(locks) == 0
		if !questionLeftOne {
			return k.removeOwn(ctx, locks)
		}
	}
	return result.Fail(result.ReasonBackend, "The backend does not let Pulumi delete its locks.", "")
}

// removeOwn uses "pulumi cancel", which removes all of a stack's locks. So it acts only if every one is provably ours.
func (k *Keeper) removeOwn(ctx context.Context, locks []result.Lock) error {
	others := slices.DeleteFunc(slices.Clone(locks), k.isOurs)
	switch {
	case len(others) == len(locks):
	case len(others) > 0:
		k.Log.Warnf("This run's lock is left in place, because another run holds one too. %s When that run is over, use command: cancel.",
			result.DescribeLocks(locks))
	default:
		// Another try has to begin with the list again: by then, the lock may be another run's.
		oneTry := k.Stack
		oneTry.Patience = nil
		if err := oneTry.Cancel(ctx); err != nil {
			return err
		}
		k.Log.Infof("Removed the lock that this run's Pulumi had left.")
	}
	k.settle()
	return nil
}
