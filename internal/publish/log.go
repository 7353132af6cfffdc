package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/publish/report"
	"github.com/stackhand/stackhand/internal/result"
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
	p.Log.EndGroup()
	defer p.logWayOut(p.run.ResultForLog().WayOut)
	many, isMany := p.run.Many()
	if isMany {
		p.logStacks(many)
		return nil
	}
	r := p.run.ResultForLog()
	p.logOperations(r, "")
	if r.Standings != nil {
		p.Log.Infof("%s", report.StatusTable(r))
	}
	listing, isListing := p.run.Listing()
	switch {
	case r.Failure != nil:
		p.logFailure(r, "", actions.MaxAnnotations)
	case isListing:
		p.warnOfLargeMatrix(len(listing.Shown.Stacks))
	case p.Command.PrintsOutputs && !p.Launched:
		p.printOutputs(r.Outputs)
	case p.showsDrift(r):
		p.logDrift(r)
	case r.Remark != "":
		p.Log.Infof("%s", r.Remark)
	case p.Command.Verb != "" && r.Counts != nil:
		p.Log.Infof("%s of %s succeeded: %s.", r.Command, r.Name(), cmp.Or(report.Totals(r), "no changes"))
	}
	return nil
}

// logWayOut takes nil for a step without a refusal.
func (p *publication) logWayOut(way *result.WayOut) {
	if way == nil {
		return
	}
	p.Log.Infof("To accept: %s\n  %s", way.Advice, way.Line)
	if way.Input != "" {
		p.Log.Infof("The step has to have the input %s", way.Input)
	}
}

// logStacks annotates the first failure first, and shares the few annotations that a step has among the failures.
func (p *publication) logStacks(many *redacted.Many) {
	var failed []*result.Result
	outputs := map[string]any{}
	for i, stack := range many.Stacks {
		r := stack.ResultForLog()
		outputs[r.Key()] = r.Outputs
		p.logOperations(r, r.Key()+": ")
		for _, sentence := range r.Job.Sentences(func(name string) string { return name }) {
			p.Log.Infof("%s: %s", r.Key(), sentence)
		}
		neverBegan := r.Status == result.Cancelled && len(r.Phases) == 0
		switch {
		case i == many.FirstToFail:
			failed = slices.Insert(failed, 0, r)
		case r.Failure != nil && !neverBegan:
			failed = append(failed, r)
		case p.showsDrift(r):
			p.logDrift(r)
		}
	}
	step := p.run.ResultForLog()
	if p.Command.PrintsOutputs && !p.Launched && step.Status == result.Succeeded {
		p.printOutputs(outputs)
	}
	if len(many.Stacks) > 0 {
		p.Log.Infof("%s", report.ManyEnding(p.reportOf(many)))
	}
	for _, r := range failed {
		p.logFailure(r, r.Key()+": ", max(actions.MaxAnnotations/len(failed), 1))
	}
	if step.Failure != nil {
		p.logFailure(step, "", actions.MaxAnnotations)
	}
}

// logOperations starts each line with prefix.
func (p *publication) logOperations(r *result.Result, prefix string) {
	for _, acceptance := range r.Accepted {
		p.Log.Noticef("%s%s", prefix, acceptance)
	}
	if len(r.Pending) > 0 && !p.Command.PrintsOutputs {
		p.Log.Warnf("%s%s", prefix, result.DescribePending(r.Pending))
	}
	if len(r.Running) > 0 && !p.Command.PrintsOutputs {
		p.Log.Infof("%s%s", prefix, result.DescribeRunning(r.Running))
	}
}

func (p *publication) warnOfLargeMatrix(count int) {
	if count > maxMatrixJobs {
		p.Log.Warnf("%d stacks are selected, and GitHub runs at most %d jobs in one matrix. Split them with stack-name or work-dir.", count, maxMatrixJobs)
	}
}

func (p *publication) printOutputs(outputs map[string]any) {
	text, _ := json.MarshalIndent(outputs, "", "  ") // They were decoded from JSON.
	if actions.InActions(p.Env) {
		p.Log.Infof("%s", text) // It keeps a value from being taken for a workflow command.
		return
	}
	_, _ = fmt.Fprintf(p.Stdout, "%s\n", text)
}

func (p *publication) showsDrift(r *result.Result) bool {
	return p.Command.FindsDrift && p.Command.PreviewOnly && r.Changed()
}

func (p *publication) logDrift(r *result.Result) {
	p.Log.Infof("%s has drifted: %s.", r.Name(), report.Totals(r))
	for _, change := range r.Changes {
		var paths []string
		for _, property := range change.Properties {
			paths = append(paths, property.Path)
		}
		p.Log.Infof("  %s: %s %s", result.Label(change.URN), change.Op, result.Few(paths))
	}
}

// logFailure starts each line with prefix.
func (p *publication) logFailure(r *result.Result, prefix string, maxAnnotations int) {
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
		p.Log.Warnf("%sChanged, but not saved in the state: %s", prefix, result.Few(unsaved))
	}
	if len(changed) > 0 {
		p.Log.Infof("%sAlready changed: %s", prefix, result.Few(changed))
	}
	if len(r.Failure.NotRun) > 0 {
		p.Log.Infof("%sDid not run: %s", prefix, result.Few(r.Failure.NotRun))
	}
	groups := r.Failure.Groups()
	annotated := groups[:min(len(groups), maxAnnotations)]
	others := groups[len(annotated):]
	for _, group := range others[:min(len(others), maxLoggedCauses)] {
		p.Log.Infof("%sAlso: %s", prefix, textfile.Shorten(group.String(), maxAnnotatedCause))
	}
	title := fmt.Sprintf("Pulumi %s %s (%s)", p.Command.Title(), r.Status, r.Failure.Reason)
	for i, group := range annotated {
		message := prefix + group.String()
		if len(message) > maxAnnotatedCause {
			p.Log.Infof("%s", textfile.Shorten(message, maxLoggedCause))
			message = textfile.Shorten(message, maxAnnotatedCause)
		}
		if i == 0 && r.Failure.NextStep != "" {
			message += "\nNext step: " + r.Failure.NextStep
		}
		p.Log.Error(actions.Annotation{Title: title, Message: message, File: group.File, Line: group.Line})
	}
	p.Log.Infof("%sTroubleshooting: Stackhand's %s", prefix, report.TroubleshootingEntry(r.Failure.Reason))
}
