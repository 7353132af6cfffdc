package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/result"
)

// rawOfJobs puts a step's jobs into the form in which they are redacted and published.
func rawOfJobs(step Step, o outcome) redacted.Raw {
	for i := range o.stacks {
		o.stacks[i].AddAcceptCode()
	}
	var raw redacted.Raw
	left, isLeft := errors.AsType[notLookedUp](o.err)
	switch {
	case isLeft:
		raw = rawOf(deploy.OutcomeOf(left.err))
		raw.Result.Remark = left.remark
		raw.GitHub.LeavesCommentAlone = true
	case step.Settings.IsAboutMany():
		raw = rawOfMany(step, o)
	default:
		raw = rawOfOne(o)
	}
	warnOfIdleRules(&raw, step, o)
	raw.Result.WayOut = wayOut(step, o.stacks)
	raw.Result.Phases = slices.Concat(o.phases, raw.Result.Phases)
	raw.Result.PulumiVersion = o.pulumiVersion
	raw.Pins = o.pins
	return raw
}

// warnOfIdleRules says nothing unless every stack's resources have been seen.
func warnOfIdleRules(raw *redacted.Raw, step Step, o outcome) {
	isUnseen := func(stack deploy.Outcome) bool {
		return stack.Result.Status == result.Skipped || !stack.Result.IsWhole() || (raw.Many == nil && len(stack.Runs) == 0)
	}
	if o.err != nil || slices.ContainsFunc(o.stacks, isUnseen) {
		return
	}
	for _, warning := range step.IdleRules.Warnings() {
		step.Host.Log.Warnf("%s", warning)
		if raw.Many != nil {
			raw.Many.Remarks.Warnings = append(raw.Many.Remarks.Warnings, warning)
		} else {
			raw.Result.Warnings = slices.Insert(raw.Result.Warnings, 0, result.Notice{Message: warning, Count: 1, IsOurs: true})
		}
	}
}

func rawOf(outcome deploy.Outcome) redacted.Raw {
	raw := redacted.Raw{
		Result:        outcome.Result,
		Outputs:       outcome.Outputs,
		CommandStderr: outcome.Stderr,
		Withhold:      outcome.Withhold,
		Target:        outcome.Target,
	}
	for _, run := range outcome.Runs {
		raw.Stdout = append(raw.Stdout, run.Stdout())
		raw.Stderr = append(raw.Stderr, run.Stderr())
	}
	return raw
}

// rawOfOne makes the one job's result the step's own.
func rawOfOne(o outcome) redacted.Raw {
	if len(o.stacks) == 0 {
		return rawOf(deploy.OutcomeOf(o.err))
	}
	only := o.stacks[0]
	only.AddFailure(o.err)
	raw := rawOf(only)
	raw.Result.Job = nil
	if only.Recording != nil {
		raw.Record = only.Recording.Encode()
	}
	review := o.list.jobs[0].ReviewStack
	raw.GitHub.OnlyUpdatesComment = review != nil && review.HadNothingToDestroy()
	return raw
}

func rawOfMany(step Step, o outcome) redacted.Raw {
	raw := rawOf(deploy.OutcomeOf(o.err))
	raw.Many = &redacted.RawMany{FirstToFail: -1, Remarks: o.list.remarks}
	isRelease := step.Settings.Command.Work == command.Release
	for i, outcome := range o.stacks {
		stack := rawOf(outcome)
		review := o.list.jobs[i].ReviewStack
		switch {
		case isRelease && outcome.Result.Remark == "" && outcome.Result.Failure == nil:
			continue // Only the stacks that were held are of interest.
		case review != nil && review.WhyLeft != "":
			raw.Many.Remarks.Warnings = append(raw.Many.Remarks.Warnings, review.WhyLeft)
			continue
		case step.Settings.IsSweep && len(outcome.Result.Phases) > 0: // Of a stack that never had its turn, there is nothing to tell.
			stack.GitHub.Pull = review.Pull
		}
		if i == o.firstToFail {
			raw.Many.FirstToFail = len(raw.Many.Stacks)
		}
		raw.Many.Stacks = append(raw.Many.Stacks, stack)
	}
	raw.GitHub.LeavesCommentAlone = o.list.isOfClosedPull && len(raw.Many.Stacks) == 0 && o.err == nil
	if !isRelease && !step.Settings.IsSweep {
		addRecords(&raw, step, o)
	}
	if step.SlashCommand != nil && step.SlashCommand.Pattern != "" && len(o.list.jobs) == 0 && o.err == nil {
		answerPattern(&raw, step.SlashCommand.Pattern, o.list)
	}
	return raw
}

