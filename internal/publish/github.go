package publish

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/publish/redacted"
	"github.com/stackhand/stackhand/internal/publish/report"
	"github.com/stackhand/stackhand/internal/result"
)

func postComment(ctx context.Context, p *publication) error {
	if !p.Comment || p.Thread == nil || p.run.GitHub().LeavesCommentAlone || (p.Thread.Pull() == 0 && !p.Command.ReportsAfterMerge) {
		return nil
	}
	p.commentErr = p.sendComment(ctx, p.Thread, p.comment(), "comment on the pull request")
	return nil
}

func (p *publication) sendComment(ctx context.Context, thread *github.Thread, comment commentPost, action string) error {
	return p.sendOrPostpone(ctx, post{Subject: thread.Subject(), Comment: &comment, Action: action, Permission: "pull-requests: write"})
}

// postSweepComments is for a sweep, whose stacks each belong to a pull request. It updates the comment that the pull
// request's own runs have kept: that of the one stack, or with a thread of the step's that of them all.
func postSweepComments(ctx context.Context, p *publication) error {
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
		comment := commentPost{Pull: pull, Purpose: p.Command.Name, Edit: p.EditComment}
		if thread == nil {
			thread = p.StackThreads[i]
			comment.Text = p.renderOne(stack.Result(), p.logOf(i), p.commentOptions(0))
		} else {
			isDone[pull] = true
			comment.Text = report.RenderMany(p.reportOfPull(many, pull), p.commentOptions(0))
		}
		_ = p.sendComment(ctx, thread, comment, fmt.Sprint("comment on pull request #", pull)) // It has warned.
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
	if p.StatusEnding == nil {
		return nil
	}
	asked := p.run.GitHub()
	status := p.run.Result().Status
	if asked.IsAnswer && !asked.LeavesCommentAlone { // What remains to be done decides.
		p.sendStatus(ctx, p.StatusEnding(result.Succeeded, asked.Remaining))
		return nil
	}
	ending := p.StatusEnding(status, asked.Remaining)
	isUnseenPreview := status == result.Succeeded && p.commentErr != nil && p.Command.WritesRecord
	if !isUnseenPreview {
		p.sendStatus(ctx, ending)
		return nil
	}
	p.sendStatus(ctx, p.StatusEnding(result.Failed, asked.Remaining))
	if github.MayPass(p.commentErr) {
		later := postOf(ending)
		later.FollowsComment = true
		p.postpone(later)
	}
	return nil
}

func postOf(status github.Status) post {
	return post{Status: &status, Action: "set the commit status " + status.Context, Permission: "statuses: write"}
}

func (p *publication) sendStatus(ctx context.Context, status github.Status) {
	_ = p.sendOrPostpone(ctx, postOf(status)) // It has warned.
}

func (p *publication) comment() commentPost {
	comment := commentPost{Pull: p.Thread.Pull(), Purpose: cmp.Or(p.Purpose, p.Command.Name), Edit: p.EditComment}
	if p.run.GitHub().IsAnswer {
		comment.IsAnswer = true
		comment.Text = p.render(p.commentOptions(0))
		return comment
	}
	r := p.run.Result()
	hadNothingToDo := r.Status == result.Succeeded && !r.Changed()
	comment.OnlyUpdate = (p.QuietWithoutChanges && hadNothingToDo) || p.run.GitHub().OnlyUpdatesComment
	_, isMany := p.run.Many()
	switch {
	case isMany: // A failure leaves the records of the other stacks standing.
		comment.Bundle = p.run.Record()
	case r.IsWhole():
		comment.Record = p.run.Record()
	}
	switch {
	case hadNothingToDo && p.Command.Deploys:
		comment.Keeps = anyDeploy
	case hadNothingToDo:
		comment.Keeps = deployOfSameCommit
	}
	comment.Text = p.render(p.commentOptions(len(comment.Record) + len(comment.Bundle)))
	return comment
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
		_ = p.sendOrPostpone(ctx, post{Issues: issues, Action: "update the drift issue", Permission: "issues: write"}) // It has warned.
	}
	return nil
}

// syncStatusIssue leaves the issue as it is if the stacks could not be listed.
func syncStatusIssue(ctx context.Context, p *publication) error {
	if !p.StatusIssue || p.run.Result().Standings == nil {
		return nil
	}
	issue := github.Issue{Marker: p.Thread.StatusMarker(), Title: "What is deployed", Text: p.render(p.commentOptions(0)), Open: true}
	_ = p.sendOrPostpone(ctx, post{Issues: []github.Issue{issue}, Action: "update the status issue", Permission: "issues: write"}) // It has warned.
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
