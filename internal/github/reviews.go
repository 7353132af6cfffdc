package github

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	gogithub "github.com/google/go-github/v60/github"
)

// The states of a review that are a verdict. A plain comment is none, and leaves the one before it standing.
const (
	Approved         = "APPROVED"
	ChangesRequested = "CHANGES_REQUESTED"
	Dismissed        = "DISMISSED"
)

// Verdict is a reviewer's last word on a pull request.
type Verdict struct {
	Login, State, Commit string
	Submitted            time.Time
	IsBot, MayWrite      bool
}

// Ballot is a pull request with its reviewers' last verdicts.
type Ballot struct {
	Number       int
	Author, Head string
	Verdicts     []Verdict
	// ForcePushed is when its branch was last rewritten, or zero. GitHub may then name the new head in earlier reviews.
	ForcePushed time.Time
}

// MayWrite asks for a user's permission. An event's author_association is none: any member of an organization has one.
func (c *Client) MayWrite(ctx context.Context, login string) (bool, error) {
	if login == "" { // A deleted account has none.
		return false, nil
	}
	var level *gogithub.RepositoryPermissionLevel
	err := c.do(ctx, func(api *gogithub.Client) (reply *gogithub.Response, err error) {
		level, reply, err = api.Repositories.GetPermissionLevel(ctx, c.owner, c.repo, url.PathEscape(login))
		return reply, err
	})
	if errors.Is(err, errNotFound) {
		return false, nil
	}
	if err == nil && level.GetPermission() == "" {
		err = fmt.Errorf("GitHub's answer about the permission of %s is not clear", login)
	}
	// GitHub gives the role "maintain", and a custom one, as the base role that it is built on.
	return err == nil && slices.Contains([]string{"admin", "maintain", "write"}, level.GetPermission()), err
}

// AuthorsOf lists the accounts of a commit's author and committer, as far as GitHub knows them.
func (c *Client) AuthorsOf(ctx context.Context, id string) ([]string, error) {
	var commit *gogithub.RepositoryCommit
	err := c.do(ctx, func(api *gogithub.Client) (reply *gogithub.Response, err error) {
		commit, reply, err = api.Repositories.GetCommit(ctx, c.owner, c.repo, id, &gogithub.ListOptions{PerPage: 1})
		return reply, err
	})
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	return []string{commit.GetAuthor().GetLogin(), commit.GetCommitter().GetLogin()}, err
}

// Verdicts has each reviewer's last one on a pull request, without the reviewer's permission.
func (c *Client) Verdicts(ctx context.Context, pull int) (verdicts []Verdict, err error) {
	get := func(api *gogithub.Client, page gogithub.ListOptions) ([]*gogithub.PullRequestReview, *gogithub.Response, error) {
		return api.PullRequests.ListReviews(ctx, c.owner, c.repo, pull, &page)
	}
	// The list has the oldest first.
	err = eachOnPages(ctx, c, get, func(review *gogithub.PullRequestReview) {
		verdict := Verdict{
			Login:     review.GetUser().GetLogin(),
			State:     strings.ToUpper(review.GetState()),
			Commit:    review.GetCommitID(),
			Submitted: review.GetSubmittedAt().Time,
			IsBot:     review.GetUser().GetType() == "Bot",
		}
		if slices.Contains([]string{Approved, ChangesRequested, Dismissed}, verdict.State) {
			verdicts = slices.DeleteFunc(verdicts, func(earlier Verdict) bool { return strings.EqualFold(earlier.Login, verdict.Login) })
			verdicts = append(verdicts, verdict)
		}
	})
	return verdicts, namePermission(err)
}

// LastForcePush is by GitHub's clock, which nobody can set as a commit's date can be. It is zero if there was none.
func (c *Client) LastForcePush(ctx context.Context, pull int) (last time.Time, err error) {
	get := func(api *gogithub.Client, page gogithub.ListOptions) ([]*gogithub.IssueEvent, *gogithub.Response, error) {
		return api.Issues.ListIssueEvents(ctx, c.owner, c.repo, pull, &page)
	}
	err = eachOnPages(ctx, c, get, func(event *gogithub.IssueEvent) {
		if event.GetEvent() == "head_ref_force_pushed" && event.GetCreatedAt().After(last) {
			last = event.GetCreatedAt().Time
		}
	})
	// The pull request exists, and a missing permission would be a 403. So this server keeps no events.
	if errors.Is(err, errNotFound) {
		return time.Time{}, nil
	}
	return last, namePermission(err)
}