// answerPattern is for a comment whose pattern has selected nothing. That must not take the place of an earlier report.
func answerPattern(raw *redacted.Raw, pattern string, list jobList) {
	raw.GitHub.IsAnswer = true
	if list.isMistyped {
		message := fmt.Sprintf("The pattern %q fits no stack. The stacks are:\n  %s", pattern, strings.Join(list.covered, "\n  "))
		raw.Result.AddFailure(result.Fail(result.ReasonInput, message, "Nothing was run. Write a new comment."))
		return
	}
	warning := fmt.Sprintf("The pattern %q fits no stack that this pull request changes. It changes: %s.", pattern, cmp.Or(result.Few(list.leftOut), "none"))
	raw.Many.Remarks.Warnings = append(raw.Many.Remarks.Warnings, warning)
}

// addRecords has the comment carry the records of the previews that are whole. The comment that commands share also
// keeps those that it had.
func addRecords(raw *redacted.Raw, step Step, o outcome) {
	var ledger record.Ledger
	if step.SlashCommand != nil {
		ledger = latestLedger(step)
		raw.GitHub.Remaining = step.SlashCommand.Enter(&ledger, o.stacks, o.list.leftOut)
	}
	var recordings []record.Recording
	for _, stack := range o.stacks {
		if stack.Recording != nil && stack.Result.IsWhole() {
			recordings = append(recordings, *stack.Recording)
		}
	}
	bundle, leftOut := record.EncodeBundle(recordings, ledger)
	raw.Record = bundle
	if leftOut > 0 {
		step.Host.Log.Warnf("require-previewed: the comment has no room for the records of the last %d stacks, so that their up will be refused. "+
			"Split the stacks over several steps with stack-name or work-dir.", leftOut)
	}
}

// latestLedger falls back on the one from the start of the run.
func latestLedger(step Step) record.Ledger {
	ledger, err := step.readLedger(step.Grace.Ending)
	if err != nil {
		return step.SlashCommand.Ledger
	}
	return ledger
}

// describe adds what is known however far the step has got.
func describe(step Step, raw redacted.Raw) redacted.Raw {
	raw.Result.Project = step.Settings.Deploy.Stack.Project
	raw.Result.Stack = step.Settings.Deploy.Stack.Name
	describeResult(&raw.Result, step)
	if !step.Settings.IsAboutMany() {
		return raw
	}
	raw.Result.Stack = ""
	raw.Many = cmp.Or(raw.Many, &redacted.RawMany{FirstToFail: -1})
	for i := range raw.Many.Stacks {
		stack := &raw.Many.Stacks[i].Result
		stack.PulumiVersion = raw.Result.PulumiVersion
		describeResult(stack, step)
	}
	return raw
}

func describeResult(r *result.Result, step Step) {
	r.Version = result.FormatVersion
	r.Command = step.Settings.Command.Name
	r.Commit = step.Workflow.Commit()
	r.RunURL = actions.RunURL(step.Host.Env)
	isPulumiOperation := step.Settings.Command.Verb != ""
	if isPulumiOperation && !step.Settings.Deploy.Operation.Writes() {
		r.Preview = true
	}
	if r.Failure == nil {
		r.Status = cmp.Or(r.Status, result.Succeeded)
		return
	}
	explainRefusedLogin(r.Failure, step.Host.Tokens.Subject())
	if step.mayGoBackIfRerun() {
		r.WarnOfRerun()
	}
	if r.Failure.Reason == result.ReasonInput {
		first := &r.Failure.Causes[0]
		first.File, first.Line = result.FindLocation(first.Message, step.Settings.Deploy.Locate)
	}
}
