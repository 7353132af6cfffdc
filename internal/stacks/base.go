package stacks

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/runner"
)

// changes lists the changed files. Where it cannot know them, it gives the reason for selecting everything.
func (t *tree) changes(ctx context.Context, repository *git.Repository, q Query) (changes []git.Change, everything string, err error) {
	if q.All {
		return nil, "all stacks were asked for", nil
	}
	if repository == nil {
		return nil, "there is no git history to compare with", nil
	}
	base, tip := q.Since, "HEAD"
	switch event := q.Event; {
	case base != "":
	case event.PullRequest != nil:
		base = event.PullRequest.Base.SHA
	case event.MergeGroup != nil:
		base = event.MergeGroup.BaseSHA
	default:
		base = event.Before
	}
	if strings.Trim(base, "0") == "" { // A first push names a commit of zeros.
		return nil, "there is no base to compare with", nil
	}
	if q.Since == "" && q.Event.PullRequest != nil {
		base, tip, err = pullRequestRange(ctx, repository, q.Event)
	} else {
		base, err = repository.Obtain(ctx, base)
	}
	// A branch has gone on by itself since we left it. A commit is what was deployed, even before a force push.
	if err == nil && q.Since != "" && !strings.HasPrefix(base, q.Since) {
		base, err = repository.MergeBase(ctx, base, repository.Resolve(ctx, "HEAD"))
	}
	if errors.Is(err, git.ErrUnknownRevision) && ctx.Err() == nil {
		if q.Since != "" {
			return nil, "", fmt.Errorf("changed-since: %w", err)
		}
		t.warnf("Every stack is selected, because %v; a force push does that.", err)
		return nil, "the base commit is gone", nil
	}
	if err != nil {
		return nil, "", err
	}
	if q.Uncommitted {
		tip = ""
	}
	changes, err = repository.Changes(ctx, base, tip)
	return changes, "", err
}

// pullRequestRange returns the two commits between which lies just what a pull request changes.
func pullRequestRange(ctx context.Context, repository *git.Repository, event runner.Event) (base, tip string, err error) {
	pull := event.PullRequest
	// GitHub's test merge: its first parent is the base branch as it is now, and one commit is enough to fetch.
	if parents := repository.Parents(ctx); len(parents) == 2 && parents[1] == pull.Head.SHA {
		base, err = repository.Obtain(ctx, parents[0])
		return base, "HEAD", err
	}
	if base, err = repository.Obtain(ctx, pull.Base.SHA); err != nil {
		return "", "", err
	}
	tip = repository.Resolve(ctx, "HEAD")
	// Under pull_request_target the checkout is the base branch, which lacks the changes.
	if tip == base || event.Name == "pull_request_target" {
		if tip, err = repository.Obtain(ctx, pull.Head.SHA); err != nil {
			return "", "", err
		}
	}
	base, err = repository.MergeBase(ctx, base, tip)
	return base, tip, err
}
