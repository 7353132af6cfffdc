package engine

import (
	"context"
	"time"

	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
)

const (
	waitAfterForce = 10 * time.Second
	// waitForShort is ample for a command that only has a few requests to make.
	waitForShort = time.Minute
)

// Finish sees to its end a run that another process has started. Pulumi gets its one interrupt if it has had none, and is
// forced only when the timeout runs out. Finish returns the run with what it has learnt about its lock.
func (r Run) Finish(ctx context.Context, log *actions.Log, timeout time.Duration) Run {
	defer r.Process.KillAll() // Plugins outlive a Pulumi that was killed.
	if r.Process.Worker() == 0 {
		return r
	}
	if r.IsShort {
		timeout = min(timeout, waitForShort)
	}
	log.Infof("Pulumi is still running. Waiting up to %s for it to finish what it has begun and save the state.", timeout)
	if r.awaitEnd(ctx, timeout) {
		log.Infof("Pulumi has stopped.")
		return r
	}
	log.Warnf("Pulumi did not stop in time, and is being forced to. What it was changing may be missing from the state.")
	ctx = context.WithoutCancel(ctx)
	_ = r.Process.Terminate() // It may have ended just now.
	r.awaitEnd(ctx, waitAfterForce)
	r.Process.KillAll()
	r.awaitEnd(ctx, waitAfterForce)
	return r
}

func (r *Run) awaitEnd(ctx context.Context, limit time.Duration) (ended bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		worker := r.Process.Worker()
		if worker == 0 {
			return true
		}
		r.interrupt()
		// The step may have been killed before it learnt which process takes the lock.
		isBehindWrapper := worker != r.Process.PID
		if isBehindWrapper || r.LockPID == 0 {
			r.LockPID = worker
		}
		if err := task.Sleep(ctx, 2*proc.PollInterval); err != nil {
			return false
		}
	}
}
