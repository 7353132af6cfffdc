package engine

import (
	"slices"

	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// Notes is what the post step gets to know about one stack.
type Notes interface {
	// SetRun is told of a run for as long as it may be running, and then gets nil.
	SetRun(*Run) error
	SetHolders([]Holder) error
}

// LockOwner starts every process that takes one stack's lock, and so knows which locks are our own.
// It is not safe for concurrent use.
type LockOwner struct {
	Stack   pulumi.Stack
	Log     *actions.Log
	Scratch string
	Grace   Grace
	Notes   Notes

	// holders may have left a lock that has not been seen to yet. everHeld also has those that have been.
	holders, everHeld []Holder
	// hasLeftARun means that a process is still running, and is the post step's to wait for.
	hasLeftARun bool
}

// Suspect notes processes that may have left their locks.
func (o *LockOwner) Suspect(holders ...Holder) {
	o.holders = slices.Concat(o.holders, holders)
	o.everHeld = slices.Concat(o.everHeld, holders)
	_ = o.Notes.SetHolders(o.holders) // This step still tries to free them, and warns if it cannot.
}

// IsSettled reports whether no lock of ours is left to see to.
func (o *LockOwner) IsSettled() bool { return len(o.holders) == 0 && !o.hasLeftARun }

func (o *LockOwner) settle() {
	o.holders = nil
	_ = o.Notes.SetHolders(nil) // At worst the post step checks once more.
}

// start notes the run first, so that no Pulumi runs that the post step could not find.
func (o *LockOwner) start(run *Run, spec proc.Spec) (*proc.Process, error) {
	if err := o.note(*run); err != nil {
		return nil, err
	}
	spec.Path = o.Stack.CLI.Path
	spec.Stdout = run.Stdout()
	spec.Stderr = run.Stderr()
	spec.Marker = run.Process.Marker
	process, err := proc.Start(spec)
	if err != nil {
		o.forgetRun()
		return nil, err
	}
	run.Process = process.Handle
	run.LockPID = process.PID
	_ = o.note(*run) // The post step can also find the process by its arguments.
	return process, nil
}

func (o *LockOwner) note(run Run) error { return o.Notes.SetRun(&run) }

// lookBehindWrapper keeps the post step told of which process takes the lock.
func (o *LockOwner) lookBehindWrapper(run *Run) {
	if o.Stack.CLI.Wrapped && run.findLockHolder() {
		_ = o.note(*run) // Without it, the post step only leaves a lock that it could have removed.
	}
}

func (o *LockOwner) forgetRun() {
	_ = o.Notes.SetRun(nil) // At worst the post step looks for a process that is gone.
}

// ended takes a run that is over. mayHaveLeftLock says that it did not end in an orderly way.
func (o *LockOwner) ended(run Run, mayHaveLeftLock bool) {
	holder := run.Holder()
	if mayHaveLeftLock || holder.File != "" {
		o.Suspect(holder)
	}
	o.forgetRun()
}
