package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github/actions"
)

// comparison is that of the checkout with the one base of all stacks.
type comparison struct {
	base    string
	changes []git.Change
	// whyEverything is set where the changes cannot be known.
	whyEverything string
}

func (c *Checkout) changes(ctx context.Context) (compared comparison, err error) {
	q := c.query
	if q.All {
		return comparison{whyEverything: "all stacks were asked for"}, nil
	}
	if c.repository == nil {
		return comparison{whyEverything: "there is no git history to compare with"}, nil
	}
	base := cmp.Or(q.Since, q.Trigger.Base)
	// A first push names a commit of zeros.
	isOfFirstPush := len(base) >= shortestCommitID && strings.Trim(base, "0") == ""
	if base == "" || isOfFirstPush {
		return comparison{whyEverything: "there is no base to compare with"}, nil
	}
	tip := "HEAD"
	switch {
	case q.Since != "":
		base, err = sinceCommit(ctx, c.repository, q.Since)
	case q.Trigger.Pull != nil:
		base, tip, err = pullRequestRange(ctx, c.repository, q.Trigger)
	default:
		base, err = c.repository.Obtain(ctx, base)
	}
	if errors.Is(err, git.ErrUnknownRevision) && ctx.Err() == nil {
		if q.Since != "" {
			return comparison{}, fmt.Errorf("changed-since: %w", err)
		}
		c.tree.warnf("Every stack is selected, because %v; a force push does that.", err)
		return comparison{whyEverything: "the base commit is gone"}, nil
	}
	if err != nil {
		return comparison{}, err
	}
	changes, err := c.repository.Changes(ctx, base, tip)
	// As for git, what has changed since a revision includes the edits to tracked files.
	if q.Uncommitted || q.Since != "" {
		isLeftOut := func(edit git.Change) bool { return edit.IsUntracked && !q.Uncommitted }
		changes = append(changes, slices.DeleteFunc(c.othersEdits(ctx), isLeftOut)...)
	}
	return comparison{base: base, changes: changes}, err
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
	base = repository.BaseOfTestMerge(ctx, pull.Head)
	if base != "" {
		base, err = repository.Obtain(ctx, base)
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
