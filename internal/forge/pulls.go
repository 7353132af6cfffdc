package forge

import (
	"context"
	"slices"

	"github.com/google/go-github/v60/github"
)

// Pull is a pull request and its last commit.
type Pull struct {
	Number int
	Head   string
	// Merge is the commit that it was merged as, or its test merge.
	Merge    string
	IsMerged bool
}

// Head is the pull request's last commit.
func (c *Client) Head(ctx context.Context, number int) (string, error) {
	var pull *github.PullRequest
	err := c.do(ctx, func(api *github.Client) (reply *github.Response, err error) {
		pull, reply, err = api.PullRequests.Get(ctx, c.owner, c.repo, number)
		return reply, err
	})
	return pull.GetHead().GetSHA(), err
}

// PullsOf lists the merged pull requests that brought a commit in, and the open ones whose last commit it is.
func (c *Client) PullsOf(ctx context.Context, commit string) ([]Pull, error) {
	all, err := allPages(ctx, c, func(api *github.Client, page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return api.PullRequests.ListPullRequestsWithCommit(ctx, c.owner, c.repo, commit, &page)
	})
	var pulls []Pull
	for _, pull := range all {
		found := Pull{
			Number:   pull.GetNumber(),
			Head:     pull.GetHead().GetSHA(),
			Merge:    pull.GetMergeCommitSHA(),
			IsMerged: pull.MergedAt != nil || pull.GetMerged(),
		}
		isOpenAtCommit := pull.GetState() == "open" && found.Head == commit
		if found.IsMerged || isOpenAtCommit {
			pulls = append(pulls, found)
		}
	}
	return pulls, err
}

// MergedPullsOf is PullsOf without the open ones.
func (c *Client) MergedPullsOf(ctx context.Context, commit string) ([]Pull, error) {
	pulls, err := c.PullsOf(ctx, commit)
	return slices.DeleteFunc(pulls, func(pull Pull) bool { return !pull.IsMerged }), err
}
