package app

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	namesInLog = 20
	// A cause that is longer is logged whole as well, up to maxLoggedCause.
	maxAnnotatedCause = 3600
	maxLoggedCause    = 64 << 10
)

// logEnding writes the log's last lines, outside any group.
func (s *step) logEnding() {
	r := s.result
	s.log.EndGroup()
	s.warnOfLaterSteps()
	s.warnOfPending(r.Pending)
	switch {
	case r.Failure != nil:
		s.logFailure()
	case s.cfg.Command == inputs.Output && !s.launched:
		text, _ := json.MarshalIndent(r.Outputs, "", "  ")
		if runner.InActions(s.env) {
			s.log.Infof("%s", text)
		} else {
			_, _ = fmt.Fprintf(s.stdout, "%s\n", text)
		}
	case s.cfg.Command == inputs.Drift && r.Changed():
		s.logDrift()
	case s.cfg.RunsEngine() && r.Counts != nil:
		s.log.Infof("%s of %s/%s succeeded: %s.", r.Command, r.Project, r.Stack, cmp.Or(report.Totals(r), "no changes"))
	}
}

func (s *step) warnOfPending(pending []string) {
	if len(pending) > 0 && s.cfg.Command != inputs.Output {
		s.log.Warnf("The state has pending operations, which were interrupted: %s. %s", few(pending), result.PendingAdvice)
	}
}

func (s *step) logDrift() {
	s.log.Infof("%s/%s has drifted: %s.", s.result.Project, s.result.Stack, report.Totals(s.result))
	for _, change := range s.result.Changes {
		paths := []string{change.Op}
		for _, property := range change.Properties {
			paths = append(paths, property.Path)
		}
		s.log.Infof("  %s: %s %s", result.Label(change.URN), paths[0], few(paths[1:]))
	}
}

func (s *step) logFailure() {
	failure := s.result.Failure
	var changed []string
	for _, change := range s.result.Changes {
		if change.TookEffect() && !result.IsRoot(change.URN) {
			changed = append(changed, change.Op+" "+result.Label(change.URN))
		}
	}
	if len(changed) > 0 {
		s.log.Infof("Already changed: %s", few(changed))
	}
	if len(failure.NotRun) > 0 {
		s.log.Infof("Did not run: %s", few(failure.NotRun))
	}
	groups := failure.Groups()
	annotated := groups[:min(len(groups), runner.MaxAnnotations)]
	others := groups[len(annotated):]
	for _, group := range others[:min(len(others), namesInLog)] {
		s.log.Infof("Also: %s", textfile.Shorten(s.secrets.Text(group.String()), maxAnnotatedCause))
	}
	nextStep := failure.NextStep
	for _, group := range annotated {
		s.annotate(group, nextStep)
		nextStep = ""
	}
}

func (s *step) annotate(group result.Group, nextStep string) {
	// A cause that was added after the result had been redacted must be so before it is cut.
	message := s.secrets.Text(group.String())
	if len(message) > maxAnnotatedCause {
		s.log.Infof("%s", textfile.Shorten(message, maxLoggedCause))
		message = textfile.Shorten(message, maxAnnotatedCause)
	}
	if nextStep != "" {
		message += "\nNext step: " + nextStep
	}
	title := fmt.Sprintf("Pulumi %s %s (%s)", cmp.Or(s.result.Command, "install"), s.result.Status, s.result.Failure.Reason)
	s.log.Error(runner.Annotation{Title: title, Message: message, File: group.File, Line: group.Line})
}

func few(names []string) string {
	more := len(names) - namesInLog
	if more > 0 {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:namesInLog], ", "), more)
	}
	return strings.Join(names, ", ")
}
