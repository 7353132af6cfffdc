package forge

import (
	"context"
	"strings"

	"github.com/google/go-github/v60/github"
)

// Issue is a GitHub issue that stays open for as long as a condition, such as drift, holds.
type Issue struct {
	Marker      Marker
	Title, Text string
	Open        bool // the condition holds
}

// SyncIssue opens, updates, reopens or closes our issue with the marker's id.
func (c *Client) SyncIssue(ctx context.Context, issue Issue) error {
	earlier, err := c.ownIssue(ctx, issue.Marker.ID)
	if err != nil {
		return err
	}
	wasOpen := earlier.GetState() == "open"
	if !issue.Open && !wasOpen {
		return nil
	}
	body := issue.Marker.wrap(issue.Text, "")
	if earlier == nil {
		return c.addIssue(ctx, issue, body)
	}
	state := "closed"
	if issue.Open {
		state = "open"
	}
	return c.do(ctx, func(api *github.Client) (*github.Response, error) {
		_, reply, err := api.Issues.Edit(ctx, c.owner, c.repo, earlier.GetNumber(), &github.IssueRequest{Body: &body, State: &state})
		return reply, err
	})
}

func (c *Client) addIssue(ctx context.Context, issue Issue, body string) error {
	exists := func() (bool, error) {
		created, err := c.ownIssue(ctx, issue.Marker.ID)
		return created != nil, err
	}
	create := func(api *github.Client) (*github.Response, error) {
		_, reply, err := api.Issues.Create(ctx, c.owner, c.repo, &github.IssueRequest{Title: &issue.Title, Body: &body})
		return reply, err
	}
	return c.createOnce(ctx, exists, create)
}

// ownIssue finds our issue with the given id, or nil. Of several, it prefers an open one.
func (c *Client) ownIssue(ctx context.Context, id string) (*github.Issue, error) {
	login, err := c.ownLogin(ctx)
	if err != nil {
		return nil, err
	}
	get := func(api *github.Client, page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		return api.Issues.ListByRepo(ctx, c.owner, c.repo, &github.IssueListByRepoOptions{State: "all", Creator: login, ListOptions: page})
	}
	found, err := filterPages(ctx, c, get, func(kept []*github.Issue, issue *github.Issue) []*github.Issue {
		isOurs := !issue.IsPullRequest() && strings.EqualFold(issue.GetUser().GetLogin(), login) && parseMarker(issue.GetBody()).ID == id
		if isOurs && (len(kept) == 0 || issue.GetState() == "open") {
			return []*github.Issue{issue}
		}
		return kept
	})
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}
