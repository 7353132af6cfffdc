package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ErrUnknownRevision means that the history is complete and still lacks a revision.
var ErrUnknownRevision = errors.New("is not in the repository")

var (
	commitName = regexp.MustCompile(`^[0-9a-f]{40}(?:[0-9a-f]{24})?$`)
	parentLine = regexp.MustCompile(`(?m)^parent (\w+)$`)
	deepenings = []string{"--deepen=50", "--deepen=1000", "--unshallow"}
)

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
	_, err := r.run(ctx, append([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", option, "--end-of-options", "origin"}, wanted...)...)
	return err
}

// Fetch returns the commit that a commit id, branch or tag names, fetching it alone if need be, or "".
func (r *Repository) Fetch(ctx context.Context, revision string) string {
	if commit := r.Resolve(ctx, revision); commit != "" || strings.ContainsAny(revision, "~^:@") {
		return commit
	}
	option := "--progress"
	if r.isShallow(ctx) { // With a depth, a complete history would become shallow.
		option = "--depth=1"
	}
	if r.fetch(ctx, option, strings.TrimPrefix(revision, "origin/")) != nil {
		return ""
	}
	if commitName.MatchString(revision) {
		return r.Resolve(ctx, revision)
	}
	return r.Resolve(ctx, "FETCH_HEAD")
}

// Obtain returns the commit that a revision names, deepening a shallow checkout if need be.
func (r *Repository) Obtain(ctx context.Context, revision string) (string, error) {
	if commit := r.Fetch(ctx, revision); commit != "" {
		return commit, nil
	}
	return r.deepenUntil(ctx, revision, func() string { return r.Resolve(ctx, revision) }, r.Resolve(ctx, "HEAD"))
}

// MergeBase returns where two commits part, deepening a shallow checkout if need be.
func (r *Repository) MergeBase(ctx context.Context, a, b string) (string, error) {
	find := func() string {
		base, _ := r.run(ctx, "merge-base", a, b)
		return strings.TrimSpace(base)
	}
	if base := find(); base != "" {
		return base, nil
	}
	return r.deepenUntil(ctx, "the merge base of "+a+" and "+b, find, a, b)
}

func (r *Repository) deepenUntil(ctx context.Context, what string, find func() string, tips ...string) (string, error) {
	for _, deepening := range deepenings {
		if !r.isShallow(ctx) {
			break
		}
		// Some servers give only what a branch names.
		if err := r.fetch(ctx, deepening, tips...); err != nil && r.fetch(ctx, deepening) != nil {
			return "", fmt.Errorf("the checkout is shallow and lacks %s, and it could not be deepened: set \"fetch-depth: 0\" on actions/checkout. %w", what, err)
		}
		if found := find(); found != "" {
			return found, nil
		}
	}
	return "", errors.Join(fmt.Errorf("%s %w", what, ErrUnknownRevision), ctx.Err())
}
