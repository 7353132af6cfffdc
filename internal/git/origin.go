package git

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/stackhand/stackhand/internal/base/environ"
)

var (
	// deepenings are tried in turn, so that a long history is fetched only if nothing less will do.
	deepenings = []string{"--deepen=50", "--deepen=1000", "--unshallow"}
	// fetching lets one fetch run at a time. Git fails the second of two that deepen one checkout.
	fetching sync.Mutex
	// stallLimit ends a transfer that has been silent for a minute. Git itself would wait for ever.
	stallLimit = environ.Env{"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}
)

// HasOrigin is false for a repository that has no server to ask, so that it has all the history there is.
func (r *Repository) HasOrigin(ctx context.Context) bool {
	_, err := r.run(ctx, "config", "remote.origin.url")
	return err == nil
}

// originLacks reports whether the server has answered that it has no such commit or ref.
func originLacks(err error) bool {
	return says(err, "not our ref") || says(err, "couldn't find remote ref")
}

// askOrigin tries the checkout's own credentials first, which may reach further than the job's token.
func (r *Repository) askOrigin(ctx context.Context, args ...string) (string, error) {
	answer, err := r.runWith(ctx, stallLimit, args...)
	if err == nil || originLacks(err) {
		return answer, err
	}
	return r.runWith(ctx, stallLimit.With(r.access.login()), args...)
}

// login is git's config for the token, as variables: other users can read a command line. Git sends the header to that
// one server, whatever origin is.
func (a Access) login() environ.Env {
	server := strings.TrimSuffix(a.Env["GITHUB_SERVER_URL"], "/")
	if a.Token == "" || server == "" {
		return nil
	}
	credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + a.Token))
	count, _ := strconv.Atoi(a.Env["GIT_CONFIG_COUNT"])
	env := environ.Env{}
	// The empty value drops the checkout's own header, which has just been refused.
	for _, header := range []string{"", "Authorization: Basic " + credentials} {
		env[fmt.Sprint("GIT_CONFIG_KEY_", count)] = "http." + server + "/.extraheader"
		env[fmt.Sprint("GIT_CONFIG_VALUE_", count)] = header
		count++
	}
	env["GIT_CONFIG_COUNT"] = strconv.Itoa(count)
	return env
}

// fetch returns the commit that it has fetched first.
func (r *Repository) fetch(ctx context.Context, option string, wanted ...string) (string, error) {
	fetching.Lock()
	defer fetching.Unlock()
	if !r.isShallow(ctx) { // With a depth, a complete history would become shallow.
		option = "--no-progress"
	}
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", option, "--end-of-options", "origin"}
	if _, err := r.askOrigin(ctx, append(args, wanted...)...); err != nil {
		return "", err
	}
	return r.Resolve(ctx, "FETCH_HEAD"), nil
}

// Obtain returns the commit that a revision names, fetching it or deepening a shallow checkout if need be.
func (r *Repository) Obtain(ctx context.Context, revision string) (string, error) {
	commit := r.Resolve(ctx, revision)
	if commit != "" {
		return commit, nil
	}
	unknown := fmt.Errorf("%s %w", revision, ErrUnknownRevision)
	isExpression := strings.ContainsAny(revision, "~^:@") // A server cannot be asked for one such as HEAD~1.
	if !isExpression && r.HasOrigin(ctx) {
		commit, err := r.fetch(ctx, "--depth=1", strings.TrimPrefix(revision, "origin/"))
		switch {
		case commit != "":
			return commit, nil
		case originLacks(err) && IsCommitID(revision):
			return "", unknown
		case err != nil && !originLacks(err): // It may still turn up in the history: some servers hand out only their refs.
			unknown = fmt.Errorf("%s cannot be fetched: %w", revision, err)
		}
	}
	isThere := func() (bool, error) { return r.Resolve(ctx, revision) != "", nil }
	if err := r.deepenUntil(ctx, revision, isThere, r.Resolve(ctx, "HEAD")); err != nil {
		return "", err
	}
	commit = r.Resolve(ctx, revision)
	if commit == "" {
		return "", errors.Join(unknown, ctx.Err())
	}
	return commit, nil
}

// ObtainCommit is Obtain for a text from outside that should be a commit's id, and must not be taken for anything else.
func (r *Repository) ObtainCommit(ctx context.Context, id string) error {
	if !IsCommitID(id) {
		return fmt.Errorf("%q %w", id, ErrUnknownRevision)
	}
	_, err := r.Obtain(ctx, id)
	return err
}

// Tip obtains the commit at which a ref, given by its full name, now stands on the server. The checkout's own may be far
// behind that.
func (r *Repository) Tip(ctx context.Context, ref string) (string, error) {
	if !r.HasOrigin(ctx) {
		return r.Obtain(ctx, ref)
	}
	// A fetch of the ref would cut a shallow history short again, where the checkout has that commit already.
	listed, err := r.askOrigin(ctx, "ls-remote", "--", "origin", ref)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(listed) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if name == ref {
			return r.Obtain(ctx, id)
		}
	}
	return "", fmt.Errorf("%s %w", ref, ErrUnknownRevision)
}

// deepenUntil returns once the checkout has enough, or all, of the history of some commits.
func (r *Repository) deepenUntil(ctx context.Context, what string, isEnough func() (bool, error), tips ...string) error {
	for _, deepening := range deepenings {
		enough, err := isEnough()
		if enough || err != nil || !r.isShallow(ctx) {
			return errors.Join(err, ctx.Err())
		}
		if err := r.deepen(ctx, deepening, tips); err != nil {
			return fmt.Errorf("the checkout is shallow and lacks %s, and it could not be deepened: set \"fetch-depth: 0\" on actions/checkout. %w", what, err)
		}
	}
	enough, err := isEnough()
	if !enough && err == nil && r.isShallow(ctx) {
		return fmt.Errorf("the checkout is shallow and lacks %s, and origin has not given it", what)
	}
	return err
}

// deepen fetches more history of the given commits. Some servers refuse to be asked for a commit id,
// so it falls back on the branches. If that fails too, it returns the first error.
func (r *Repository) deepen(ctx context.Context, deepening string, tips []string) error {
	_, commitsErr := r.fetch(ctx, deepening, tips...)
	if commitsErr == nil {
		return nil
	}
	if _, err := r.fetch(ctx, deepening); err != nil {
		return commitsErr
	}
	return nil
}
