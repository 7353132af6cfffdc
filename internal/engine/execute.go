package engine

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/proc"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/task"
)

const heartbeatInterval = 30 * time.Second

// Job is one operation to run.
type Job struct {
	Stack     pulumi.Stack
	Operation pulumi.Operation
	// SavePlan makes a preview that has no plan file save one in the run's folder.
	SavePlan bool
	// Quiet keeps the run's text out of the log.
	Quiet   bool
	Log     *runner.Log
	Scratch string
	Grace   Grace

	// AwaitSecrets returns once the log knows the stack's secrets. No text is shown before, and an error stops the run.
	AwaitSecrets func() error
	// OnLeads is called with what the events say about secrets, before any later text is shown.
	OnLeads func(result.Leads)
	// Note is told of the run for as long as it may be running or hold a lock, and then gets nil.
	Note func(*Run) error
}

// Execute runs the job, and follows it to its end or until a cancellation can wait no longer.
// The error is only for a run that could not be started.
func Execute(ctx context.Context, job Job) (*Execution, error) {
	run, err := newRun(job.Scratch, job.Operation)
	if err != nil {
		return nil, err
	}
	operation := job.Operation
	if job.SavePlan && operation.Verb == pulumi.Preview && operation.Plan == "" {
		operation.Plan = filepath.Join(run.Dir, "plan.json")
	}
	x := &executor{job: job, Execution: &Execution{
		Operation: operation,
		Run:       run,
		Events:    result.NewCollector(operation.Verb == pulumi.Refresh),
	}}
	if err := x.start(ctx); err != nil {
		return nil, err
	}

	stopping, stop := context.WithCancel(ctx)
	defer stop()
	process := x.process
	started := x.Run
	task.Go(func() { interruptOnStop(stopping, started, process) })
	x.follow(stop)
	if x.Ended {
		x.ExitCode = process.ExitCode()
		x.tidyUp(ctx.Err() != nil)
	}
	return x.Execution, nil
}

type executor struct {
	*Execution
	job     Job
	process *proc.Process
}

// start notes the run first, so that no Pulumi runs that the post step could not find.
func (x *executor) start(ctx context.Context) error {
	if err := x.note(); err != nil {
		return err
	}
	process, err := startProcess(ctx, x.job.Stack, x.Operation, x.Run)
	if err != nil {
		_ = x.job.Note(nil) // At worst the post step looks for a process that never was.
		return err
	}
	x.process = process
	x.Run.Process = process.Handle
	x.Run.LockPID = process.PID
	_ = x.note() // The post step can also find the process by its arguments.
	return nil
}

func (x *executor) note() error {
	run := x.Run
	return x.job.Note(&run)
}

func startProcess(ctx context.Context, stack pulumi.Stack, operation pulumi.Operation, run Run) (*proc.Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ours := []string{"--stack", stack.Name, "--event-log", run.EventLog()}
	if stack.ConfigFile != "" {
		ours = append(ours, "--config-file", stack.ConfigFile)
	}
	// The flag --event-log exists only with PULUMI_DEBUG_COMMANDS.
	env := stack.Env.With(environ.Env{pulumi.BackendVariable: stack.Backend, "PULUMI_DEBUG_COMMANDS": "true"})
	return proc.Start(proc.Spec{
		Path:   stack.CLI.Path,
		Args:   slices.Insert(operation.Args(), 1, ours...),
		Dir:    stack.Dir,
		Env:    env.List(),
		Stdout: run.Stdout(),
		Stderr: run.Stderr(),
		Marker: run.Process.Marker,
	})
}

// interruptOnStop waits for ctx to end, and then for a moment at which Pulumi can take a signal.
func interruptOnStop(ctx context.Context, run Run, process *proc.Process) {
	<-ctx.Done()
	for !hasEnded(process) && !run.interrupt() {
		time.Sleep(proc.PollInterval / 4)
	}
}

func hasEnded(process *proc.Process) bool {
	select {
	case <-process.Done:
		return true
	default:
		return false
	}
}

// follow reads the run's events and text as they come. stop interrupts the run.
func (x *executor) follow(stop func()) {
	waiting := x.job.Grace.Waiting
	events := &eventFollower{path: x.Run.EventLog(), collector: x.Events}
	live := &liveLog{}
	defer func() { live.close(x.Ended && waiting.Err() == nil) }()
	poll := time.NewTicker(proc.PollInterval)
	defer poll.Stop()
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()

	// Each of these two channels is set to nil once it has fired. A run that has ended is still followed until it is
	// known whether its text may be shown.
	secrets := task.Run(x.job.AwaitSecrets)
	secretsKnown := secrets.Done()
	processEnded := x.process.Done
	for processEnded != nil || secretsKnown != nil {
		select {
		case <-processEnded:
			processEnded = nil
			x.Ended = true
		case <-secretsKnown:
			secretsKnown = nil
			if secrets.Err() != nil {
				stop() // Nothing of the run could be shown.
			} else if !x.job.Quiet {
				live.open(x.job.Log, x.Run, x.Operation.Color != "never")
			}
		case <-heartbeat.C:
			if live.isOpen() && !x.Operation.SuppressProgress {
				x.job.Log.Infof("%s", x.StillRunning())
			}
		case <-poll.C:
			x.findLockHolder()
		case <-waiting.Done():
			return
		}
		// A line that holds an upstream's secret comes after the event that names the upstream. In this order, no line
		// is shown before the events that came before it have been acted on.
		live.measure()
		events.drain(waiting)
		x.job.OnLeads(x.Events.TakeLeads())
		live.drain(waiting)
	}
}

// findLockHolder learns the CLI's own process id, which its lock carries, where it runs behind a wrapper.
func (x *executor) findLockHolder() {
	mayStillChange := x.job.Stack.CLI.Wrapped && x.Run.Writes && !x.Events.Applied()
	if !mayStillChange {
		return
	}
	worker := x.process.Worker()
	isNew := worker != 0 && worker != x.process.PID && worker != x.Run.LockPID
	if isNew {
		x.Run.LockPID = worker
		_ = x.note() // Without it, the post step only leaves a lock that it could have removed.
	}
}

// tidyUp does what a Pulumi that has ended could not do itself.
func (x *executor) tidyUp(wasCancelled bool) {
	stoppedHalfway := x.ExitCode != 0 && x.Events.Applied() && !x.Events.Complete()
	crashed := x.process.Signalled() || stoppedHalfway
	if crashed || wasCancelled { // A plugin that was just starting outlives even a graceful stop.
		x.process.KillAll()
	}
	if wasCancelled {
		return // The post step looks again: a signal at the wrong instant leaves the lock.
	}
	mayHoldLock := crashed && x.Run.Writes
	if mayHoldLock && !x.Run.ReleaseLock(x.job.Grace.Ending, x.job.Stack, x.job.Log, x.job.Scratch) {
		return
	}
	_ = x.job.Note(nil) // At worst the post step checks once more.
}
