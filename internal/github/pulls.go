package github

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gogithub "github.com/google/go-github/v60/github"

	"github.com/stackhand/stackhand/internal/base/task"
)

// Pull is a pull request and its last commit.
type Pull struct {
	Number int
	Head   string
	// Merge is the commit that it was merged as, or its test merge.
	Merge    string
	IsMerged bool
	// Author is "" where it has not been asked for.
	Author string
}

// Details is a pull request as it is now.
type Details struct {
	Number           int
	IsOpen, IsDraft  bool
	Author           string
	Head             string
	Base, BaseBranch string
	// MergedAs is the commit that has brought it into its base, or "".
	MergedAs string
	// IsOfThisRepository is false for a fork's, also once the fork has been deleted.
	IsOfThisRepository bool
}

// Details fails for an answer that lacks the pull request's state or its last commit.
func (c *Client) Details(ctx context.Context, number int) (Details, error) {
	var pull *gogithub.PullRequest
	err := c.do(ctx, func(api *gogithub.Client) (reply *gogithub.Response, err error) {
		pull, reply, err = api.PullRequests.Get(ctx, c.owner, c.repo, number)
		return reply, err
	})
	if err != nil {
		return Details{}, namePermission(err)
	}
	hasState := pull.GetState() == "open" || pull.GetState() == "closed"
	if !hasState || pull.GetHead().GetSHA() == "" {
		return Details{}, fmt.Errorf("GitHub's answer about pull request #%d is not clear", number)
	}
	var mergedAs string
	if isMerged(pull) { // An open one has its test merge there.
		mergedAs = pull.GetMergeCommitSHA()
	}
	return Details{
		Number:             number,
		MergedAs:           mergedAs,
		IsOpen:             pull.GetState() == "open",
		IsDraft:            pull.GetDraft(),
		Author:             pull.GetUser().GetLogin(),
		Head:               pull.GetHead().GetSHA(),
		Base:               pull.GetBase().GetSHA(),
		BaseBranch:         pull.GetBase().GetRef(),
		IsOfThisRepository: strings.EqualFold(pull.GetHead().GetRepo().GetFullName(), c.owner+"/"+c.repo),
	}, nil
}

func isMerged(pull *gogithub.PullRequest) bool { return pull.MergedAt != nil || pull.GetMerged() }

// LookUp is Details for callers that have no client.
func (w Workflow) LookUp(ctx context.Context, number int) (Details, error) {
	client, err := w.Client()
	if err != nil {
		return Details{}, err
	}
	return client.Details(ctx, number)
}

// Head is the pull request's last commit.
func (c *Client) Head(ctx context.Context, number int) (string, error) {
	var pull *gogithub.PullRequest
	err := c.do(ctx, func(api *gogithub.Client) (reply *gogithub.Response, err error) {
		pull, reply, err = api.PullRequests.Get(ctx, c.owner, c.repo, number)
		return reply, err
	})
	return pull.GetHead().GetSHA(), err
}

// PullsOf lists the merged pull requests that brought a commit in, and the open ones whose last commit it is.
func (c *Client) PullsOf(ctx context.Context, commit string) ([]Pull, error) {
	all, err := allPages(ctx, c, func(api *gogithub.Client, page gogithub.ListOptions) ([]*gogithub.PullRequest, *gogithub.Response, error) {
		return api.PullRequests.ListPullRequestsWithCommit(ctx, c.owner, c.repo, commit, &page)
	})
	var pulls []Pull
	for _, pull := range all {
		// GitHub also lists those of the repository's forks and of its parent, whose numbers mean others here.
		target := pull.GetBase().GetRepo().GetFullName()
		if target != "" && !strings.EqualFold(target, c.owner+"/"+c.repo) {
			continue
		}
		found := Pull{
			Author:   pull.GetUser().GetLogin(),
			Number:   pull.GetNumber(),
			Head:     pull.GetHead().GetSHA(),
			Merge:    pull.GetMergeCommitSHA(),
			IsMerged: isMerged(pull),
		}
		isOpenAtCommit := pull.GetState() == "open" && found.Head == commit
		if found.IsMerged || isOpenAtCommit {
			pulls = append(pulls, found)
		}
	}
	return pulls, err
}

// pullsOfNewCommit waits until the step is ten seconds old, because GitHub lists a pull request only some time after its merge.
func (c *Client) pullsOfNewCommit(ctx context.Context, commit string) ([]Pull, error) {
	const lookUps = 5
	const linkDelay = 10 * time.Second
	deadline := c.connection.began.Add(linkDelay)
	for count := 1; ; count++ {
		pulls, err := c.PullsOf(ctx, commit)
		hasMerged := slices.ContainsFunc(pulls, func(pull Pull) bool { return pull.IsMerged })
		if err != nil || hasMerged || count == lookUps || time.Now().After(deadline) {
			return pulls, err
		}
		if err := task.Sleep(ctx, min(time.Duration(2*count)*c.FirstDelay, time.Until(deadline))); err != nil {
			return nil, err
		}
	}
}
