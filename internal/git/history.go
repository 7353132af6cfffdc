package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// The starts of the full names of refs.
const (
	BranchPrefix = "refs/heads/"
	TagPrefix    = "refs/tags/"
)

// ErrUnknownRevision means that the server, or else a complete history, lacks a revision.
var ErrUnknownRevision = errors.New("is not in the repository")

var (
	// commitName matches a full commit id, of SHA-1 or of SHA-256.
	commitName = regexp.MustCompile(`^[0-9a-f]{40}(?:[0-9a-f]{24})?$`)
	parentLine = regexp.MustCompile(`(?m)^parent (\w+)$`)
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

// BaseOfTestMerge is the first parent of HEAD if that is GitHub's test merge of a pull request's head, and otherwise "".
func (r *Repository) BaseOfTestMerge(ctx context.Context, head string) string {
	parents := r.Parents(ctx)
	if len(parents) != 2 || parents[1] != head {
		return ""
	}
	return parents[0]
}

// Branch is the full name of the one that is checked out, or "".
func (r *Repository) Branch(ctx context.Context) string {
	name, _ := r.run(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimSpace(name)
}

// isShallow is true in doubt.
func (r *Repository) isShallow(ctx context.Context) bool {
	answer, _ := r.run(ctx, "rev-parse", "--is-shallow-repository")
	return strings.TrimSpace(answer) != "false"
}

// boundary lists the commits whose parents a shallow checkout hides.
func (r *Repository) boundary(ctx context.Context) ([]string, error) {
	path, err := r.run(ctx, "rev-parse", "--git-path", "shallow")
	if err != nil {
		return nil, err
	}
	commits, err := os.ReadFile(strings.TrimSpace(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(commits)), err
}

// hasAllBetween reports whether no commit is missing that only one of two has in its history. That the two histories meet
// does not show this: they can meet through a merge's second parent, while the first one's line is cut.
func (r *Repository) hasAllBetween(ctx context.Context, a, b string) (bool, error) {
	boundary, err := r.boundary(ctx)
	if len(boundary) == 0 || err != nil {
		return err == nil, err
	}
	between, err := r.run(ctx, "rev-list", a+"..."+b, "--")
	isCut := slices.ContainsFunc(boundary, func(commit string) bool { return strings.Contains(between, commit) })
	return !isCut && err == nil, err
}

func (r *Repository) completeBetween(ctx context.Context, a, b string) error {
	isComplete := func() (bool, error) { return r.hasAllBetween(ctx, a, b) }
	return r.deepenUntil(ctx, fmt.Sprintf("the commits between %.7s and %.7s", a, b), isComplete, a, b)
}

// IsAncestor reports whether a commit is in the history of another, or is that one. The checkout has to have both.
func (r *Repository) IsAncestor(ctx context.Context, earlier, later string) (bool, error) {
	base, err := r.MergeBase(ctx, earlier, later)
	if errors.Is(err, ErrUnknownRevision) {
		return false, nil
	}
	return base == earlier, err
}

// MergeBase returns the last common ancestor of two commits, deepening a shallow checkout if need be.
func (r *Repository) MergeBase(ctx context.Context, a, b string) (string, error) {
	var base string
	isKnown := func() (bool, error) {
		isComplete, err := r.hasAllBetween(ctx, a, b)
		if err != nil {
			return false, err
		}
		base, err = r.run(ctx, "merge-base", a, b)
		base = strings.TrimSpace(base)
		if says(err, "(exit status 1)") { // They have none.
			err = nil
		}
		return isComplete || base == a || base == b, err
	}
	what := fmt.Sprintf("the merge base of %.7s and %.7s", a, b)
	if err := r.deepenUntil(ctx, what, isKnown, a, b); err != nil {
		return "", err
	}
	if base == "" {
		return "", fmt.Errorf("%s %w", what, ErrUnknownRevision)
	}
	return base, nil
}

// CommitsBetween lists, newest first, up to limit commits that a branch has gained from a commit id to its tip.
// Of a merge, that is only the merge commit itself. A limit of -1 is none.
func (r *Repository) CommitsBetween(ctx context.Context, commit, tip string, limit int) ([]string, error) {
	if err := r.ObtainCommit(ctx, commit); err != nil {
		return nil, err
	}
	if err := r.completeBetween(ctx, commit, tip); err != nil {
		return nil, err
	}
	commits, err := r.run(ctx, "rev-list", "--first-parent", fmt.Sprint("--max-count=", limit), commit+".."+tip, "--")
	return strings.Fields(commits), err
}

// LastCommits is CommitsBetween from the start of the history.
func (r *Repository) LastCommits(ctx context.Context, tip string, limit int) (commits []string, err error) {
	hasAll := func() (bool, error) {
		listed, err := r.run(ctx, "rev-list", "--first-parent", fmt.Sprint("--max-count=", limit), tip, "--")
		commits = strings.Fields(listed)
		return len(commits) == limit, err
	}
	err = r.deepenUntil(ctx, "the last commits", hasAll, tip)
	return commits, err
}
