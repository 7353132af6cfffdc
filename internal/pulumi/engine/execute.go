package engine

import (
	"context"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/proc"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	heartbeatInterval = 30 * time.Second
	// maxKills bounds the wait for a process that a wrapper has put out of our reach.
	maxKills = 100
)

// Command is one operation to run.
type Command struct {
	Operation pulumi.Operation
	// Env has to lead to the stack's backend.
	Env environ.Env
	// SavePlan makes a preview that has no plan file save one in the run's folder.
	SavePlan bool
	// Quiet keeps the run's text out of the log.
	Quiet bool
	// MaxSilence is how long a run may wait for the backend before it is killed. With 0, it may wait forever.
	MaxSilence time.Duration

	Secrets Secrets
	// Slot is released once the run has reached a resource, or its end.
	Slot *Slot
	// OnceLocked, if it is set, is called once an update has taken its first step, and so has the stack's lock. It must not block.
	OnceLocked func()
}

// Secrets teaches the log what to hide in a run's text.
type Secrets interface {
	// AwaitEarlier returns once the log knows the secrets that the stack already had. No text is shown before, and none after
	// an error. An error stops a run that only looks. One that writes goes on, because stopping it halfway would be worse.
	AwaitEarlier() error
	// LearnFromHints gets what the events say about secrets, before any later text is shown. Its error says that some of
	// them could not be learnt.
	LearnFromHints(result.SecretHints) error
	// LearnMidway reads the state while the run goes on. It is called only for the sake of text that waits for that.
	LearnMidway(context.Context) (*pulumi.State, error)
}

// Started is a run that nobody follows yet. Pulumi writes to files, so that nothing is lost meanwhile.
// It has to be given to either Follow or Discard.
type Started struct {
	operation pulumi.Operation
	run       Run
	process   *proc.Process
}

// Start uses the command's Operation, Env and SavePlan.
func (o *LockOwner) Start(ctx context.Context, command Command) (*Started, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	run, err := newRun(o.Scratch, command.Operation)
	if err != nil {
		return nil, err
	}
	operation := command.Operation
	if command.SavePlan && operation.Verb == pulumi.Preview && operation.Plan == "" {
		operation.Plan = run.plan()
	}
	process, err := o.start(&run, processSpec(o.Stack, command.Env, operation, run))
	if err != nil {
		return nil, err
	}
	return &Started{operation: operation, run: run, process: process}, nil
}

// Discard kills a preview, which holds no lock and has nothing to save.
func (o *LockOwner) Discard(preview *Started) {
	for range maxKills {
		preview.process.KillAll()
		time.Sleep(proc.PollInterval)
		if hasEnded(preview.process) {
			preview.process.KillAll() // It may have started a plugin in its last moment.
			o.forgetRun()
			return
		}
	}
}

// Follow returns at the end of the run, or when a cancellation can wait no longer. A lock that the run may have left is
// for Release, and the text that still waits for the run's new secrets is for Execution.EndText.
func (o *LockOwner) Follow(ctx context.Context, command Command, started *Started) *Execution {
	x := &follower{command: command, owner: o, process: started.process, Execution: &Execution{
		Operation: started.operation,
		Run:       started.run,
		Events:    result.NewCollector(started.operation.Verb == pulumi.Refresh),
	}}
	x.live = newLiveLog(o.Log, o.Grace, x.Run, x.Operation, x.Events)
	x.live.secrets.learnState = command.Secrets.LearnMidway

	stopping, stop := context.WithCancel(ctx)
	defer stop()
	task.Go(func() { interruptOnStop(stopping, started.run, started.process) })
	x.follow(stop)
	if !x.Ended {
		o.hasLeftARun = true
		return x.Execution
	}
	x.ExitCode = x.process.ExitCode()
	x.tidyUp(ctx.Err() != nil)
	return x.Execution
}

// follower turns a started process into its Execution.
type follower struct {
	*Execution
	command Command
	owner   *LockOwner
	process *proc.Process
}

