package app

import (
	"context"
	"errors"

	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// fail records why the run failed. A later error is added to the first, and does not replace it.
func (s *step) fail(err error) {
	if err == nil {
		return
	}
	failed, isCommand := errors.AsType[*pulumi.Error](err)
	if isCommand && s.result.ExitCode == nil {
		s.result.ExitCode = &failed.ExitCode
		s.transcript.stderrText = failed.Stderr
	}
	failure := explain(err, result.ReasonOther)
	if failure.Reason == result.ReasonInput {
		first := &failure.Causes[0]
		first.File, first.Line = result.FindLocation(first.Message, s.locate)
	}
	if s.result.Failure != nil {
		s.result.Failure.Causes = append(s.result.Failure.Causes, failure.Causes...)
		return
	}
	s.result.Failure = failure
	s.result.Status = result.Failed
	if failure.Reason == result.ReasonCancelled {
		s.result.Status = result.Cancelled
	}
}

// explain turns any error into a failure. reason stands in where the error has none of its own.
func explain(err error, reason result.Reason) *result.Failure {
	failure, isExplained := errors.AsType[*result.Failure](err)
	if isExplained {
		return failure
	}
	if errors.Is(err, context.Canceled) {
		return result.Fail(result.ReasonCancelled, "The run was cancelled.", "")
	}
	failed, isCommand := errors.AsType[*pulumi.Error](err)
	if !isCommand {
		return result.Fail(reason, err.Error(), "")
	}
	failure = failed.Failure().Within(err.Error())
	// The caller knows what the command was for, but not that the backend was away.
	callerKnowsBetter := reason != result.ReasonOther && failure.Reason != result.ReasonBackend
	if callerKnowsBetter && reason != failure.Reason {
		failure.Reason = reason
		failure.NextStep = ""
	}
	return failure
}

// because gives an error its reason.
func because(reason result.Reason, err error) error {
	if err == nil {
		return nil
	}
	return explain(err, reason)
}

func hasReason(err error, reason result.Reason) bool {
	return err != nil && explain(err, result.ReasonOther).Reason == reason
}

// locate finds a file that a program's error names.
func (s *step) locate(path string) (string, bool) {
	if s.cfg.Project == nil {
		return project.FindSource(s.cfg.Workspace, path, s.cfg.WorkDir)
	}
	return project.FindSource(s.cfg.Workspace, path, s.cfg.Project.ProgramDir, s.cfg.Project.Dir)
}
