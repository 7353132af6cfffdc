package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/git"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
)

const (
	// tipLifetime spares the server a question for each of many stacks.
	tipLifetime = 10 * time.Second
	// maxLaterCommits bounds the search among the commits that have been pushed since the run's.
	maxLaterCommits = 100
)

// lineage tells which commits come after the checkout's, on the run's own branch. It is safe for concurrent use.
type lineage struct {
	repository *git.Repository // nil outside a git checkout
	head       string
	trigger    actions.Trigger

	mu sync.Mutex
	// descends has the commits that are known to have the checkout's in their history, or not to.
	descends map[string]bool
	tips     map[string]tip
}

// tip is where a ref has stood on the server at some moment.
type tip struct {
	commit string
	err    error
	asked  time.Time
}

func newLineage(repository *git.Repository, head string, trigger actions.Trigger) *lineage {
	return &lineage{repository: repository, head: head, trigger: trigger, descends: map[string]bool{}, tips: map[string]tip{}}
}

// isLater is false for a deploy that names no commit, or one that the server lacks. It is also false for one from a pull
// request that was never merged, or that a force push has taken back.
func (l *lineage) isLater(ctx context.Context, deploy pulumi.Update) (bool, error) {
	return l.isLaterCommit(ctx, deploy.Commit(), deploy.Ref())
}

// isLaterCommit takes the ref that the commit was deployed from, or "".
func (l *lineage) isLaterCommit(ctx context.Context, commit, fromRef string) (bool, error) {
	// A push has moved the branch away from the commit before it. That is the usual case, and needs no fetch.
	isReplacedByPush := l.trigger.Event == "push" && commit == l.trigger.Base && (l.head == "" || l.head == l.trigger.Commit)
	if !git.IsCommitID(commit) || commit == cmp.Or(l.head, l.trigger.Commit) || isReplacedByPush {
		return false, nil
	}
	if l.head == "" {
		return false, errors.New("the workspace has no git history")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	descends, err := l.descendsFromHead(ctx, commit)
	if !descends || err != nil {
		return false, err
	}
	refs := l.ownRefs(ctx)
	// Without a server, a branch may have been reset to an older commit only to look at that.
	if !l.repository.HasOrigin(ctx) && slices.Contains(refs, fromRef) {
		return true, nil
	}
	// A release may be on no branch but its own.
	if strings.HasPrefix(l.trigger.Ref, git.TagPrefix) && strings.HasPrefix(fromRef, git.TagPrefix) {
		refs = append(refs, fromRef)
	}
	for _, ref := range refs {
		isOn, err := l.isOn(ctx, ref, commit)
		if isOn || err != nil {
			return isOn, err
		}
	}
	return false, nil
}

// hasHead reports whether a commit, on whichever branch, has the checkout's in its history.
func (l *lineage) hasHead(ctx context.Context, commit string) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.descendsFromHead(ctx, commit)
}

func (l *lineage) descendsFromHead(ctx context.Context, commit string) (bool, error) {
	descends, isKnown := l.descends[commit]
	if isKnown {
		return descends, nil
	}
	err := l.repository.ObtainCommit(ctx, commit)
	if err == nil {
		descends, err = l.repository.IsAncestor(ctx, l.head, commit)
	}
	if err != nil && !errors.Is(err, git.ErrUnknownRevision) {
		return false, err
	}
	l.descends[commit] = descends
	return descends, nil
}

// ownRefs are those on which the run's commit goes on. A tag or a merge queue's entry goes on in the default branch.
func (l *lineage) ownRefs(ctx context.Context) (refs []string) {
	if l.trigger.Pull != nil {
		refs = append(refs, fmt.Sprintf("refs/pull/%d/head", l.trigger.Pull.Number))
	}
	switch {
	case l.trigger.IsOnBranch(): // That includes the run for a pull request that has been merged.
		return append(refs, l.trigger.Ref)
	case l.trigger.Pull != nil:
		return refs
	case l.trigger.Ref == "" && l.repository.Branch(ctx) != "":
		return []string{l.repository.Branch(ctx)}
	case l.trigger.DefaultBranch == "":
		return []string{"HEAD"}
	}
	return []string{git.BranchPrefix + l.trigger.DefaultBranch}
}

// isOn trusts only a new answer for a no: the commit may have been pushed a moment ago.
func (l *lineage) isOn(ctx context.Context, ref, commit string) (isOn bool, err error) {
	for _, maxAge := range []time.Duration{tipLifetime, 0} {
		found := l.tipOf(ctx, ref, maxAge)
		isOn, err = false, found.err
		if err == nil {
			isOn, err = l.repository.IsAncestor(ctx, commit, found.commit)
		}
		if isOn {
			return true, nil
		}
	}
	if errors.Is(err, git.ErrUnknownRevision) {
		return false, nil
	}
	return false, err
}

func (l *lineage) tipOf(ctx context.Context, ref string, maxAge time.Duration) tip {
	found, isKnown := l.tips[ref]
	if !isKnown || time.Since(found.asked) >= maxAge {
		found.commit, found.err = l.repository.Tip(ctx, ref)
		found.asked = time.Now()
		l.tips[ref] = found
	}
	return found
}

// laterCommits lists, newest first, what the run's branch has gained since the checkout's commit. It is empty for a tag,
// which is deployed for its own sake.
func (l *lineage) laterCommits(ctx context.Context) ([]string, error) {
	if !l.trigger.IsOnBranch() {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	found := l.tipOf(ctx, l.trigger.Ref, tipLifetime)
	if errors.Is(found.err, git.ErrUnknownRevision) || found.commit == l.head {
		return nil, nil
	}
	if found.err != nil {
		return nil, found.err
	}
	descends, err := l.descendsFromHead(ctx, found.commit)
	if !descends || err != nil {
		return nil, err
	}
	return l.repository.CommitsBetween(ctx, l.head, found.commit, maxLaterCommits)
}
