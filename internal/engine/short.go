package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	waitingLineInterval = 15 * time.Second
	shortStdout         = 64 << 10
)

// runShort is a pulumi.Locker. Any signal would end such a command with the lock held, so a cancellation lets it finish,
// or leaves it to the post step.
func (k *Keeper) runShort(ctx context.Context, purpose string, call pulumi.Call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if k.hasLeftARun {
		return context.Canceled
	}
	dir, err := os.MkdirTemp(k.Scratch, "short-")
	if err != nil {
		return err
	}
	run := Run{Dir: dir, Started: time.Now(), Writes: true, IsShort: true}
	run.Process.Marker = dir + string(filepath.Separator)
	// The process has to be found by an argument that no other has. Of two --cwd, only the last counts.
	args := slices.Concat(call.Args, []string{"--cwd=" + run.Process.Marker, "--cwd=" + call.Dir})
	process, err := k.start(&run, proc.Spec{Args: args, Dir: call.Dir, Env: call.Env.List()})
	if err != nil {
		return err
	}

	err = k.awaitShort(ctx, purpose, &run, process)
	if errors.Is(err, context.Canceled) {
		k.hasLeftARun = true
		return err
	}
	if err != nil {
		process.KillAll()
		<-process.Done
		k.ended(run, true)
		return err
	}
	if process.ExitCode() == 0 {
		k.ended(run, false)
		return nil
	}
	stdout, _ := textfile.FirstLines(run.Stdout(), shortStdout)
	failed := &pulumi.Error{ExitCode: process.ExitCode(), Stderr: run.endOfStderr(), Stdout: stdout}
	// The write that takes the lock may have arrived, and only its reply been lost.
	k.ended(run, process.Signalled() || failed.Failure().MayPass())
	return failed
}

// awaitShort returns nil once the process has ended.
func (k *Keeper) awaitShort(ctx context.Context, purpose string, run *Run, process *proc.Process) error {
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
		case <-k.Grace.Waiting.Done():
			return context.Canceled
		case <-line.C:
			k.Log.Infof("Still waiting to %s, after %s.", purpose, time.Since(run.Started).Round(time.Second))
		case <-poll.C:
			k.lookBehindWrapper(run)
		}
	}
}

// once is a pulumi.Locker for a command that is not safe to stop early. It has one try, of at most limit.
func (k *Keeper) once(limit time.Duration) pulumi.Locker {
	return func(ctx context.Context, purpose string, call pulumi.Call) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		err := k.runShort(ctx, purpose, call)
		if errors.Is(err, context.DeadlineExceeded) {
			return pulumi.Silence(purpose, limit)
		}
		return err
	}
}
