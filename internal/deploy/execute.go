package deploy

import (
	"context"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

// executor runs the Pulumi processes of one attempt, and notes in its outcome what they have left.
type executor struct {
	request Request
	owner   *engine.LockOwner
	// env is the environment that an operation needs.
	env     environ.Env
	outcome *Outcome
	// secrets is nil until the state has been read.
	secrets *secretReader

	// headStart is the attempt's first preview, if that is already running.
	headStart *engine.Started
	// cannotPlan means that the program migrates its state, for which Pulumi neither saves nor takes a plan.
	cannotPlan bool
	// unshown are the updates some of whose text may be waiting for the secrets that they have made.
	unshown []*engine.Execution
}

// processOutcome is a Pulumi process, and why it failed. Both are nil where none has run.
type processOutcome struct {
	*engine.Execution
	err error
}

func neverStarted(why error) processOutcome { return processOutcome{err: why} }

// execute runs an operation. Unless the command is a quiet one, its text goes to the log and to the published files.
func (x *executor) execute(ctx context.Context, command engine.Command) processOutcome {
	started, err := x.start(ctx, command)
	if err != nil {
		return neverStarted(err)
	}
	command.MaxSilence = x.request.MaxSilence
	command.Secrets = x.secrets
	command.Slot = x.request.Slot
	ran := x.follow(ctx, command, started)
	ran.Events.TakeUnknownsFrom(x.request.WorstCase)
	if ran.Operation.Writes() {
		x.unshown = append(x.unshown, ran)
	} else {
		ran.EndText(x.secrets.upstreamErr == nil)
	}
	isOurPlan := command.Operation.Plan == "" && ran.Operation.Plan != ""
	if isOurPlan && ran.Events.IsMigrating() {
		x.request.Log.Infof("The program migrates its state, which rules out a plan. Previewing again without one.")
		x.cannotPlan = true
		return x.execute(ctx, command)
	}
	if !command.Quiet {
		x.outcome.Runs = append(x.outcome.Runs, ran.Run)
	}
	x.outcome.Reads = append(x.outcome.Reads, ran.Events.References()...)
	ended := processOutcome{Execution: ran}
	switch {
	case ran.Succeeded() && x.request.SavesPlans && !x.cannotPlan:
		x.outcome.Plans = append(x.outcome.Plans, ran.Operation.Plan)
	case ran.Succeeded():
	case ctx.Err() != nil:
		ended.err = cancellation(ran, x.request.Journal.HasPostStep())
	default:
		ended.err = x.diagnose(ran)
	}
	_ = x.owner.Release(ctx) // It has warned, and the post step tries again.
	return ended
}

// follow also runs what the request has for an update that has got the lock.
func (x *executor) follow(ctx context.Context, command engine.Command, started *engine.Started) *engine.Execution {
	var beside *task.Task[struct{}]
	if x.request.OnceLocked != nil && command.Operation.Writes() && command.Operation.Verb != pulumi.Refresh {
		command.OnceLocked = func() {
			beside = task.Run(func() error { return x.request.OnceLocked(x.request.Grace.Ending, x.owner.Stack.InBackground()) })
		}
	}
	ran := x.owner.Follow(ctx, command, started)
	if beside != nil && beside.Err() != nil {
		x.outcome.warnf("%v", beside.Err())
	}
	return ran
}

func (x *executor) start(ctx context.Context, command engine.Command) (*engine.Started, error) {
	if x.headStart != nil {
		started := x.headStart
		x.headStart = nil
		return started, nil
	}
	backend, err := x.request.Tools.BackendFor(ctx, x.request.Stack.Dir, x.request.Scratch)
	if err != nil {
		return nil, err
	}
	command.Env = x.env.With(backend).With(command.Env)
	isRetirement := command.Operation.Verb == pulumi.Destroy && command.Operation.Writes() && x.request.Note.Commit != ""
	if command.Operation.Verb == pulumi.Up || isRetirement {
		command.Env = command.Env.With(x.request.Note.Variables())
	}
	command.Operation = x.withAcceptances(command.Operation)
	command.SavePlan = (command.SavePlan || x.request.SavesPlans) && !x.cannotPlan
	return x.owner.Start(ctx, command)
}

func (x *executor) dropHeadStart() {
	if x.headStart != nil {
		x.owner.Discard(x.headStart)
		x.headStart = nil
	}
}

// showRestOfText is for after the read of the state that follows an update.
func (x *executor) showRestOfText(knowsNewSecrets bool) {
	for _, ran := range x.unshown {
		ran.EndText(knowsNewSecrets)
	}
	x.unshown = nil
}

func cancellation(ran *engine.Execution, hasPostStep bool) *result.Failure {
	if ran.Ended {
		return result.Fail(result.ReasonCancelled, "The run was cancelled, and Pulumi has stopped.", "")
	}
	nextStep := ""
	if hasPostStep {
		nextStep = "The post step waits for Pulumi to finish and to save the state."
	}
	return result.Fail(result.ReasonCancelled, "The run was cancelled. "+ran.StillRunning()+".", nextStep)
}

func (x *executor) diagnose(ran *engine.Execution) *result.Failure {
	failure := ran.Diagnose(x.request.Locate)
	if failure.Reason != result.ReasonPlugin {
		return failure
	}
	// Pulumi only knows that the relay had no file for it.
	if err := x.request.Tools.ExplainPlugins(failure.Error()); err != nil {
		failure.Causes = []result.Cause{{Message: err.Error()}}
	}
	return failure
}
