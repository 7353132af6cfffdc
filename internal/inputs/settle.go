package inputs

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/run/review"
	"github.com/stackhand/stackhand/internal/stacks"
)

// settle checks the inputs together, and derives what is not given directly.
func (d *draft) settle(trigger actions.Trigger) {
	d.Deploy.Operation.FlagsByVariable = pulumi.FlagsByVariable(d.env.With(d.Tools.Env))
	switch {
	case d.Command.Work == command.Authorize || d.Command.Work == command.Obey:
		d.Stacks = ""
		d.Deploy.Stack.Name = ""
		return // The other inputs are settled for the command that the comment asks for.
	case d.Command.Work == command.Status:
		d.settleStatus()
	case d.Stacks != "":
		d.settleMany(trigger)
	case d.Command.Work == command.ListStacks:
		d.checkSelection()
		d.checkToolsToList()
	default:
		if d.dirExists {
			d.loadProject()
		}
		d.checkTools()
		d.settleOneStack(trigger)
	}
	d.Tools.GitHubToken = d.GitHub.Token
	d.Deploy.Gates.Actor = cmp.Or(d.env["GITHUB_TRIGGERING_ACTOR"], d.env["GITHUB_ACTOR"])
	d.checkLogins()
	d.switchOffWhatHasNoEffect()
	d.settleGates()
	d.settleReports()
}

func (d *draft) settleOneStack(trigger actions.Trigger) {
	switch {
	case d.Command.KeepsReviewStack:
		d.settleReviewStack(trigger)
		if trigger.Pull != nil {
			d.checkStackName()
		}
	case d.Command.NeedsStack():
		d.checkStackName()
	default:
		d.Deploy.Stack.Name = ""
	}
	if d.Command.Work == command.Operate {
		d.settleOperation()
		d.checkOperationFiles()
	}
}

// settleReviewStack lets the event decide between one pull request and a sweep.
func (d *draft) settleReviewStack(trigger actions.Trigger) {
	name := &d.Deploy.Stack.Name
	switch {
	case trigger.Event == "schedule" || trigger.IsManual():
		d.IsSweep = true
		d.SweptName = pulumi.ShortName(*name)
		*name = cmp.Or(*name, "pr-1")
	case trigger.Pull == nil:
		d.require(false, "review: runs on a pull request's events, on schedule and on workflow_dispatch, and not on %q", trigger.Event)
	default:
		pull := trigger.Pull.Number
		*name = cmp.Or(*name, fmt.Sprint("pr-", pull))
		d.require(review.HasNumber(*name, pull), `stack-name: "%s" lacks the pull request's number, %d, so other pull requests would share it`, *name, pull)
	}
	d.ReviewStack = pulumi.ShortName(*name)
}

// settleReviewStacks has the query ask for the stacks that the review stacks are copies of.
func (d *draft) settleReviewStacks(trigger actions.Trigger) {
	d.settleReviewStack(trigger)
	source := d.Deploy.ConfigFrom
	d.require(stacks.IsLiteral(source) && !strings.Contains(source, "/"), "config-from: review with stacks needs the bare name of a stack, such as staging")
	d.require(d.IsSweep || trigger.Pull == nil || stackName.MatchString(d.ReviewStack), `stack-name: "%s" does not end in a name such as pr-7`, d.Deploy.Stack.Name)
	d.require(d.Select.Since != stacks.LastDeploy, "changed-since: review compares with a revision, and not with the last deploy")
	d.Deploy.Stack.Name = pulumi.SiblingName(d.Deploy.Stack.Name, source)
}

func (d *draft) settleMany(trigger actions.Trigger) {
	if d.Command.KeepsReviewStack {
		d.settleReviewStacks(trigger)
	}
	d.checkSelection()
	d.checkTools()
	d.Select.All = d.Select.All || d.Stacks == allStacks
	if d.Select.Since == "" && d.Command.Deploys && !d.Select.All {
		d.Select.Since = stacks.LastDeploy
	}
	if d.Command.Work == command.Operate {
		d.settleOperation()
	}
	d.checkMany()
	d.checkConfigFrom()
	d.Subject = d.manySubject()
}

// settleStatus covers every stack that work-dir and stack-name leave, whatever the inputs say that choose among them.
func (d *draft) settleStatus() {
	d.checkSelection()
	d.checkTools()
	d.Stacks = ""
	d.Select.All = false
	d.Select.Since = stacks.LastDeploy
	d.Subject = d.manySubject()
}

func (d *draft) manySubject() github.Subject {
	return github.ManySubject(path.Clean(filepath.ToSlash(d.givenDir)), d.Select.Pattern)
}