func processSpec(stack pulumi.Stack, env environ.Env, operation pulumi.Operation, run Run) proc.Spec {
	ours := []string{"--stack", stack.Name, "--event-log", run.EventLog()}
	if stack.ConfigFile != "" {
		ours = append(ours, "--config-file", stack.ConfigFile)
	}
	// The flag --event-log exists only with PULUMI_DEBUG_COMMANDS.
	env = operation.Environment(env).With(environ.Env{"PULUMI_DEBUG_COMMANDS": "true"})
	return proc.Spec{Args: slices.Insert(operation.Args(), 1, ours...), Dir: stack.Dir, Env: env.List()}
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
func (x *follower) follow(stop func()) {
	waiting := x.owner.Grace.Waiting
	events := &eventFollower{path: x.Run.EventLog(), collector: x.Events}
	guard := &watchdog{stack: x.owner.Stack, limit: x.command.MaxSilence}
	live := x.live
	defer live.awaitEnd()
	poll := time.NewTicker(proc.PollInterval)
	defer poll.Stop()
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()

	// Each of these two channels is set to nil once it has fired. A run that has ended is still followed until it is
	// known whether its text may be shown.
	secrets := task.Run(x.command.Secrets.AwaitEarlier)
	secretsKnown := secrets.Done()
	processEnded := x.process.Done
	for processEnded != nil || secretsKnown != nil {
		select {
		case <-processEnded:
			processEnded = nil
			x.Ended = true
			live.hasEnded = true
			x.EndedAt = time.Now()
		case <-secretsKnown:
			secretsKnown = nil
			x.beginText(secrets.Err(), stop)
		case <-heartbeat.C:
			x.sayThatItIsRunning(live.isOpen())
		case <-poll.C:
			x.watch(guard)
		case <-waiting.Done():
			return
		}
		// A line that holds an upstream's secret comes after the event that names the upstream. In this order, no line
		// is shown before the events that came before it have been acted on.
		live.measure()
		events.drain(waiting)
		if x.Ended {
			x.Events.End()
		}
		hints := x.Events.TakeSecretHints()
		live.secrets.add(hints.Made...)
		if err := x.command.Secrets.LearnFromHints(hints); err != nil {
			live.secrets.addUnreadable()
		}
		live.drain(waiting)
		if x.Ended || x.Events.HasReachedAResource() {
			x.command.Slot.Release()
		}
		if x.command.OnceLocked != nil && x.Events.Applied() {
			x.command.OnceLocked()
			x.command.OnceLocked = nil
		}
	}
}

func (x *follower) beginText(secretsErr error, stop func()) {
	switch {
	case secretsErr != nil && x.Run.Writes:
		x.TextIsHeld = true
	case secretsErr != nil:
		stop() // Nothing of the run could be shown.
	case !x.command.Quiet:
		x.live.open()
	}
}

func (x *follower) sayThatItIsRunning(showsText bool) {
	switch {
	case x.Ended || x.Operation.SuppressProgress:
	case x.TextIsHeld:
		x.owner.Log.Infof("Still running. Pulumi's text is held back until the stack's secrets can be read.")
	case showsText || x.command.Quiet:
		x.owner.Log.Infof("%s", x.StillRunning())
	}
}

func (x *follower) watch(guard *watchdog) {
	if x.Ended {
		return
	}
	mayStillTakeTheLock := x.Run.Writes && !x.Events.Applied()
	if mayStillTakeTheLock {
		x.owner.lookBehindWrapper(&x.Run)
	}
	stuckFor := guard.stuckFor(x.owner.Grace.Waiting, x.Execution)
	if stuckFor > 0 && !hasEnded(x.process) {
		x.stuckFor = stuckFor
		x.process.KillAll()
	}
}

// tidyUp does what a Pulumi that has ended could not do itself.
func (x *follower) tidyUp(wasCancelled bool) {
	stoppedHalfway := x.ExitCode != 0 && x.Events.Applied() && !x.Events.Complete()
	crashed := x.process.Signalled() || stoppedHalfway || x.stuckFor > 0
	if crashed || wasCancelled { // A plugin that was just starting outlives even a graceful stop.
		x.process.KillAll()
	}
	// The write that takes the lock may have arrived, and only its reply been lost.
	failedToLock := x.ExitCode != 0 && !x.Events.Applied() && result.DiagnoseText(x.ExitCode, x.Run.endOfStderr()).MayPass()
	// A signal at the wrong instant leaves the lock too.
	mayHaveLeftLock := x.Run.Writes && (crashed || wasCancelled || failedToLock)
	x.owner.ended(x.Run, mayHaveLeftLock)
}
