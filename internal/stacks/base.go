package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github/actions"
)

// changes lists the files that have changed since the one base of all stacks. Where it cannot know them, it gives the reason for selecting everything.
func (t *tree) changes(ctx context.Context, repository *git.Repository, q Query) (changes []git.Change, everything string, err error) {
	if q.All {
		return nil, "all stacks were asked for", nil
	}
	if repository == nil {
		return nil, "there is no git history to compare with", nil
	}
	base := cmp.Or(q.Since, q.Trigger.Base)
	if strings.Trim(base, "0") == "" { // A first push names a commit of zeros.
		return nil, "there is no base to compare with", nil
	}
	tip := "HEAD"
	switch {
	case q.Since != "":
		base, err = sinceCommit(ctx, repository, q.Since)
	case q.Trigger.Pull != nil:
		base, tip, err = pullRequestRange(ctx, repository, q.Trigger)
	default:
		base, err = repository.Obtain(ctx, base)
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

// shortestCommitID is git's own limit for an abbreviation.
const shortestCommitID = 4

// sinceCommit returns the commit that changed-since stands for.
//
// A commit id names what was deployed, so it is used as it is, even if a force push has since dropped it.
// A branch may have gained commits that are not ours, so the comparison starts where we branched off.
func sinceCommit(ctx context.Context, repository *git.Repository, since string) (string, error) {
	commit, err := repository.Obtain(ctx, since)
	if err != nil {
		return "", err
	}
	// A branch named "db" may happen to be at a commit whose id starts with "db".
	isCommitID := len(since) >= shortestCommitID && strings.HasPrefix(commit, strings.ToLower(since))
	if isCommitID {
		return commit, nil
	}
	head := repository.Resolve(ctx, "HEAD")
	return repository.MergeBase(ctx, commit, head)
}

// pullRequestRange returns two commits whose difference is exactly what a pull request changes.
func pullRequestRange(ctx context.Context, repository *git.Repository, trigger actions.Trigger) (base, tip string, err error) {
	pull := trigger.Pull
	// GitHub's test merge: its first parent is the base branch as it is now, and one commit is enough to fetch.
	parents := repository.Parents(ctx)
	isTestMerge := len(parents) == 2 && parents[1] == pull.Head
	if isTestMerge {
		base, err = repository.Obtain(ctx, parents[0])
		return base, "HEAD", err
	}
	base, err = repository.Obtain(ctx, trigger.Base)
	if err != nil {
		return "", "", err
	}
	tip = repository.Resolve(ctx, "HEAD")
	// Under pull_request_target the checkout is the base branch, which lacks the changes.
	if tip == base || trigger.Event == "pull_request_target" {
		tip, err = repository.Obtain(ctx, pull.Head)
		if err != nil {
			return "", "", err
		}
	}
	base, err = repository.MergeBase(ctx, base, tip)
	return base, tip, err
}
