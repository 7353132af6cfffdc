package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/publish/report"
	"github.com/stackhand/stackhand/internal/result"
)

// A failure on GitHub is only a warning: the step keeps Pulumi's result.

func postComment(ctx context.Context, p *publication) error {
	if p.Comment && p.Thread != nil && !p.run.GitHub().LeavesCommentAlone {
		err := p.comment(ctx)
		p.lacksComment = err != nil
		p.warnOfGitHub(err, "comment on the pull request", "pull-requests: write")
	}
	return nil
}

// postStacksComments is for a sweep, whose stacks each belong to a pull request. It updates the comment that the pull
// request's own runs have kept: that of the one stack, or with a thread of the step's that of them all.
func postStacksComments(ctx context.Context, p *publication) error {
	many, isMany := p.run.Many()
	if !isMany {
		return nil
	}
	isDone := map[int]bool{0: true}
	for i, stack := range many.Stacks {
		pull := stack.GitHub().Pull
		if isDone[pull] {
			continue
		}
		thread := p.Thread
		comment := github.Comment{Edit: p.EditComment}
		if thread == nil {
			thread = p.StackThreads[i]
			comment.Text = p.renderOne(stack.Result(), p.logOf(i), p.commentOptions(0))
		} else {
			isDone[pull] = true
			comment.Text = report.RenderMany(p.reportOfPull(many, pull), p.commentOptions(0))
		}
		err := thread.Comment(ctx, pull, p.Command.Name, comment)
		p.warnOfGitHub(err, fmt.Sprint("comment on pull request #", pull), "pull-requests: write")
	}
	return nil
}

// reportOfPull is about one pull request's stacks alone.
func (p *publication) reportOfPull(many *redacted.Many, pull int) report.Many {
	whole := p.run.Result()
	own := report.Many{Step: &result.Result{Command: whole.Command, RunURL: whole.RunURL, Status: result.Succeeded}, FirstToFail: -1}
	var results []*result.Result
	for i, stack := range p.reportOf(many).Stacks {
		if many.Stacks[i].GitHub().Pull != pull {
			continue
		}
		own.Stacks = append(own.Stacks, stack)
		results = append(results, stack.Result)
		if stack.Failure != nil {
			own.Step.Status = stack.Status
		}
	}
	own.Step.AddTotals(results)
	return own
}

func endStatus(ctx context.Context, p *publication) error {
	status := p.run.Result().Status
	if status == result.Succeeded && p.lacksComment && p.Command.WritesRecord { // Nobody has seen that preview.
		status = result.Failed
	}
	if p.run.GitHub().IsAnswer && !p.run.GitHub().LeavesCommentAlone { // What remains to be done decides.
		status = result.Succeeded
	}
	if p.EndStatus != nil {
		p.EndStatus(ctx, status, p.run.GitHub().Remaining)
	}
	return nil
}

func (p *publication) findPull(ctx context.Context) (int, error) {
	pull := p.Thread.Pull()
	if pull == 0 && p.Command.ReportsAfterMerge {
		return p.Thread.MergedPull(ctx)
	}
	return pull, nil
}

func (p *publication) comment(ctx context.Context) error {
	pull, err := p.findPull(ctx)
	if pull == 0 {
		return err
	}
	if p.run.GitHub().IsAnswer {
		return p.Thread.Answer(ctx, pull, p.render(p.commentOptions(0)))
	}
	r := p.run.Result()
	hadNothingToDo := r.Status == result.Succeeded && !r.Changed()
	comment := github.Comment{Edit: p.EditComment}
	comment.OnlyUpdate = (p.QuietWithoutChanges && hadNothingToDo) || p.run.GitHub().OnlyUpdatesComment
	_, isMany := p.run.Many()
	switch {
	case isMany: // A failure leaves the records of the other stacks standing.
		comment.Bundle = p.run.Record()
	case r.IsWhole():
		comment.Record = p.run.Record()
	}
	if hadNothingToDo {
		comment.KeepsText = func(text string, isOfSameCommit bool) bool {
			return report.IsOfDeploy(text) && (isOfSameCommit || p.Command.Deploys)
		}
	}
	comment.Text = p.render(p.commentOptions(len(comment.Record) + len(comment.Bundle)))
	return p.Thread.Comment(ctx, pull, cmp.Or(p.Purpose, p.Command.Name), comment)
}

// commentOptions are also those of an issue. hidden is the size of the records that it carries.
func (p *publication) commentOptions(hidden int) report.Options {
	options := p.options(github.MaxBody - github.MarkerSize - hidden)
	options.IsComment = true
	return options
}

func syncDriftIssues(ctx context.Context, p *publication) error {
	if p.Thread == nil {
		return nil
	}
	var issues []github.Issue
	add := func(run redacted.Run, thread *github.Thread, render func(report.Options) string) {
		r := run.Result()
		if r.KeepsDriftIssue && settlesDrift(r) {
			issues = append(issues, github.Issue{
				Marker: thread.DriftMarker(run.Target()),
				Title:  "Drift in " + r.Name(),
				Text:   render(p.commentOptions(0)),
				Open:   r.Changed(),
			})
		}
	}
	many, isMany := p.run.Many()
	if isMany {
		for i, stack := range many.Stacks {
			add(stack, p.StackThreads[i], func(o report.Options) string { return p.renderOne(stack.Result(), p.logOf(i), o) })
		}
	} else {
		add(p.run, p.Thread, p.render)
	}
	if len(issues) > 0 {
		p.warnOfGitHub(p.Thread.SyncIssues(ctx, issues), "update the drift issue", "issues: write")
	}
	return nil
}

// syncStatusIssue leaves the issue as it is if the stacks could not be listed.
func syncStatusIssue(ctx context.Context, p *publication) error {
	if !p.StatusIssue || p.run.Result().Standings == nil {
		return nil
	}
	issue := github.Issue{Marker: p.Thread.StatusMarker(), Title: "What is deployed", Text: p.render(p.commentOptions(0)), Open: true}
	p.warnOfGitHub(p.Thread.SyncIssues(ctx, []github.Issue{issue}), "update the status issue", "issues: write")
	return nil
}

// settlesDrift reports whether a run shows that there is drift, or that there is none.
func settlesDrift(r *result.Result) bool {
	ranToItsEnd := r.Failure == nil || r.Failure.Reason == result.ReasonUnexpectedChanges
	if r.HasChanges == nil || !ranToItsEnd {
		return false
	}
	return r.Changed() || !r.MayHideDrift
}

func (p *publication) warnOfGitHub(err error, action, permission string) {
	switch {
	case errors.Is(err, github.ErrOutdated):
		p.Log.Infof("The comment is left as it is: %v.", err)
	case errors.Is(err, github.ErrForbidden):
		p.Log.Warnf("Could not %s. Give the job the permission \"%s\"; runs for forks and Dependabot never have it. (%v)", action, permission, err)
	case err != nil:
		p.Log.Warnf("Could not %s: %v", action, err)
	}
}
