package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// scheduler runs a step's jobs, each as soon as the stacks that it reads allow.
type scheduler struct {
	step  Step
	title string
	runs  []*jobRun
	byKey map[string]*jobRun
	queue *queue
	// later selects the stack for the workflow's later steps. It is nil with many stacks, of which none is the current one.
	later *toolchain.LaterSteps
	// progress and slots are only for many stacks. One stack writes straight to the step's log.
	progress *progress
	slots    engine.Slots
}

// jobRun is a job while it runs. Its own goroutine writes it. Until it has ended, others read only job, index and stack.
type jobRun struct {
	job   Job
	index int
	stack pulumi.Stack

	report  result.Job
	outcome deploy.Outcome
	// blockedBy is the job that it had to wait for in vain, or nil.
	blockedBy *jobRun
	// plannedStates is set after a preview. It gives the state with the outputs of that preview.
	plannedStates func() (pulumi.PlannedStates, error)
	// mayBeBehind is set after a preview. It holds for the stack's upstreams too.
	mayBeBehind bool
}

func newScheduler(step Step, title string, jobs []Job, later *toolchain.LaterSteps) *scheduler {
	settings := step.Settings
	s := &scheduler{step: step, title: title, byKey: map[string]*jobRun{}}
	var folders []string
	for i, job := range jobs {
		r := &jobRun{job: job, index: i, stack: job.Tools.Stack(job.Spec.Stack)}
		r.report = result.Job{WorkDir: job.Selected.WorkDir, SelectedBecause: job.Selected.Reason}
		if settings.Command.RunsProgram {
			r.report.ChangedElsewhere = job.Selected.ChangedElsewhere
		}
		s.runs = append(s.runs, r)
		s.byKey[job.Key()] = r
		folders = append(folders, folderOf(job.Spec))
	}
	s.queue = newQueue(max(settings.Parallel, 1), folders, orderOf(jobs, settings.Command.Order))
	if settings.IsAboutMany() {
		s.progress = newProgress(step.Host.Log, title, step.Host.Log.ScreenHeight(step.Host.Env), keysOf(s.runs))
		s.slots = engine.NewSlots()
	} else {
		s.later = later
	}
	return s
}

// folderOf is where a job's builds write to.
func folderOf(spec deploy.Spec) string {
	if spec.Project == nil {
		return spec.Stack.Dir
	}
	return spec.Project.ProgramDir
}

// orderOf lists for each job the indexes of those that it has to wait for.
func orderOf(jobs []Job, order command.Order) [][]int {
	after := make([][]int, len(jobs))
	for i, job := range jobs {
		for _, upstream := range job.Selected.After {
			switch order {
			case command.UpstreamFirst:
				after[i] = append(after[i], upstream)
			case command.DownstreamFirst:
				after[upstream] = append(after[upstream], i)
			}
		}
	}
	return after
}

// run gives every job an outcome.
func (s *scheduler) run(ctx context.Context) (firstToFail int, err error) {
	stopShowing := s.progress.show()
	err = task.Each(len(s.runs), len(s.runs), func(i int) error {
		r := s.runs[i]
		// Whatever happens to this job, those that wait for it must get their answer.
		defer func() { s.queue.end(i, r.letsReadersRun()) }()
		r.outcome.AddFailure(task.Catch(func() error { return s.runJob(ctx, r) }))
		if ctx.Err() != nil {
			r.outcome.Result.NoteCancellation()
		}
		r.conclude(s.step.Settings.Command.Name)
		s.progress.end(i, &r.outcome.Result)
		return nil
	})
	err = errors.Join(err, stopShowing())
	return firstFailure(s.outcomes(), s.queue.ended), err
}

func (s *scheduler) outcomes() (outcomes []deploy.Outcome) {
	for _, r := range s.runs {
		outcomes = append(outcomes, r.outcome)
	}
	return outcomes
}

// letsReadersRun also holds for a preview that has only shown a forbidden change. If that is accepted, its readers need their
// previews too.
func (r *jobRun) letsReadersRun() bool {
	own := r.outcome.Result
	isKept := r.job.ReviewStack != nil && r.job.ReviewStack.WhyLeft != "" // It still needs the stacks that it reads.
	return r.blockedBy == nil && !isKept && (own.Status == result.Succeeded || (r.plannedStates != nil && own.Failure != nil && own.IsWhole()))
}

func (s *scheduler) runJob(ctx context.Context, r *jobRun) error {
	err := s.awaitTurn(ctx, r)
	if r.job.Settled != nil {
		r.blockedBy = nil
		r.outcome = *r.job.Settled
		r.report.SkippedFor = r.job.SkippedFor
		return nil
	}
	if r.job.Problem != nil && ctx.Err() == nil {
		r.blockedBy = nil // It would have failed whatever its upstreams did.
		return r.job.Problem
	}
	if err != nil || !s.step.Settings.Command.NeedsStack() {
		return err
	}
	request := r.job.request(s.step)
	request.Later = s.later
	if s.step.Settings.IsAboutMany() {
		slot, err := s.slots.Acquire(ctx)
		if err != nil {
			return err
		}
		defer slot.Release()
		section, err := s.step.Host.Log.NewSection(r.job.Key(), s.step.RawDir)
		if err != nil {
			return err
		}
		defer section.End(r.job.Key() + ": " + s.title)
		request.Slot = slot
		request.Log = section.Log
		request.Tools = request.Tools.WithLog(section.Log)
		s.progress.start(r.index, section)
	}
	r.outcome = s.carryOut(ctx, r, request)
	if r.job.ReviewStack != nil {
		r.outcome = r.job.ReviewStack.Conclude(r.outcome, s.step.Host.Log)
	}
	return nil
}

