package publish

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/stackhand/stackhand/internal/github"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/publish/report"
)

// A failure on GitHub is only a warning: the step keeps Pulumi's result. If it may pass, the post step tries again.

const outboxName = "outbox.json"

// post is one write to GitHub, as plain data. It has a comment, issues or a status.
type post struct {
	Subject github.Subject
	Comment *commentPost
	Issues  []github.Issue
	Status  *github.Status
	// Postponed is when it was left to the post step, in Unix milliseconds.
	Postponed int64
	// FollowsComment holds the post back if an earlier comment has failed.
	FollowsComment bool
	// Action and Permission are for the warning.
	Action, Permission string
}

type commentPost struct {
	// Pull is 0 for the one that has brought the run's commit in.
	Pull                          int
	Purpose, Text, Record, Bundle string
	IsAnswer, Edit, OnlyUpdate    bool
	Keeps                         keeps
}

// keeps says which text of an earlier comment stays, beside the new records.
type keeps int

const (
	noText keeps = iota
	deployOfSameCommit
	anyDeploy
)

func (p post) send(ctx context.Context, workflow github.Workflow) error {
	workflow.LateSince = p.Postponed
	thread := workflow.Thread(p.Subject)
	switch {
	case p.Status != nil:
		return workflow.SetStatus(ctx, *p.Status)
	case p.Comment != nil:
		return p.Comment.postTo(ctx, thread)
	}
	return thread.SyncIssues(ctx, p.Issues)
}

func (c commentPost) postTo(ctx context.Context, thread *github.Thread) (err error) {
	if c.Pull == 0 {
		c.Pull, err = thread.MergedPull(ctx)
	}
	if c.Pull == 0 {
		return err
	}
	if c.IsAnswer {
		return thread.Answer(ctx, c.Pull, c.Text)
	}
	keepsText := func(text string, isOfSameCommit bool) bool {
		keepsDeploy := c.Keeps == anyDeploy || (c.Keeps == deployOfSameCommit && isOfSameCommit)
		return keepsDeploy && report.IsOfDeploy(text)
	}
	own := github.Comment{Text: c.Text, Record: c.Record, Bundle: c.Bundle, Edit: c.Edit, OnlyUpdate: c.OnlyUpdate, KeepsText: keepsText}
	return thread.Comment(ctx, c.Pull, c.Purpose, own)
}

func (p post) warn(log *actions.Log, err error, more string) {
	switch {
	case errors.Is(err, github.ErrOutdated):
		log.Infof("There is no need to %s: %v.", p.Action, err)
	case err != nil:
		log.Warnf("%s%s", github.Explain(err, p.Action, p.Permission), more)
	}
}

// outbox is what the post step has to send, and what the run was about. All its texts have been redacted.
type outbox struct {
	Trigger actions.Trigger
	// Settings have the token, which the saved inputs lack.
	Settings github.Settings
	Posts    []post
}

func (p *publication) sendOrPostpone(ctx context.Context, one post) error {
	err := one.send(ctx, p.Workflow)
	more := ""
	if github.MayPass(err) && p.postpone(one) {
		more = "\nThe post step tries again."
	}
	one.warn(p.Log, err, more)
	return err
}

// postpone reports whether the post step will get a post.
func (p *publication) postpone(one post) bool {
	if p.OutboxDir == "" {
		return false
	}
	one.Postponed = time.Now().UnixMilli()
	p.postponed = append(p.postponed, one)
	text, err := json.Marshal(outbox{Trigger: p.Workflow.Trigger, Settings: p.Workflow.Settings, Posts: p.postponed})
	return err == nil && os.WriteFile(filepath.Join(p.OutboxDir, outboxName), text, 0o600) == nil
}

// Finish is for the post step. It sends what Run has left in dir.
func Finish(ctx context.Context, workflow github.Workflow, dir string, log *actions.Log) {
	var left outbox
	text, err := os.ReadFile(filepath.Join(dir, outboxName))
	if dir == "" || err != nil || json.Unmarshal(text, &left) != nil {
		return
	}
	workflow.Trigger = left.Trigger
	workflow.Settings = left.Settings
	lacksComment := false
	for _, one := range left.Posts {
		if one.FollowsComment && lacksComment {
			continue
		}
		err := one.send(ctx, workflow)
		one.warn(log, err, "")
		if err == nil {
			log.Infof("The second try to %s has worked.", one.Action)
		}
		lacksComment = lacksComment || (one.Comment != nil && err != nil)
	}
}
