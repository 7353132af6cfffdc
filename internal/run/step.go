// Package run carries out a step's command. Every command is a list of jobs, one for each stack: a source lists them, one
// installer prepares them, and one scheduler runs them.
package run

import (
	"cmp"
	"context"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/gate/forbid"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/run/slash"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// Step is a command, resolved against what has triggered it.
type Step struct {
	Settings inputs.Settings
	Host     toolchain.Host
	Workflow github.Workflow
	// Event is only for checking a comment. All else goes by the workflow's trigger.
	Event actions.Event
	// SlashCommand is set if a "/pulumi" comment has asked for the run. Status is then its commit status, if it has one.
	SlashCommand *slash.Request
	Status       *slash.Status

	// IdleRules is nil in a sweep, which passes no gate.
	IdleRules *forbid.Idle

	Grace engine.Grace
	// RawDir is for Pulumi's text before it is redacted.
	RawDir     string
	InTerminal bool
}

// Resolve finds out what the run is about, from the event or from a comment, and settles the inputs for that.
// The step comes back even with an error, because that has to be published too.
func Resolve(ctx context.Context, host toolchain.Host, given inputs.Inputs) (Step, error) {
	event, err := actions.ReadEvent(host.Env)
	if err != nil {
		host.Log.Warnf("%v", err)
	}
	step := Step{
		Host:       host,
		Workflow:   github.Workflow{Settings: given.GitHub(), Env: host.Env, Trigger: event.Trigger(host.Env), HTTP: host.HTTP, Connection: github.NewConnection()},
		Event:      event,
		InTerminal: !host.Launched && !actions.InActions(host.Env),
	}
	var requested *slash.Command
	var commentErr error
	if given.ObeysComment() {
		commentErr = task.Catch(func() error { return step.openComment(ctx, given.WorkDir()) })
	}
	if step.SlashCommand != nil {
		requested = &step.SlashCommand.Command
	}
	step.Settings, err = given.Settle(step.Workflow.Trigger, requested)
	step.Settings.Hide(host.Log)
	if !step.Settings.IsSweep {
		step.IdleRules = &forbid.Idle{}
	}
	for _, warning := range step.Settings.Warnings {
		host.Log.Warnf("%s", warning)
	}
	if commentErr != nil || err != nil || step.SlashCommand == nil {
		return step, cmp.Or(commentErr, err)
	}
	// Should GitHub fail later, this is what the comment is edited with.
	step.SlashCommand.Ledger, err = step.readLedger(ctx)
	if err != nil {
		err = result.Fail(result.ReasonOther, "The pull request's comments cannot be read: "+err.Error(), "Nothing was run. Write a new comment.")
	}
	return step, err
}

func (s Step) readLedger(ctx context.Context) (record.Ledger, error) {
	return s.Workflow.Thread(s.Settings.Subject).Ledger(ctx, slash.Purpose)
}

// previewsPull reports whether the step previews a pull request.
func (s Step) previewsPull() bool {
	trigger := s.Workflow.Trigger
	return s.Settings.Deploy.Operation.Verb == pulumi.Preview && trigger.Pull != nil
}

// deploysOrPreviews reports whether the step is an up or a preview of stacks that are meant to last.
func (s Step) deploysOrPreviews() bool {
	return s.Settings.Command.RunsProgram && !s.Settings.Command.KeepsReviewStack && !s.Settings.Deploy.Temporary
}

// selectsByChanges reports whether nobody has chosen the step's stacks.
func (s Step) selectsByChanges() bool {
	return s.Settings.Stacks != "" && !s.Settings.Select.All && s.SlashCommand == nil
}

// mayGoBackIfRerun reports whether a re-run of the step would deploy its commit over a later one of its branch.
func (s Step) mayGoBackIfRerun() bool {
	trigger := s.Workflow.Trigger
	deploys := s.Settings.Command.Deploys && s.Settings.Deploy.Operation.Writes()
	return deploys && trigger.IsOnBranch() && !s.InTerminal && !s.selectsByChanges()
}

// openComment makes the step that of the comment's pull request.
func (s *Step) openComment(ctx context.Context, workDir string) (err error) {
	s.SlashCommand, err = slash.Open(ctx, s.Workflow, s.Event, workDir, s.Host.Log)
	if s.SlashCommand == nil {
		return err
	}
	s.Workflow = s.SlashCommand.Workflow
	if s.SlashCommand.Verb != slash.Release {
		s.Status = s.SlashCommand.Begin(ctx, s.Host.Journal, s.Host.Log)
	}
	return err
}