func (d *draft) settleOperation() {
	d.adoptArguments()
	operation := &d.Deploy.Operation
	operation.Verb = d.Command.Verb
	operation.PreviewOnly = operation.PreviewOnly || d.Command.PreviewOnly
	// A preview needs no turning into one, and would lose the plan that it is to save.
	if operation.PreviewOnly && operation.Verb != pulumi.Preview {
		*operation = operation.Previewed()
		d.Command = command.Named(cmp.Or(d.Command.PreviewedAs, d.Command.Name))
	}
	d.Deploy.Title = d.Command.Name
	if d.Command.KeepsReviewStack {
		d.require(operation.Writes(), "preview-only: cannot be used with review")
		d.require(d.Deploy.Stack.ConfigFile == "", "config-file: cannot be used with review, whose stacks would all write to that one file")
	}
}

// adoptArguments takes over the flags in args that more than the operation itself has to know about.
func (d *draft) adoptArguments() {
	operation := &d.Deploy.Operation
	adoptSwitch := func(flag string, setting *bool) {
		rest, on := pulumi.TakeSwitch(operation.Extra, flag)
		operation.Extra = rest
		*setting = *setting || on
	}
	adoptValue := func(flag string, setting *string) {
		rest, value := pulumi.TakeValue(operation.Extra, flag)
		operation.Extra = rest
		*setting = cmp.Or(value, *setting)
	}
	adoptSwitch("--preview-only", &operation.PreviewOnly)
	adoptSwitch("--suppress-outputs", &operation.SuppressOutputs)
	// This one stays in args too, where "=false" overrules PULUMI_RUN_PROGRAM.
	_, runsProgram := pulumi.TakeSwitch(operation.Extra, "--run-program")
	operation.RunProgram = operation.RunProgram || runsProgram
	adoptValue("--config-file", &d.Deploy.Stack.ConfigFile)
	adoptValue(d.Command.PlanFlag, &operation.Plan)
}

// switchOffWhatHasNoEffect lets one set of inputs serve several commands, as workflows do with an expression for command.
func (d *draft) switchOffWhatHasNoEffect() {
	c := d.Command
	spec := &d.Deploy
	spec.TolerateMissing = spec.TolerateMissing && c.ObeysIgnoreMissing
	spec.Create = spec.Create && c.ObeysUpsert && !spec.TolerateMissing && (spec.Project.HasFile() || d.Stacks != "")
	spec.RemoveAfter = spec.RemoveAfter && c.ObeysRemove && spec.Operation.Writes()
	spec.Temporary = spec.Temporary && c.ObeysDestroyOnExit
	d.DriftIssue = d.DriftIssue && c.ObeysDriftIssue
}

// settleGates warns of each gate that it switches off: whoever has set it believes that it guards the step.
func (d *draft) settleGates() {
	c := d.Command
	gates := &d.Deploy.Gates
	warn := func(format string, args ...any) { d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...)) }
	gates.WriteRecord = d.requirePreviewed && c.WritesRecord
	gates.NeedRecord = d.requirePreviewed && c.NeedsRecord
	if d.requirePreviewed && !c.WritesRecord && !c.NeedsRecord {
		warn("require-previewed has no effect on %s: it guards only up.", c.Title())
	}
	if len(gates.Forbid) > 0 && !c.ObeysForbid {
		warn("forbid has no effect on %s: it guards only preview, up, destroy and review.", c.Title())
		gates.Forbid = nil
	}
	if d.Approvals > 0 && !c.ObeysApprovals {
		warn("require-approvals has no effect on %s: it guards only up and destroy.", c.Title())
	}
	if !c.ObeysApprovals || !d.Deploy.Operation.Writes() {
		d.Approvals = 0
	}
	if len(gates.MayDiffer) > 0 && !d.requirePreviewed && !d.perStack.requiresPreviewed() {
		warn("may-differ has no effect without require-previewed.")
	}
}

func (d *draft) settleReports() {
	reports := &d.Publish
	stack := d.Deploy.Stack
	// A record lives in the comment, so that one is posted whatever the other inputs say.
	carriesRecord := d.Deploy.Gates.WriteRecord || (d.stack == nil && d.Command.WritesRecord && d.perStack.requiresPreviewed())
	isAskedFor := reports.Comment || d.GitHub.PullNumber != 0 || carriesRecord || d.Command.KeepsReviewStack
	reports.Comment = isAskedFor && d.Command.Comments()
	reports.QuietWithoutChanges = d.commentWhen == "changes" && !carriesRecord
	reports.StatusIssue = reports.StatusIssue && d.Command.Work == command.Status
	switch {
	case stack.Project == "" || stack.Name == "" || d.IsSweep:
		// Many stacks already have their subject. Without any, no comment is posted.
	case d.Command.KeepsReviewStack:
		d.Subject = github.ReviewSubject(stack.Project, stack.Name)
	default:
		d.Subject = github.StackSubject(d.command, stack.Project, stack.Name)
	}
}
