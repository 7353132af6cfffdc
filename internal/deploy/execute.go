package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/task"
)

// upstreamReaders is how many Pulumi processes read referenced stacks at once.
const upstreamReaders = 4

// attempt is one try at the operation. Nothing of it carries over to the next.
type attempt struct {
	*setup
	outcome *Outcome
	// env is the environment that an operation needs.
	env    environ.Env
	before *pulumi.State
	// headStart is the attempt's first preview, if that is already running.
	headStart *engine.Started
	// revealed decrypts the secrets of the config and of the state in before. It runs beside the operation, whose
	// output is held back until it is done.
	revealed *task.Task[*pulumi.Revealed]
	// upstreamErr says why the secrets that the program has read from another stack are not known.
	upstreamErr error
	// rounds are the updates that their plan has stopped halfway, and after which the attempt has gone on.
	rounds []*engine.Execution
	// unshown are the runs some of whose text may be waiting for the secrets that they have made.
	unshown []*engine.Execution
	// ignoredErrors are those that Pulumi has reported in a run that succeeded all the same.
	ignoredErrors []result.Cause
}

// execution is a Pulumi process, and why it failed. Both are nil where none has run.
type execution struct {
	*engine.Execution
	err error
}

func neverStarted(why error) execution { return execution{err: why} }

// execute runs an operation. Unless the job says that it is quiet, its text goes to the log and to the published files.
func (a *attempt) execute(ctx context.Context, job engine.Job) execution {
	started, err := a.start(ctx, job)
	if err != nil {
		return neverStarted(err)
	}
	job.MaxSilence = a.MaxSilence
	job.AwaitSecrets = a.revealed.Err
	job.OnLeads = a.followLeads
	job.LearnState = a.learnStateMidway
	job.AfterStartUp = a.StartUp.End
	ran := a.keeper.Follow(ctx, job, started)
	if ran.Operation.Writes() {
		a.unshown = append(a.unshown, ran)
	} else {
		ran.EndText(a.upstreamErr == nil)
	}
	if !job.Quiet {
		a.outcome.Runs = append(a.outcome.Runs, ran.Run)
	}
	a.notePace(ran)
	a.outcome.Reads = append(a.outcome.Reads, ran.Events.References()...)
	ended := execution{Execution: ran}
	switch {
	case ran.Succeeded() && a.SavesPlans:
		a.outcome.Plans = append(a.outcome.Plans, ran.Operation.Plan)
	case ran.Succeeded():
	case ctx.Err() != nil:
		ended.err = a.cancellation(ran)
	default:
		ended.err = a.diagnose(ran)
	}
	_ = a.keeper.Release(ctx) // It has warned, and the post step tries again.
	return ended
}

func (a *attempt) start(ctx context.Context, job engine.Job) (*engine.Started, error) {
	if a.headStart != nil {
		started := a.headStart
		a.headStart = nil
		return started, nil
	}
	backend, err := a.Tools.BackendFor(ctx, a.stack.Dir, a.Scratch)
	if err != nil {
		return nil, err
	}
	job.Env = a.env.With(backend).With(job.Env)
	job.SavePlan = job.SavePlan || a.SavesPlans
	return a.keeper.Start(ctx, job)
}

func (a *attempt) notePace(ran *engine.Execution) {
	pace := &a.outcome.Result.Pace
	pace.RewritesState = !pulumi.IsCloud(a.stack.Backend)
	runsProgram := ran.Operation.Verb == pulumi.Up || ran.Operation.Verb == pulumi.Preview
	// After a preview of its own, Pulumi starts the events anew, so that the first one is not known.
	if runsProgram && !ran.Operation.PreviewsFirst() && ran.Events.FirstStepAt().After(ran.Run.Started) {
		pace.Runtime = a.Project.Runtime
		pace.StartSeconds += ran.Events.FirstStepAt().Sub(ran.Run.Started).Seconds()
	}
}

func (a *attempt) cancellation(ran *engine.Execution) *result.Failure {
	if ran.Ended {
		return result.Fail(result.ReasonCancelled, "The run was cancelled, and Pulumi has stopped.", "")
	}
	nextStep := ""
	if a.Journal.HasPostStep() {
		nextStep = "The post step waits for Pulumi to finish and to save the state."
	}
	return result.Fail(result.ReasonCancelled, "The run was cancelled. "+ran.StillRunning()+".", nextStep)
}

func (a *attempt) diagnose(ran *engine.Execution) *result.Failure {
	failure := ran.Diagnose(a.Locate)
	if failure.Reason != result.ReasonPlugin {
		return failure
	}
	// Pulumi only knows that the relay had no file for it.
	if err := a.Tools.ExplainPlugins(failure.Error()); err != nil {
		failure.Causes = []result.Cause{{Message: err.Error()}}
	}
	return failure
}

func (a *attempt) learnStateMidway(ctx context.Context) (*pulumi.State, error) {
	state, err := a.stack.InBackground().State(ctx)
	if err != nil {
		return nil, err
	}
	revealed, err := a.learnSecrets(ctx, state)
	if err != nil {
		return nil, err
	}
	return revealed.State, nil
}

// showRestOfText is for after the read of the state that follows an update.
func (a *attempt) showRestOfText(knowsNewSecrets bool) {
	for _, ran := range a.unshown {
		ran.EndText(knowsNewSecrets)
	}
	a.unshown = nil
	for _, cause := range a.ignoredErrors {
		text := a.Secrets.Text(cause.String())
		if !knowsNewSecrets {
			text = redact.HideRandomWords(text)
		}
		a.Log.Warnf("Pulumi succeeded, but reported an error: %s", text)
	}
	a.ignoredErrors = nil
}

// followLeads learns the secrets that a run's events point to.
func (a *attempt) followLeads(leads result.Leads) error {
	a.Log.Learn(leads.Secrets...)
	a.Secrets.AddGuesses(leads.Guesses...)
	a.Secrets.AddPlain(leads.Plain...)
	var upstreams []result.Upstream
	for _, upstream := range leads.Upstreams {
		isRepeat := slices.ContainsFunc(upstreams, func(other result.Upstream) bool { return other.Name == upstream.Name })
		if !isRepeat {
			upstreams = append(upstreams, upstream)
		}
	}
	err := task.Each(len(upstreams), upstreamReaders, func(i int) error {
		secrets, err := a.stack.UpstreamSecrets(a.Grace.Waiting, upstreams[i])
		if err != nil {
			return fmt.Errorf("cannot read the secret outputs of the referenced stack %s: %w", upstreams[i].Name, err)
		}
		a.Log.Learn(secrets...)
		return nil
	})
	if err != nil {
		a.upstreamErr = err
	}
	return err
}

func (a *attempt) lacksUpstreamSecrets() bool { return a.upstreamErr != nil }

func (a *attempt) operationTitle() string {
	return fmt.Sprintf("pulumi %s on %s", a.Operation.Verb, a.stack.Name)
}

// revealSecrets learns the secrets of the state and of the config, side by side.
func (a *attempt) revealSecrets(ctx context.Context) (*pulumi.Revealed, error) {
	if a.StartUp.Ended != nil {
		<-a.StartUp.Ended
	}
	ofConfig := task.Run(func() error {
		secrets, err := a.stack.ConfigSecrets(ctx, a.file, a.Config.Entries, a.Scratch)
		a.Log.Learn(secrets...)
		a.Secrets.AddPlain(a.file.PlainTexts()...)
		return err
	})
	revealed, stateErr := a.learnSecrets(ctx, a.before)
	configErr := ofConfig.Err()
	if stateErr != nil {
		return nil, stateErr
	}
	return revealed, configErr
}
