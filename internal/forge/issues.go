package forge

import (
	"context"
	"strings"

	"github.com/google/go-github/v60/github"
)

// Issue is the one issue that stands for a condition.
type Issue struct {
	Marker      Marker
	Title, Text string
	Open        bool // the condition holds
}

// SyncIssue opens, updates, reopens or closes our issue with the marker's id.
func (c *Client) SyncIssue(ctx context.Context, issue Issue) error {
	earlier, err := c.ownIssue(ctx, issue.Marker.ID)
	if err != nil || !issue.Open && earlier.GetState() != "open" {
		return err
	}
	request := &github.IssueRequest{Body: new(issue.Marker.wrap(issue.Text, ""))}
	if earlier == nil {
		request.Title = &issue.Title
		return c.createOnce(ctx, func() (bool, error) {
			created, err := c.ownIssue(ctx, issue.Marker.ID)
			return created != nil, err
		}, func(api *github.Client) (*github.Response, error) {
			_, reply, err := api.Issues.Create(ctx, c.owner, c.repo, request)
			return reply, err
		})
	}
	if request.State = new("open"); !issue.Open {
		request.State = new("closed")
	}
	return c.do(ctx, func(api *github.Client) (*github.Response, error) {
		_, reply, err := api.Issues.Edit(ctx, c.owner, c.repo, earlier.GetNumber(), request)
		return reply, err
	})
}

func (c *Client) ownIssue(ctx context.Context, id string) (*github.Issue, error) {
	login, err := c.ownLogin(ctx)
	if err != nil {
		return nil, err
	}
	issues, err := allPages(ctx, c, func(api *github.Client, page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		return api.Issues.ListByRepo(ctx, c.owner, c.repo, &github.IssueListByRepoOptions{State: "all", Creator: login, ListOptions: page})
	})
	var found *github.Issue
	for _, issue := range issues {
		isOurs := !issue.IsPullRequest() && strings.EqualFold(issue.GetUser().GetLogin(), login) && parseMarker(issue.GetBody()).ID == id
		if isOurs && (found == nil || issue.GetState() == "open") {
			found = issue
		}
	}
	return found, err
}
