package result

import (
	"context"
	"errors"
	"slices"
)

// CommandError is a short Pulumi command that failed.
type CommandError struct {
	ExitCode int
	Stderr   string
	// Stdout is kept only for a command that prints no secret. What goes there depends on the CLI and the backend.
	Stdout string
}

func (e *CommandError) Error() string { return e.Failure().Error() }

// Failure explains the error.
func (e *CommandError) Failure() *Failure { return DiagnoseText(e.ExitCode, e.Stderr) }

// Explain turns any error into a failure. reason stands in where the error has none of its own.
func Explain(err error, reason Reason) *Failure {
	failure, isExplained := errors.AsType[*Failure](err)
	if isExplained {
		return failure
	}
	if errors.Is(err, context.Canceled) {
		return Fail(ReasonCancelled, "The run was cancelled.", "")
	}
	failed, isCommand := errors.AsType[*CommandError](err)
	if !isCommand {
		return Fail(reason, err.Error(), "")
	}
	failure = failed.Failure().Within(err.Error())
	// The caller knows what the command was for, but not that the backend was away.
	callerKnowsBetter := reason != ReasonOther && failure.Reason != ReasonBackend
	if callerKnowsBetter && reason != failure.Reason {
		failure.Reason = reason
		failure.NextStep = ""
	}
	return failure
}

// Because gives an error its reason. It leaves nil alone.
func Because(reason Reason, err error) error {
	if err == nil {
		return nil
	}
	return Explain(err, reason)
}

// NextStepForGit is for a run that git could not answer.
const NextStepForGit = "Run again, or check out with fetch-depth: 0."

// BecauseOfGit is for a guard that has had no answer from git. It leaves nil alone.
func BecauseOfGit(reason Reason, err error) error {
	if err == nil {
		return nil
	}
	failure := Explain(err, reason)
	if failure.Reason == reason && failure.NextStep == "" {
		failure.NextStep = NextStepForGit
	}
	return failure
}

// ReasonOf is the reason of an error, or "" for nil.
func ReasonOf(err error) Reason {
	if err == nil {
		return ""
	}
	return Explain(err, ReasonOther).Reason
}

// byAsking are the reasons of the refusals that come from asking git or GitHub.
var byAsking = []Reason{ReasonNotPreviewed, ReasonNotApproved, ReasonNotAuthorized, ReasonBehindBase, ReasonHeld, ReasonUnknownHistory}

// NoteCancellation is for a run that has ended after one. A guard that was cut off cannot tell, and refuses. That says nothing
// about the stack, and its next step would mislead.
func (r *Result) NoteCancellation() {
	if r.Failure != nil && slices.Contains(byAsking, r.Failure.Reason) {
		r.Failure = nil
		r.AddFailure(context.Canceled)
	}
}

// ofTheMoment are the other reasons whose next step can be to run the same commit again.
var ofTheMoment = []Reason{ReasonBackend, ReasonLocked, ReasonUnexpectedChanges, ReasonForbiddenChange}

// WarnOfRerun is for a failed deploy that may go back if it is run again, by which time a later commit can be deployed.
func (r *Result) WarnOfRerun() {
	if r.Failure.NextStep == "" || !slices.Contains(slices.Concat(byAsking, ofTheMoment), r.Failure.Reason) {
		return
	}
	failure := *r.Failure // Several stacks can share one.
	failure.NextStep += " Re-run only your branch's newest commit: a re-run of an older one rolls the stack back."
	r.Failure = &failure
}

// AddFailure records why the run failed. The first error gives the reason: a later one is added to its causes, and never
// replaces it. It does nothing for nil.
func (r *Result) AddFailure(err error) {
	if err == nil {
		return
	}
	failed, isCommand := errors.AsType[*CommandError](err)
	if isCommand && r.ExitCode == nil {
		r.ExitCode = &failed.ExitCode
	}
	// The error may be shared, so that only a copy can be extended or redacted.
	added := *Explain(err, ReasonOther)
	causes := added.Causes
	if r.Failure != nil {
		added = *r.Failure
		causes = slices.Concat(r.Failure.Causes, causes)
	}
	added.Causes = slices.Clone(causes)
	r.Failure = &added
	r.Status = Failed
	if added.Reason == ReasonCancelled {
		r.Status = Cancelled
	}
}
