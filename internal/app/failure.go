package app

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// fail records why the run failed. A later error is added to the first, and does not replace it.
func (s *step) fail(err error) {
	if err == nil {
		return
	}
	if failed, ok := errors.AsType[*pulumi.Error](err); ok && s.result.ExitCode == nil {
		s.result.ExitCode, s.transcript.stderrText = &failed.ExitCode, failed.Stderr
	}
	failure := explain(err, result.ReasonOther)
	if cause := &failure.Causes[0]; failure.Reason == result.ReasonInput {
		cause.File, cause.Line = result.FindLocation(cause.Message, s.locate)
	}
	if s.result.Failure != nil {
		s.result.Failure.Causes = append(s.result.Failure.Causes, failure.Causes...)
		return
	}
	if s.result.Failure, s.result.Status = failure, result.Failed; failure.Reason == result.ReasonCancelled {
		s.result.Status = result.Cancelled
	}
}

// explain turns any error into a failure. reason stands in where the error has none of its own.
func explain(err error, reason result.Reason) *result.Failure {
	if failure, ok := errors.AsType[*result.Failure](err); ok {
		return failure
	}
	if errors.Is(err, context.Canceled) {
		return result.Fail(result.ReasonCancelled, "The run was cancelled.", "")
	}
	failure := result.Fail(reason, err.Error(), "")
	if failed, ok := errors.AsType[*pulumi.Error](err); ok && reason == result.ReasonOther {
		known := failed.Failure()
		failure.Reason, failure.NextStep = known.Reason, known.NextStep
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
	dirs := []string{s.cfg.WorkDir}
	if s.cfg.Project != nil {
		dirs = []string{s.cfg.Project.ProgramDir, s.cfg.Project.Dir}
	}
	workspace, _ := filepath.EvalSymlinks(s.cfg.Workspace)
	for _, dir := range dirs {
		file, err := filepath.EvalSymlinks(project.Join(dir, path))
		if relative, _ := filepath.Rel(workspace, file); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative), true
		}
	}
	return "", false
}
