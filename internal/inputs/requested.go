package inputs

import (
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/run/slash"
)

// settleRequested is settle for the command that a comment asks for. The comment adds only its verb and its pattern:
// all rules are the workflow's.
func (d *draft) settleRequested(trigger actions.Trigger, requested slash.Command) {
	d.command = requested.Verb
	d.Command = command.Named(requested.Verb)
	d.Stacks = changedStacks
	d.Select.All = false
	d.requirePreviewed = true
	d.GitHub.PullNumber = 0
	d.Publish.Comment = true
	d.Publish.Purpose = slash.Purpose
	d.commentWhen = "always"
	switch {
	case requested.Verb == slash.Release:
		// A stack may be held that the pull request no longer changes. None of its code has to run.
		d.Stacks = allStacks
		d.Tools.InstallDependencies = false
		d.Tools.InstallCommand = ""
		d.requirePreviewed = false
		d.Deploy.Gates = deploy.Gates{}
		d.Approvals = 0
		d.Publish.Purpose = slash.Release
		d.Publish.EditComment = false
	case requested.Verb == slash.Preview:
		d.Approvals = 0
	case !d.hasApprovals:
		d.Approvals = 1
	}
	d.settle(trigger)
	d.require(d.Command.Name == requested.Verb, "preview-only: cannot be used with comment")
	d.Select.Since = ""
	d.Select.Narrow = requested.Pattern
	d.Select.IgnoresFrom = trigger.Base
}
