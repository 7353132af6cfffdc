package run

import (
	"context"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/run/comment"
	"github.com/stackhand/stackhand/internal/run/review"
	"github.com/stackhand/stackhand/internal/stacks"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Job is one stack, with all that is its own. It is not a job of the workflow.
type Job struct {
	Spec deploy.Spec
	// Tools has the job's backend and environment.
	Tools   *toolchain.Toolchain
	Records deploy.Records
	// Guards are asked in order. Hold and ReviewStack are among them, or nil.
	Guards      []deploy.Guard
	Hold        *gate.Hold
	ReviewStack *review.Ownership

	// Selected is how a stack of the repository has come to be listed, and what its state has shown. For any other it is empty.
	Selected stacks.Selected
	// Problem keeps this job from running, and no other but those that follow it.
	Problem error
	// RelayEverything sends all plugin downloads through our relay, because no provider could be detected in the program.
	RelayEverything bool
}

// Key is "project/stack".
func (j Job) Key() string { return stacks.KeyOf(j.Spec.Stack.Project, j.Spec.Stack.Name) }

func (j Job) canRun() bool { return j.Problem == nil }

// jobList is in deploy order.
type jobList struct {
	jobs    []Job
	remarks stacks.Remarks
	// leftOut has the keys of the changed stacks that a comment's pattern has ruled out.
	leftOut []string
}

// source lists a step's jobs. It has found out all that it can without Pulumi.
type source interface {
	// needs says which toolchain it takes to list the jobs, and to run them.
	needs() (toolchain.Settings, toolchain.Purpose)
	list(ctx context.Context, tools *toolchain.Toolchain, clock *phase.Clock) (jobList, error)
}

func openSource(ctx context.Context, step Step) (source, error) {
	switch {
	case step.Settings.Stacks != "":
		return openRepository(ctx, step)
	case step.Settings.IsSweep:
		return sweep{namedStack{step}}, nil
	case step.Settings.Command.KeepsReviewStack:
		return openReview(ctx, step)
	}
	return namedStack{step}, nil
}

// jobBuilder makes every job of a step, so that a guard is on all of them or on none.
type jobBuilder struct {
	step      Step
	tools     *toolchain.Toolchain
	workflow  github.Workflow
	approvals *gate.Approvals // may be nil
}

func newJobBuilder(step Step, tools *toolchain.Toolchain) jobBuilder {
	b := jobBuilder{step: step, tools: tools, workflow: step.Workflow}
	if step.Settings.IsAboutMany() {
		b.workflow = step.Workflow.Remembering()
	}
	if step.Settings.Approvals > 0 {
		b.approvals = gate.NewApprovals(step.Workflow, step.Settings.Approvals, step.Settings.Select.IgnoresFrom)
	}
	return b
}

func (b jobBuilder) build(spec deploy.Spec) Job {
	job := Job{
		Spec:    spec,
		Tools:   b.tools.ForProject(spec.Project),
		Records: b.workflow.Thread(github.StackSubject(b.step.Settings.Command.Name, spec.Stack.Project, spec.Stack.Name)),
	}
	b.addGuards(&job)
	return job
}

func (b jobBuilder) addGuards(job *Job) {
	settings := b.step.Settings
	if b.approvals != nil {
		job.Guards = append(job.Guards, b.approvals)
	}
	isUpByComment := b.step.SlashCommand != nil && b.step.SlashCommand.Verb == comment.Up
	if isUpByComment {
		job.Guards = append(job.Guards, b.step.SlashCommand)
	}
	mayMeetAHold := settings.Stacks != "" || b.workflow.OwnPull() != 0
	if settings.Command.ObeysHolds && mayMeetAHold {
		job.Hold = &gate.Hold{Workflow: b.workflow, Takes: isUpByComment}
		job.Guards = append(job.Guards, job.Hold)
	}
}

// namedStack is the source of the one stack that the inputs name. For a step that only installs, it has no name.
type namedStack struct{ step Step }

func (n namedStack) needs() (toolchain.Settings, toolchain.Purpose) {
	settings := n.step.Settings
	purpose := toolchain.Purpose{Dir: settings.Deploy.Stack.Dir, ForLaterSteps: !settings.Command.NeedsStack()}
	if settings.Deploy.Project != nil {
		purpose.BackendURL = settings.Deploy.Project.BackendURL
	}
	return settings.Tools, purpose
}

func (n namedStack) list(_ context.Context, tools *toolchain.Toolchain, _ *phase.Clock) (jobList, error) {
	return jobList{jobs: []Job{newJobBuilder(n.step, tools).build(n.step.Settings.Deploy)}}, nil
}
