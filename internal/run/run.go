package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/slash"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Do carries out the step's command, and returns what there is to publish of it. A panic becomes a failure like any other.
func Do(ctx context.Context, step Step) (raw redacted.Raw) {
	bug := task.Catch(func() error {
		switch step.Settings.Command.Work {
		case command.Authorize:
			raw = authorize(ctx, step)
		case command.ListStacks:
			raw = listForOtherJobs(ctx, step)
		case command.Status:
			raw = reportStatus(ctx, step)
		default:
			raw = rawOfJobs(step, runJobs(ctx, step))
		}
		return nil
	})
	if bug != nil {
		return Failed(step, bug)
	}
	if ctx.Err() != nil {
		raw.Result.NoteCancellation()
	}
	return describe(step, raw)
}

// Failed is what is published of a step that got no further than err.
func Failed(step Step, err error) redacted.Raw {
	raw := rawOf(deploy.OutcomeOf(err))
	// The pull request's comment carries preview records. They were not read, so an edit would lose them.
	raw.GitHub.LeavesCommentAlone = step.SlashCommand != nil
	return describe(step, raw)
}

func authorize(ctx context.Context, step Step) redacted.Raw {
	if step.Workflow.Trigger.IsQueued {
		return rawOf(deploy.OutcomeOf(slash.CopyToQueue(ctx, step.Workflow, step.Host.Log)))
	}
	commit, err := slash.Authorize(ctx, step.Workflow, step.Event, step.Host.Log)
	raw := rawOf(deploy.OutcomeOf(err))
	if err == nil {
		raw.GitHub.RequestedCommit = commit
	}
	return raw
}

// outcome is what a step's jobs came to. Nothing in it is redacted yet.
type outcome struct {
	list jobList
	// stacks has one for each job, unless err has kept them all from running.
	stacks []deploy.Outcome
	err    error
	// firstToFail is the index of the stack that has failed or was cancelled first, or -1.
	firstToFail int

	phases        []result.Phase
	pulumiVersion string
	pins          []string
}

// runJobs is the one path of every command that works on stacks, or installs for them.
func runJobs(ctx context.Context, step Step) (o outcome) {
	o.firstToFail = -1
	source, err := openSource(ctx, step)
	if err != nil {
		o.err = err
		return o
	}
	warnOfForkCode(ctx, step)

	// A source may need the states to list its jobs, so the CLI comes first, and the programs' tools only after that.
	clock := &phase.Clock{Log: step.Host.Log}
	clock.Start("install", "Install")
	settings, purpose := source.needs()
	tools, err := toolchain.Prepare(ctx, step.Host, settings, purpose)
	defer tools.Close() //nolint:staticcheck // The toolchain comes back even with an error.
	if err == nil {
		o.list, err = source.list(ctx, tools, clock)
	}
	if err == nil {
		err = install(ctx, step, tools, o.list.jobs, clock)
	}
	if err == nil {
		err = refactorStates(ctx, step, tools, o.list.jobs, clock)
	}
	if err == nil {
		o.stacks, o.firstToFail, err = runScheduled(ctx, step, tools, o.list.jobs, clock)
	}
	o.err = cmp.Or(err, o.list.whyNotAll)
	o.phases = clock.Stop()
	o.pulumiVersion = tools.Version()
	o.pins = tools.Pins()
	return o
}

// runScheduled runs the jobs, and meanwhile logs in for the workflow's later steps.
func runScheduled(ctx context.Context, step Step, tools *toolchain.Toolchain, jobs []Job, clock *phase.Clock) (stacks []deploy.Outcome, firstToFail int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	settings := step.Settings
	clock.Stop()
	if settings.IsAboutMany() { // One stack's own phases say more.
		clock.Start(settings.Command.Title(), "")
	}
	later := logInForLaterSteps(ctx, step, tools, jobs)
	s := newScheduler(step, settings.Command.Title(), jobs, later)
	firstToFail, err = s.run(ctx)
	s.describeRefactorings(ctx)
	stacks = s.outcomes()
	var failure *result.Failure
	if firstToFail >= 0 {
		failure = stacks[firstToFail].Result.Failure
	}
	later.Report(step.Grace.Waiting, step.Host.Log, failure)
	return stacks, firstToFail, err
}

// logInForLaterSteps is nil where they get no login. Many stacks with accounts of their own have no one backend.
func logInForLaterSteps(ctx context.Context, step Step, tools *toolchain.Toolchain, jobs []Job) *toolchain.LaterSteps {
	settings := step.Settings
	hasNothingToRun := len(jobs) > 0 && !slices.ContainsFunc(jobs, Job.canRun)
	if !settings.Command.NeedsStack() || step.InTerminal || hasNothingToRun || (settings.IsAboutMany() && settings.HasPerStack()) {
		return nil
	}
	later := &toolchain.LaterSteps{}
	own := tools.ForStack(ctx, nil, settings.Tools.Account)
	later.LogIn(ctx, own.Stack(settings.Deploy.Stack), settings.Tools.CloudURL)
	return later
}

func warnOfForkCode(ctx context.Context, step Step) {
	settings := step.Settings
	runsUsersCode := settings.Command.Work == command.Operate || settings.Tools.InstallsDependencies()
	if runsUsersCode && step.Workflow.MayRunForkCode(ctx, settings.Deploy.Stack.Dir) {
		step.Host.Log.Warnf("This pull_request_target run may execute a fork's code with this repository's secrets: even a preview runs the program. " +
			"Use pull_request, or an environment that needs approval.")
	}
}