func (s *scheduler) carryOut(ctx context.Context, r *jobRun, request deploy.Request) deploy.Outcome {
	switch s.step.Settings.Command.Work {
	case command.ReadOutputs:
		return deploy.ReadOutputs(ctx, request)
	case command.Unlock:
		return deploy.Unlock(ctx, request)
	case command.Release:
		return s.releaseHold(ctx, r, request)
	}
	if s.isNeedless(ctx, r) {
		r.report.WasNotRun = true
		return deploy.PassOver(ctx, request, r.job.Selected.Outline)
	}
	switch {
	case r.job.isRetired():
		return s.retire(ctx, r, request)
	case request.Operation.Verb == pulumi.Up:
		return s.forgetAndUpdate(ctx, r, request, s.update)
	case request.Operation.Verb == pulumi.Preview:
		return s.preview(ctx, r, request)
	case r.job.KeepsDriftIssue:
		return driftForIssue(ctx, r.stack, request)
	}
	return deploy.Run(ctx, request)
}

// isNeedless reports whether a job is current, and was selected only for upstreams that have turned out to change nothing.
func (s *scheduler) isNeedless(ctx context.Context, r *jobRun) bool {
	selected := r.job.Selected
	if selected.IsCurrent == nil || r.job.isEdited() || r.job.isRetired() || len(selected.ChangedElsewhere) > 0 || !s.step.Settings.Command.RunsProgram {
		return false
	}
	upstreams := s.at(s.queue.upstreamsOf(r.index))
	// An upstream's revert may have nothing to show, and still change this stack once the reverted commit is deployed.
	needsRecord := r.job.Spec.Gates.WriteRecord && s.followsOneBehind(r)
	return !needsRecord && !slices.ContainsFunc(upstreams, (*jobRun).mayHaveChanged) && selected.IsCurrent(ctx)
}

// mayHaveChanged is for a job that has succeeded.
func (r *jobRun) mayHaveChanged() bool {
	own := r.outcome.Result
	wasChangedByAnotherRun := !r.outcome.FoundWritten.Equal(r.job.Selected.Outline.Written)
	return own.HasChanges == nil || own.Changed() || wasChangedByAnotherRun || r.hasPendingOutputs()
}

func (s *scheduler) releaseHold(ctx context.Context, r *jobRun, request deploy.Request) deploy.Outcome {
	takeBack := func() error { return s.step.SlashCommand.TakeBack(ctx, s.step.Settings.Subject, r.job.Key()) }
	wasHeld, err := gate.Release(ctx, deploy.NewTurn(ctx, request.Tools.Stack(request.Stack), request.Log), s.step.Workflow, takeBack)
	outcome := deploy.OutcomeOf(err)
	if wasHeld {
		outcome.Result.Remark = "This pull request no longer holds the stack. What it has deployed stays until the next deploy."
	}
	return outcome
}

// conclude names the stack in its result. One that has waited in vain counts as skipped, unless it had already changed
// something.
func (r *jobRun) conclude(commandName string) {
	if r.blockedBy != nil && !r.outcome.Result.HasChangedSomething() {
		r.outcome = deploy.Outcome{Result: result.Result{Status: result.Skipped}}
		r.report = result.Job{WorkDir: r.report.WorkDir, SelectedBecause: r.report.SelectedBecause}
		// The reader is led to the stack that has failed, and not to one that has waited in vain too.
		cause := r.blockedBy
		for cause.blockedBy != nil {
			cause = cause.blockedBy
		}
		r.report.SkippedFor = cause.job.Key()
	}
	own := &r.outcome.Result
	if passphrase, _ := pulumi.Passphrase(r.stack.Env, r.stack.Dir); passphrase == "" {
		own.NoteEmptyPassphrase()
	}
	own.Command = commandName
	own.Project = r.job.Spec.Stack.Project
	own.Stack = r.job.Spec.Stack.Name
	own.HidesOutputs = r.job.Spec.Operation.SuppressOutputs
	own.Job = &r.report
	own.Status = cmp.Or(own.Status, result.Succeeded)
}

// firstFailure takes the indexes in the order in which the jobs have ended. It prefers a failure to a cancellation, which
// says nothing about any one stack, and is -1 without either.
func firstFailure(outcomes []deploy.Outcome, ended []int) int {
	for _, status := range []result.Status{result.Failed, result.Cancelled} {
		for _, i := range ended {
			if outcomes[i].Result.Status == status {
				return i
			}
		}
	}
	return -1
}
