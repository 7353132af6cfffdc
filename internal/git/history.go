package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// BranchPrefix starts the full name of a branch.
const BranchPrefix = "refs/heads/"

// ErrUnknownRevision means that the history is complete and still lacks a revision.
var ErrUnknownRevision = errors.New("is not in the repository")

var (
	// commitName matches a full commit id, of SHA-1 or of SHA-256.
	commitName = regexp.MustCompile(`^[0-9a-f]{40}(?:[0-9a-f]{24})?$`)
	parentLine = regexp.MustCompile(`(?m)^parent (\w+)$`)
	// deepenings are tried in turn, so that a long history is fetched only if nothing less will do.
	deepenings = []string{"--deepen=50", "--deepen=1000", "--unshallow"}
	// fetching lets one fetch run at a time. Git fails the second of two that deepen one checkout.
	fetching sync.Mutex
)

// IsCommitID reports whether a text is the full id of a commit.
func IsCommitID(text string) bool { return commitName.MatchString(text) }

// Resolve returns the commit that a revision names here, or "".
func (r *Repository) Resolve(ctx context.Context, revision string) string {
	commit, _ := r.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return strings.TrimSpace(commit)
}

// Parents lists the parents of HEAD, also those that a shallow checkout lacks.
func (r *Repository) Parents(ctx context.Context) (parents []string) {
	object, _ := r.run(ctx, "cat-file", "commit", "HEAD")
	header, _, _ := strings.Cut(object, "\n\n")
	for _, found := range parentLine.FindAllStringSubmatch(header, -1) {
		parents = append(parents, found[1])
	}
	return parents
}

func (r *Repository) isShallow(ctx context.Context) bool {
	answer, _ := r.run(ctx, "rev-parse", "--is-shallow-repository")
	return strings.TrimSpace(answer) == "true"
}

func (r *Repository) fetch(ctx context.Context, option string, wanted ...string) error {
	fetching.Lock()
	defer fetching.Unlock()
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", option, "--end-of-options", "origin"}
	args = append(args, wanted...)
	_, err := r.run(ctx, args...)
	return err
}

// Fetch returns the commit that a commit id, branch or tag names, fetching it alone if need be, or "".
func (r *Repository) Fetch(ctx context.Context, revision string) string {
	commit := r.Resolve(ctx, revision)
	if commit != "" {
		return commit
	}
	if strings.ContainsAny(revision, "~^:@") {
		return "" // A server cannot be asked for an expression such as HEAD~1.
	}
	return r.fetchAlone(ctx, strings.TrimPrefix(revision, "origin/"))
}

func (r *Repository) fetchAlone(ctx context.Context, revision string) string {
	option := "--progress"
	if r.isShallow(ctx) { // With a depth, a complete history would become shallow.
		option = "--depth=1"
	}
	if err := r.fetch(ctx, option, revision); err != nil {
		return ""
	}
	if commitName.MatchString(revision) {
		return r.Resolve(ctx, revision)
	}
	return r.Resolve(ctx, "FETCH_HEAD")
}

// Obtain returns the commit that a revision names, deepening a shallow checkout if need be.
func (r *Repository) Obtain(ctx context.Context, revision string) (string, error) {
	commit := r.Fetch(ctx, revision)
	if commit != "" {
		return commit, nil
	}
	find := func() string { return r.Resolve(ctx, revision) }
	head := r.Resolve(ctx, "HEAD")
	return r.deepenUntil(ctx, revision, find, head)
}

// ObtainCommit reports whether a text is the id of a commit that the checkout has, or could fetch.
func (r *Repository) ObtainCommit(ctx context.Context, id string) bool {
	if !commitName.MatchString(id) {
		return false
	}
	_, err := r.Obtain(ctx, id)
	return err == nil
}

// Branch is the full name of the one that is checked out, or "".
func (r *Repository) Branch(ctx context.Context) string {
	name, _ := r.run(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimSpace(name)
}

// TipOnServer fetches the newest commit of a branch, or returns "". The checkout's own branch may be far behind that.
func (r *Repository) TipOnServer(ctx context.Context, branch string) string {
	return r.fetchAlone(ctx, branch)
}

// IsAncestor reports whether a commit is in the history of another, or is that one. It is false where a shallow checkout
// cannot be deepened to find out.
func (r *Repository) IsAncestor(ctx context.Context, earlier, later string) bool {
	base, err := r.MergeBase(ctx, earlier, later)
	return err == nil && base == earlier
}

// MergeBase returns the last common ancestor of two commits, deepening a shallow checkout if need be.
func (r *Repository) MergeBase(ctx context.Context, a, b string) (string, error) {
	find := func() string {
		base, _ := r.run(ctx, "merge-base", a, b)
		return strings.TrimSpace(base)
	}
	base := find()
	if base != "" {
		return base, nil
	}
	return r.deepenUntil(ctx, "the merge base of "+a+" and "+b, find, a, b)
}

func (r *Repository) deepenUntil(ctx context.Context, what string, find func() string, tips ...string) (string, error) {
	for _, deepening := range deepenings {
		if !r.isShallow(ctx) {
			break
		}
		if err := r.deepen(ctx, deepening, tips); err != nil {
			return "", fmt.Errorf("the checkout is shallow and lacks %s, and it could not be deepened: set \"fetch-depth: 0\" on actions/checkout. %w", what, err)
		}
		found := find()
		if found != "" {
			return found, nil
		}
	}
	return "", errors.Join(fmt.Errorf("%s %w", what, ErrUnknownRevision), ctx.Err())
}

// deepen fetches more history of the given commits. Some servers refuse to be asked for a commit id,
// so it falls back on the branches. If that fails too, it returns the first error.
func (r *Repository) deepen(ctx context.Context, deepening string, tips []string) error {
	commitsErr := r.fetch(ctx, deepening, tips...)
	if commitsErr == nil {
		return nil
	}
	if err := r.fetch(ctx, deepening); err != nil {
		return commitsErr
	}
	return nil
}

// CommitsSince lists, newest first, up to limit commits that the checked-out branch has gained since a commit id.
// Of a merge, that is only the merge commit itself.
func (r *Repository) CommitsSince(ctx context.Context, commit string, limit int) ([]string, error) {
	return r.CommitsBetween(ctx, commit, r.Resolve(ctx, "HEAD"), limit)
}

// CommitsBetween is CommitsSince, up to another commit than the one that is checked out.
func (r *Repository) CommitsBetween(ctx context.Context, commit, tip string, limit int) ([]string, error) {
	if !commitName.MatchString(commit) {
		return nil, fmt.Errorf("%q %w", commit, ErrUnknownRevision)
	}
	if _, err := r.Obtain(ctx, commit); err != nil {
		return nil, err
	}
	// Once the two histories meet, a shallow checkout has all that lies between them.
	if _, err := r.MergeBase(ctx, commit, tip); err != nil {
		return nil, err
	}
	commits, err := r.run(ctx, "rev-list", "--first-parent", fmt.Sprint("--max-count=", limit), commit+".."+tip, "--")
	return strings.Fields(commits), err
}
