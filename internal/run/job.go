package run

import (
	"context"
	"sync"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/run/refactor"
	"github.com/stackhand/stackhand/internal/run/review"
	"github.com/stackhand/stackhand/internal/run/slash"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/stacks/standing"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Job is one stack, with all that is its own. It is not a job of the workflow.
type Job struct {
	Spec deploy.Spec
	// Tools has the job's backend and environment.
	Tools   *toolchain.Toolchain
	Records deploy.Records
	// Checkout is set for an up and for many stacks, and for the preview of one if git can read it.
	Checkout *stacks.Checkout
	// Note is for the history entry of an up.
	Note pulumi.Note
	// Guards come in the order in which their refusals count. Hold and ReviewStack are among them, or nil.
	Guards          []deploy.Guard
	Hold            *gate.Hold
	ReviewStack     *review.Ownership
	KeepsDriftIssue bool

	// Selected is how a stack of the repository has come to be listed, and what its state has shown. For any other it is empty.
	Selected stacks.Selected
	// Refactoring is what stackhand.yaml asks of its state. It is set for an up and a preview of a stack that is meant to last.
	Refactoring *refactor.Member
	// Rehearsal is the preview with which it has passed its gates before the states were edited, or empty.
	Rehearsal deploy.Outcome
	// Settled, if it is set, is its outcome, so that it does not run. SkippedFor is the job that a skipped one has to thank.
	Settled    *deploy.Outcome
	SkippedFor string
	// LacksBase means that the checkout lacks changes which its pull request's base has made to the stack.
	LacksBase bool
	// Problem keeps this job from running, and no other but those that follow it.
	Problem error
	// RelayEverything sends all plugin downloads through our relay, because no provider could be detected in the program.
	RelayEverything bool
}

// Key is "project/stack".
func (j Job) Key() string { return stacks.KeyOf(j.Spec.Stack.Project, j.Spec.Stack.Name) }

func (j Job) canRun() bool { return j.Problem == nil }

func (j Job) isRetired() bool { return j.Refactoring != nil && j.Refactoring.Retirement != nil }

func (j Job) isEdited() bool { return j.Refactoring != nil && j.Refactoring.IsEdited() }

func (j Job) isRenamed() bool { return j.Refactoring != nil && j.Refactoring.IsRenamed() }

// request lacks what only the scheduler knows.
func (j Job) request(step Step) deploy.Request {
	request := deploy.Request{
		Spec:            j.Spec,
		Tools:           j.Tools,
		RelayEverything: j.RelayEverything,
		Records:         j.Records,
		IdleRules:       step.IdleRules,
		IsChangedBy:     j.isChangedBy(step.RawDir),
		HasOtherConfig:  func(ctx context.Context) bool { return j.hasOtherConfig(ctx, step.RawDir) },
		Guards:          j.Guards,
		Note:            j.Note,
		Refactoring:     deploy.Refactoring{Rehearsed: j.Rehearsal.Rehearsed, Accepted: j.Rehearsal.Result.Accepted},
		Journal:         step.Host.Journal,
		Log:             step.Host.Log,
		Scratch:         step.RawDir,
		Grace:           step.Grace,
	}
	if j.Note.Holder != "" {
		request.OnceLocked = j.Hold.Tag
	}
	return request
}

// isChangedBy is for one request, in which it compares config-map at most once.
func (j Job) isChangedBy(scratch string) func(context.Context, string) bool {
	var comparing sync.Once
	var hasOtherConfig bool
	return func(ctx context.Context, commit string) bool {
		isOfFiles := j.Checkout.IsChangedBy(ctx, j.Spec.Project, j.Spec.Stack.Name, commit)
		if isOfFiles || !j.Checkout.ChangesWorkflows(ctx, commit) {
			return isOfFiles
		}
		comparing.Do(func() { hasOtherConfig = j.hasOtherConfig(ctx, scratch) })
		return hasOtherConfig
	}
}

// hasOtherConfig is true in doubt, and false for a stack that has not been deployed.
func (j Job) hasOtherConfig(ctx context.Context, scratch string) bool {
	stack := j.Tools.Stack(j.Spec.Stack)
	state, err := stack.EncryptedState(ctx)
	if err != nil {
		return !pulumi.IsNotFound(err)
	}
	history, err := stack.RevealedHistory(ctx, state.Outline(), scratch)
	last, isDeployed := history.LastDeploy()
	facts := standing.Facts{Project: stack.Project, Config: j.Spec.Config, HasWholeConfig: true}
	return err != nil || (isDeployed && facts.WhyOtherConfig(last) != "")
}

// jobList is in deploy order.
type jobList struct {
	jobs    []Job
	remarks stacks.Remarks
	// leftOut has the keys of the changed stacks that a comment's pattern has ruled out.
	leftOut []string
	// covered has those of all stacks of the step. isMistyped means that the pattern fits none of them.
	covered    []string
	isMistyped bool
	// whyNotAll fails the step once the jobs have run.
	whyNotAll error
	// isOfClosedPull means that the jobs are a pull request's review stacks, of which none may be left.
	isOfClosedPull bool
}

// source lists a step's jobs. It has found out all that it can without Pulumi.
type source interface {
	// needs says which toolchain it takes to list the jobs, and to run them.
	needs() (toolchain.Settings, toolchain.Purpose)
	list(ctx context.Context, tools *toolchain.Toolchain, clock *phase.Clock) (jobList, error)
}

func openSource(ctx context.Context, step Step) (source, error) {
	switch {
	case step.Settings.Command.KeepsReviewStack:
		return openReview(ctx, step)
	case step.Settings.Stacks != "":
		return openRepository(ctx, step)
	}
	return openNamed(ctx, step)
}

// jobBuilder makes every job of a step, so that a guard is on all of them or on none.
type jobBuilder struct {
	step     Step
	tools    *toolchain.Toolchain
	workflow github.Workflow
	// approvals are by how many are needed. The jobs that share one ask each question once.
	approvals map[int]*gate.Approvals
	budget    *gate.Budget
	checkout  *stacks.Checkout // may be nil
}

func newJobBuilder(step Step, tools *toolchain.Toolchain, checkout *stacks.Checkout) jobBuilder {
	b := jobBuilder{step: step, tools: tools, checkout: checkout, workflow: step.Workflow, approvals: map[int]*gate.Approvals{}, budget: &gate.Budget{}}
	if step.Settings.IsAboutMany() {
		b.workflow = step.Workflow.Remembering()
	}
	return b
}

// settingsOf are those of one of many stacks, and name it.
func (b jobBuilder) settingsOf(stack stacks.Named) inputs.Settings {
	settings := b.step.settingsOf(stack)
	settings.Deploy.Stack = locate(stack)
	settings.Deploy.Project = stack.Project
	return settings
}

// build takes one stack's settings.
func (b jobBuilder) build(ctx context.Context, settings inputs.Settings) Job {
	spec := settings.Deploy
	job := Job{
		Spec:            spec,
		Checkout:        b.checkout,
		Tools:           b.tools,
		Records:         b.workflow.Thread(github.StackSubject(settings.Command.Name, spec.Stack.Project, spec.Stack.Name)),
		KeepsDriftIssue: settings.DriftIssue,
	}
	if settings.Command.NeedsStack() {
		job.Tools = b.tools.ForStack(ctx, spec.Project, settings.Tools.Account)
		job.Problem = job.Tools.Problem()
	}
	b.addGuards(&job, settings)
	if spec.Operation.Verb == pulumi.Up {
		b.addNote(ctx, &job)
	}
	return job
}

func (b jobBuilder) addNote(ctx context.Context, job *Job) {
	var whyEdited string
	job.Note, whyEdited = b.checkout.Note(ctx, job.Spec.Project, job.Spec.Stack.Name)
	if whyEdited != "" {
		b.step.Host.Log.Infof("%s: this up will not count as a deploy of the commit: %s.", job.Key(), whyEdited)
	}
	if job.Hold != nil {
		job.Note.Holder = job.Hold.Holder()
	}
}

func (b jobBuilder) addGuards(job *Job, settings inputs.Settings) {
	if settings.Command.Deploys && !job.Spec.Project.IsStandIn {
		job.Guards = append(job.Guards, gate.Twin{Checkout: b.checkout, Project: job.Spec.Project})
	}
	rollback := b.rollbackGuard(job.Spec.Project)
	if settings.Command.Deploys && rollback != nil {
		job.Guards = append(job.Guards, rollback)
	}
	isUpByComment := b.step.SlashCommand != nil && b.step.SlashCommand.Verb == slash.Up
	if isUpByComment {
		job.Guards = append(job.Guards, b.step.SlashCommand)
	}
	if settings.Approvals > 0 {
		if b.approvals[settings.Approvals] == nil {
			b.approvals[settings.Approvals] = gate.NewApprovals(b.step.Workflow, settings.Approvals, settings.Deploy.WorkDir, settings.Select.IgnoresFrom, settings.Deploy.Gates)
			b.approvals[settings.Approvals].Budget = b.budget
		}
		job.Guards = append(job.Guards, b.approvals[settings.Approvals])
	}
	if settings.Command.Deploys {
		job.Hold = &gate.Hold{Workflow: b.workflow, Takes: isUpByComment, Rollback: rollback}
		job.Guards = append(job.Guards, job.Hold)
	}
}

// rollbackGuard lets a run go back only if somebody has chosen both its commit and its stacks. It may be nil.
func (b jobBuilder) rollbackGuard(p *project.Project) *gate.Rollback {
	trigger := b.workflow.Trigger
	isAllowed := !b.step.selectsByChanges() && !trigger.IsNewPush()
	// A warning alone is not worth a fetch for what is being tried out.
	isTrial := b.step.InTerminal || (trigger.Pull != nil && !trigger.IsOnBranch()) || trigger.IsQueued
	if isAllowed && isTrial {
		return nil
	}
	return &gate.Rollback{Checkout: b.checkout, Project: p, IsAllowed: isAllowed}
}
