package github

import (
	"context"
	"errors"
	"strings"

	gogithub "github.com/google/go-github/v60/github"
)

// Issue is a GitHub issue that stays open for as long as a condition, such as drift, holds.
type Issue struct {
	Marker      Marker
	Title, Text string
	Open        bool // the condition holds
}

// SyncIssues opens, updates, reopens or closes our issue with each marker's id.
func (c *Client) SyncIssues(ctx context.Context, issues ...Issue) error {
	earlier, err := c.ownIssues(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, issue := range issues {
		err := c.syncIssue(ctx, issue, earlier[issue.Marker.ID])
		if IsRefusal(err) {
			return err
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func (c *Client) syncIssue(ctx context.Context, issue Issue, earlier *gogithub.Issue) error {
	wasOpen := earlier.GetState() == "open"
	if (!issue.Open && !wasOpen) || issue.Marker.isOvertakenBy(parseMarker(earlier.GetBody())) {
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
	return c.do(ctx, func(api *gogithub.Client) (*gogithub.Response, error) {
		_, reply, err := api.Issues.Edit(ctx, c.owner, c.repo, earlier.GetNumber(), &gogithub.IssueRequest{Body: &body, State: &state})
		return reply, err
	})
}

func (c *Client) addIssue(ctx context.Context, issue Issue, body string) error {
	exists := func() (bool, error) {
		own, err := c.ownIssues(ctx)
		return own[issue.Marker.ID] != nil, err
	}
	create := func(api *gogithub.Client) (*gogithub.Response, error) {
		_, reply, err := api.Issues.Create(ctx, c.owner, c.repo, &gogithub.IssueRequest{Title: &issue.Title, Body: &body})
		return reply, err
	}
	return c.createOnce(ctx, exists, create)
}

// ownIssues has the number, the state and the marker of our issues by their ids. Of several with one id, it prefers an open one.
func (c *Client) ownIssues(ctx context.Context) (map[string]*gogithub.Issue, error) {
	login, err := c.ownLogin(ctx)
	if err != nil {
		return nil, err
	}
	get := func(api *gogithub.Client, page gogithub.ListOptions) ([]*gogithub.Issue, *gogithub.Response, error) {
		return api.Issues.ListByRepo(ctx, c.owner, c.repo, &gogithub.IssueListByRepoOptions{State: "all", Creator: login, ListOptions: page})
	}
	found := map[string]*gogithub.Issue{}
	err = eachOnPages(ctx, c, get, func(issue *gogithub.Issue) {
		id := parseMarker(issue.GetBody()).ID
		isOurs := id != "" && !issue.IsPullRequest() && strings.EqualFold(issue.GetUser().GetLogin(), login)
		isFirstOrOpen := found[id] == nil || issue.GetState() == "open"
		if isOurs && isFirstOrOpen {
			found[strings.Clone(id)] = &gogithub.Issue{Number: issue.Number, State: issue.State, Body: new(strings.Clone(firstLine(issue.GetBody())))}
		}
	})
	return found, err
}
