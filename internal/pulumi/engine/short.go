package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/pulumi"
)

const (
	waitingLineInterval = 15 * time.Second
	shortStdout         = 64 << 10
)

// runShort is a pulumi.Locker. Any signal would end such a command with the lock held, so a cancellation lets it finish,
// or leaves it to the post step.
func (o *LockOwner) runShort(ctx context.Context, purpose string, call pulumi.Call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if o.hasLeftARun {
		return context.Canceled
	}
	dir, err := os.MkdirTemp(o.Scratch, "short-")
	if err != nil {
		return err
	}
	run := Run{Dir: dir, Started: time.Now(), Writes: true, IsShort: true, Creates: call.Creates}
	run.Process.Marker = dir + string(filepath.Separator)
	// The process has to be found by an argument that no other has. Of two --cwd, only the last counts.
	args := slices.Concat(call.Args, []string{"--cwd=" + run.Process.Marker, "--cwd=" + call.Dir})
	process, err := o.start(&run, proc.Spec{Args: args, Dir: call.Dir, Env: call.Env.List()})
	if err != nil {
		return err
	}

	err = o.awaitShort(ctx, purpose, &run, process)
	if errors.Is(err, context.Canceled) {
		o.hasLeftARun = true
		return err
	}
	if err != nil {
		process.KillAll()
		<-process.Done
		o.ended(run, true)
		return err
	}
	if process.ExitCode() == 0 {
		o.ended(run, false)
		return nil
	}
	stdout, _ := textfile.FirstLines(run.Stdout(), shortStdout)
	failed := &pulumi.Error{ExitCode: process.ExitCode(), Stderr: run.endOfStderr(), Stdout: stdout}
	// The write that takes the lock may have arrived, and only its reply been lost.
	o.ended(run, process.Signalled() || failed.Failure().MayPass())
	return failed
}

// awaitShort returns nil once the process has ended.
func (o *LockOwner) awaitShort(ctx context.Context, purpose string, run *Run, process *proc.Process) error {
	var timeIsUp <-chan time.Time
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline {
		timeIsUp = time.After(time.Until(deadline))
	}
	poll := time.NewTicker(proc.PollInterval)
	defer poll.Stop()
	line := time.NewTicker(waitingLineInterval)
	defer line.Stop()
	for {
		select {
		case <-process.Done:
			return nil
		case <-timeIsUp:
			return context.DeadlineExceeded
		case <-o.Grace.Waiting.Done():
			return context.Canceled
		case <-line.C:
			o.Log.Infof("Still waiting to %s, after %s.", purpose, time.Since(run.Started).Round(time.Second))
		case <-poll.C:
			o.lookBehindWrapper(run)
		}
	}
}

// once is a pulumi.Locker for a command that is not safe to stop early. It has one try, of at most limit.
func (o *LockOwner) once(limit time.Duration) pulumi.Locker {
	return func(ctx context.Context, purpose string, call pulumi.Call) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		err := o.runShort(ctx, purpose, call)
		if errors.Is(err, context.DeadlineExceeded) {
			return pulumi.Silence(purpose, limit)
		}
		return err
	}
}
