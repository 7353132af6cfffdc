package engine

import (
	"slices"

	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/runner"
)

// Notes is what the post step gets to know about one stack.
type Notes interface {
	// SetRun is told of a run for as long as it may be running, and then gets nil.
	SetRun(*Run) error
	SetHolders([]Holder) error
}

// Keeper starts every process that takes one stack's lock, and so knows which locks are our own.
// It is not safe for concurrent use.
type Keeper struct {
	Stack   pulumi.Stack
	Log     *runner.Log
	Scratch string
	Grace   Grace
	Notes   Notes

	// holders may have left a lock that has not been seen to yet. everHeld also has those that have been.
	holders, everHeld []Holder
	// hasLeftARun means that a process is still running, and is the post step's to wait for.
	hasLeftARun bool
}

// Suspect notes processes that may have left their locks.
func (k *Keeper) Suspect(holders ...Holder) {
	k.holders = slices.Concat(k.holders, holders)
	k.everHeld = slices.Concat(k.everHeld, holders)
	_ = k.Notes.SetHolders(k.holders) // This step still tries to free them, and warns if it cannot.
}

// IsSettled reports whether no lock of ours is left to see to.
func (k *Keeper) IsSettled() bool { return len(k.holders) == 0 && !k.hasLeftARun }

func (k *Keeper) settle() {
	k.holders = nil
	_ = k.Notes.SetHolders(nil) // At worst the post step checks once more.
}

// start notes the run first, so that no Pulumi runs that the post step could not find.
func (k *Keeper) start(run *Run, spec proc.Spec) (*proc.Process, error) {
	if err := k.note(*run); err != nil {
		return nil, err
	}
	spec.Path = k.Stack.CLI.Path
	spec.Stdout = run.Stdout()
	spec.Stderr = run.Stderr()
	spec.Marker = run.Process.Marker
	process, err := proc.Start(spec)
	if err != nil {
		k.forgetRun()
		return nil, err
	}
	run.Process = process.Handle
	run.LockPID = process.PID
	_ = k.note(*run) // The post step can also find the process by its arguments.
	return process, nil
}

func (k *Keeper) note(run Run) error { return k.Notes.SetRun(&run) }

// lookBehindWrapper keeps the post step told of which process takes the lock.
func (k *Keeper) lookBehindWrapper(run *Run) {
	if k.Stack.CLI.Wrapped && run.findLockHolder() {
		_ = k.note(*run) // Without it, the post step only leaves a lock that it could have removed.
	}
}

func (k *Keeper) forgetRun() {
	_ = k.Notes.SetRun(nil) // At worst the post step looks for a process that is gone.
}

// ended takes a run that is over. mayHaveLeftLock says that it did not end in an orderly way.
func (k *Keeper) ended(run Run, mayHaveLeftLock bool) {
	holder := run.Holder()
	if mayHaveLeftLock || holder.File != "" {
		k.Suspect(holder)
	}
	k.forgetRun()
}
