package github

import (
	"context"
	"errors"
	"path"
	"slices"
	"strconv"

	gogithub "github.com/google/go-github/v60/github"
)

// These calls serve commands in comments.

// DefaultBranch is the repository's.
func (c *Client) DefaultBranch(ctx context.Context) (string, error) {
	var repository *gogithub.Repository
	err := c.do(ctx, func(api *gogithub.Client) (reply *gogithub.Response, err error) {
		repository, reply, err = api.Repositories.Get(ctx, c.owner, c.repo)
		return reply, err
	})
	if err == nil && repository.GetDefaultBranch() == "" {
		err = errors.New("GitHub does not say which the default branch is")
	}
	return repository.GetDefaultBranch(), err
}

// CommentText is what a comment says now. It is "" for one that has been deleted.
func (c *Client) CommentText(ctx context.Context, id int64) (string, error) {
	var comment *gogithub.IssueComment
	err := c.do(ctx, func(api *gogithub.Client) (reply *gogithub.Response, err error) {
		comment, reply, err = api.Issues.GetComment(ctx, c.owner, c.repo, id)
		return reply, err
	})
	if errors.Is(err, errNotFound) {
		return "", nil
	}
	return comment.GetBody(), err
}

// React adds a reaction to a comment. GitHub adds each kind only once.
func (c *Client) React(ctx context.Context, id int64, reaction string) error {
	return c.do(ctx, func(api *gogithub.Client) (*gogithub.Response, error) {
		_, reply, err := api.Reactions.CreateIssueCommentReaction(ctx, c.owner, c.repo, id, reaction)
		return reply, err
	})
}

// Status is a commit status.
type Status struct {
	Commit, Context, State, Description, Link string
}

// The states of a Status.
const (
	StatusPending = "pending"
	StatusSuccess = "success"
	StatusFailure = "failure"
	StatusError   = "error"
)

// SetStatus replaces the commit's status of the same context.
func (w Workflow) SetStatus(ctx context.Context, status Status) error {
	c, err := w.Client()
	if err != nil {
		return err
	}
	if w.LateSince != 0 && c.isSetByLaterRun(ctx, status) {
		return ErrOutdated
	}
	request := &gogithub.RepoStatus{State: &status.State, Context: &status.Context, Description: &status.Description}
	if status.Link != "" {
		request.TargetURL = &status.Link
	}
	return c.do(ctx, func(api *gogithub.Client) (*gogithub.Response, error) {
		_, reply, err := api.Repositories.CreateStatus(ctx, c.owner, c.repo, status.Commit, request)
		return reply, err
	})
}

// isSetByLaterRun goes by the links, which end in the ids of the runs. If GitHub cannot say, the write is tried all the same.
func (c *Client) isSetByLaterRun(ctx context.Context, ours Status) bool {
	runOf := func(status Status) int64 {
		id, _ := strconv.ParseInt(path.Base(status.Link), 10, 64)
		return id
	}
	statuses, _ := c.Statuses(ctx, ours.Commit)
	return slices.ContainsFunc(statuses, func(set Status) bool { return set.Context == ours.Context && runOf(set) > runOf(ours) })
}

// Statuses has the latest of each context on a commit.
func (c *Client) Statuses(ctx context.Context, commit string) (statuses []Status, err error) {
	get := func(api *gogithub.Client, page gogithub.ListOptions) ([]*gogithub.RepoStatus, *gogithub.Response, error) {
		combined, reply, err := api.Repositories.GetCombinedStatus(ctx, c.owner, c.repo, commit, &page)
		if err != nil {
			return nil, reply, err
		}
		return combined.Statuses, reply, nil
	}
	err = eachOnPages(ctx, c, get, func(one *gogithub.RepoStatus) {
		statuses = append(statuses, Status{Commit: commit, Context: one.GetContext(), State: one.GetState(), Description: one.GetDescription(), Link: one.GetTargetURL()})
	})
	return statuses, err
}

// Answer adds a comment that no later run edits.
func (c *Client) Answer(ctx context.Context, pull int, text string) error {
	return c.Comment(ctx, pull, Comment{Marker: Marker{ID: MarkerID("answer")}, Text: text})
}
