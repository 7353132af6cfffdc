package app

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	heartbeatInterval = 30 * time.Second
	heartbeatNames    = 5
	stderrForCause    = 256 << 10
)

// outcome is how one run of the engine went.
type outcome struct {
	operation pulumi.Operation
	run       pulumi.Run
	events    *result.Collector
	ended     bool // false if it was left to the post step
	exitCode  int
}

func (o *outcome) succeeded() bool { return o.ended && o.exitCode == 0 }

func (o *outcome) stdoutStart() string {
	text, _ := readEdge(o.run.Stdout(), 8<<10, false)
	return text
}

// execute runs an operation, and follows it to its end or until a cancellation can wait no longer.
// The error explains a run that did not succeed. shown puts its text in the log and the files.
func (d *deployment) execute(ctx context.Context, operation pulumi.Operation, shown bool) (*outcome, error) {
	dir, err := os.MkdirTemp(d.transcript.folder(d.dir), "run-")
	if err != nil {
		return nil, err
	}
	o := &outcome{operation: operation, run: pulumi.NewRun(dir, operation), events: result.NewCollector(operation.Verb == pulumi.Refresh)}
	process, err := d.start(ctx, o)
	if err != nil {
		return nil, err
	}
	if shown {
		d.transcript.runs = append(d.transcript.runs, o.run)
	}
	// Without its secrets nothing of the run can be shown, so it is stopped.
	stopping, stopRun := context.WithCancel(ctx)
	defer stopRun()
	mayShow, reveal := make(chan bool, 1), d.revealed
	go func() {
		_, err := reveal()
		if mayShow <- shown && err == nil; err != nil {
			stopRun()
		}
	}()
	go interruptOnStop(stopping, o.run, process)
	d.follow(o, process, mayShow)
	if o.ended {
		o.exitCode = process.ExitCode()
		d.afterExit(o, process)
	}
	switch {
	case o.succeeded():
		return o, nil
	case ctx.Err() != nil:
		return o, cancellation(o, d.launched)
	}
	return o, d.diagnose(o)
}

// start saves what the post step needs first, so that no Pulumi runs that it could not find.
func (d *deployment) start(ctx context.Context, o *outcome) (*proc.Process, error) {
	d.saved.Stack, d.saved.Run, d.saved.RunWrites = saveStack(d.stack), &o.run, o.operation.Writes()
	if err := d.save(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		d.saved.Run = nil
		return nil, err
	}
	process, err := d.stack.Start(o.operation, o.run)
	if err != nil {
		d.saved.Run = nil
		return nil, err
	}
	o.run.Process = process.Handle
	d.saved.LockPID = process.PID
	_ = d.save() // The post step can also find it by its arguments.
	return process, nil
}

func interruptOnStop(ctx context.Context, run pulumi.Run, process *proc.Process) {
	<-ctx.Done()
	for {
		select {
		case <-process.Done:
			return
		default:
		}
		if run.Interrupt() {
			return
		}
		time.Sleep(proc.PollInterval / 4)
	}
}

func (d *deployment) follow(o *outcome, process *proc.Process, mayShow <-chan bool) {
	events := &pulumi.EventFollower{Path: o.run.EventLog(), Collector: o.events}
	var live *liveLog
	poll, heartbeat := time.NewTicker(proc.PollInterval), time.NewTicker(heartbeatInterval)
	defer poll.Stop()
	defer heartbeat.Stop()
	done := process.Done
	// An ended run is still followed until it is known whether its text may be shown.
	for !o.ended || mayShow != nil {
		select {
		case <-done:
			o.ended, done = true, nil
		case show := <-mayShow:
			if mayShow = nil; show {
				live = d.showLive(o)
				defer func() { live.close(o.ended && d.stop.waiting.Err() == nil) }()
			}
		case <-heartbeat.C:
			if live != nil && !o.operation.SuppressProgress {
				d.log.Infof("%s", stillRunning(o))
			}
		case <-poll.C:
			d.findLockHolder(o, process)
		case <-d.stop.waiting.Done():
			return
		}
		// A line that holds an upstream's secret comes after the event that names the upstream. In this order, no line
		// is shown before the events that came before it have been acted on.
		live.measure()
		events.Drain(d.stop.waiting)
		d.followLeads(d.stop.waiting, o.events.TakeLeads())
		live.drain(d.stop.waiting)
	}
}

// findLockHolder learns the CLI's own process id, which its lock carries, where it runs behind a wrapper.
func (d *deployment) findLockHolder(o *outcome, process *proc.Process) {
	if !d.cli.Wrapped || !o.operation.Writes() || o.events.Applied() {
		return
	}
	if worker := process.Worker(); worker != 0 && worker != process.PID && worker != d.saved.LockPID {
		d.saved.LockPID = worker
		_ = d.save()
	}
}

func stillRunning(o *outcome) string {
	running := o.events.Running(time.Now())
	if len(running) == 0 {
		return fmt.Sprintf("Still running after %s: the program, with no resource in progress", time.Since(o.run.Started).Round(time.Second))
	}
	if more := len(running) - heartbeatNames; more > 0 {
		running = append(running[:heartbeatNames], fmt.Sprintf("and %d more", more))
	}
	return "Still running: " + strings.Join(running, "; ")
}

// afterExit clears up after a Pulumi that could not do so itself.
func (d *deployment) afterExit(o *outcome, process *proc.Process) {
	crashed := process.Signalled() || o.exitCode != 0 && o.events.Applied() && !o.events.Complete()
	cancelled := d.stop.work.Err() != nil
	if crashed || cancelled { // A plugin that was just starting outlives even a graceful stop.
		process.KillAll()
	}
	// After a cancellation the post step looks again: a signal at the wrong instant leaves the lock.
	if !cancelled && (!crashed || !o.operation.Writes() || d.releaseOwnLock(d.stop.publish)) {
		d.saved.Run = nil
		_ = d.save() // At worst the post step checks once more.
	}
}

func cancellation(o *outcome, postStepFollows bool) *result.Failure {
	message := "The run was cancelled, and Pulumi has stopped."
	if !o.ended {
		message = "The run was cancelled. " + stillRunning(o) + "."
	}
	if !o.ended && postStepFollows {
		return result.Fail(result.ReasonCancelled, message, "The post step waits for Pulumi to finish and to save the state.")
	}
	return result.Fail(result.ReasonCancelled, message, "")
}

func (d *deployment) diagnose(o *outcome) *result.Failure {
	stderr, _ := readEdge(o.run.Stderr(), stderrForCause, true)
	failure := o.events.Diagnose(o.exitCode, stderr, d.locate)
	if failure.Reason != result.ReasonPlugin {
		return failure
	}
	// Pulumi only knows that the relay had no file for it.
	if err := d.plugins.Explain(failure.Error()); err != nil {
		failure.Causes = []result.Cause{{Message: err.Error()}}
	}
	return failure
}
