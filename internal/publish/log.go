package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/stackhand/stackhand/internal/redacted"
	"github.com/stackhand/stackhand/internal/report"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
	"github.com/stackhand/stackhand/internal/textfile"
)

const (
	// A cause that is longer is logged whole as well, up to maxLoggedCause.
	maxAnnotatedCause = 3600
	maxLoggedCause    = 64 << 10
	maxLoggedCauses   = 20
	// maxMatrixJobs is GitHub's limit.
	maxMatrixJobs = 256
)

// logEnding writes the log's last lines, outside any group.
func logEnding(_ context.Context, p *publication) error {
	r := p.run.ResultForLog()
	p.Log.EndGroup()
	if len(r.Pending) > 0 && !p.Command.PrintsOutputs {
		p.Log.Warnf("%s", result.DescribePending(r.Pending))
	}
	if len(r.Running) > 0 && !p.Command.PrintsOutputs {
		p.Log.Infof("%s", result.DescribeRunning(r.Running))
	}
	listing, isListing := p.run.Listing()
	switch {
	case r.Failure != nil:
		p.logFailure(r)
	case isListing:
		p.logListing(listing)
	case p.Command.PrintsOutputs && !p.Launched:
		p.printOutputs(r)
	case p.Command.FindsDrift && p.Command.PreviewOnly && r.Changed():
		p.logDrift(r)
	case p.Command.Verb != "" && r.Counts != nil:
		p.Log.Infof("%s of %s/%s succeeded: %s.", r.Command, r.Project, r.Stack, cmp.Or(report.Totals(r), "no changes"))
	}
	return nil
}

func (p *publication) logListing(listing redacted.Listing) {
	for _, warning := range listing.Shown.Warnings {
		p.Log.Warnf("%s", warning)
	}
	for _, note := range listing.Shown.Notes {
		p.Log.Infof("%s", note)
	}
	count := len(listing.Shown.Stacks)
	if count > maxMatrixJobs {
		p.Log.Warnf("%d stacks are selected, and GitHub runs at most %d jobs in one matrix. Split them with stack-name or work-dir.", count, maxMatrixJobs)
	}
	p.Log.Infof("%s", report.StacksTable(listing.Shown))
}

func (p *publication) printOutputs(r *result.Result) {
	text, _ := json.MarshalIndent(r.Outputs, "", "  ") // They were decoded from JSON.
	if runner.InActions(p.Env) {
		p.Log.Infof("%s", text) // It keeps a value from being taken for a workflow command.
		return
	}
	_, _ = fmt.Fprintf(p.Stdout, "%s\n", text)
}

func (p *publication) logDrift(r *result.Result) {
	p.Log.Infof("%s/%s has drifted: %s.", r.Project, r.Stack, report.Totals(r))
	for _, change := range r.Changes {
		var paths []string
		for _, property := range change.Properties {
			paths = append(paths, property.Path)
		}
		p.Log.Infof("  %s: %s %s", result.Label(change.URN), change.Op, result.Few(paths))
	}
}

func (p *publication) logFailure(r *result.Result) {
	var changed, unsaved []string
	for _, change := range r.Changes {
		name := change.Op + " " + result.Label(change.URN)
		switch {
		case result.IsRoot(change.URN):
		case change.Progress == result.Unsaved:
			unsaved = append(unsaved, name)
		case change.TookEffect():
			changed = append(changed, name)
		}
	}
	if len(unsaved) > 0 {
		p.Log.Warnf("Changed, but not saved in the state: %s", result.Few(unsaved))
	}
	if len(changed) > 0 {
		p.Log.Infof("Already changed: %s", result.Few(changed))
	}
	if len(r.Failure.NotRun) > 0 {
		p.Log.Infof("Did not run: %s", result.Few(r.Failure.NotRun))
	}
	groups := r.Failure.Groups()
	annotated := groups[:min(len(groups), runner.MaxAnnotations)]
	others := groups[len(annotated):]
	for _, group := range others[:min(len(others), maxLoggedCauses)] {
		p.Log.Infof("Also: %s", textfile.Shorten(group.String(), maxAnnotatedCause))
	}
	title := fmt.Sprintf("Pulumi %s %s (%s)", p.Command.Title(), r.Status, r.Failure.Reason)
	for i, group := range annotated {
		message := group.String()
		if len(message) > maxAnnotatedCause {
			p.Log.Infof("%s", textfile.Shorten(message, maxLoggedCause))
			message = textfile.Shorten(message, maxAnnotatedCause)
		}
		if i == 0 && r.Failure.NextStep != "" {
			message += "\nNext step: " + r.Failure.NextStep
		}
		p.Log.Error(runner.Annotation{Title: title, Message: message, File: group.File, Line: group.Line})
	}
}
