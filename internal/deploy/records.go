package deploy

import (
	"context"
	"fmt"
	"time"

	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
)

const (
	// maxCommits bounds the calls to GitHub, of which each commit since the last deploy costs one.
	maxCommits = 200
	gitTimeout = 2 * time.Minute
)

// recordSearch finds the previews that an up may rely on. It looks only as far as it is asked to: most runs need nothing but
// that of their own pull request.
type recordSearch struct {
	records Records
	stack   pulumi.Stack
	target  string
	history func() (pulumi.History, error)

	record.Search
	// ownCommits are the ids that stand for the run's commit.
	ownCommits []string
	hasOwn     bool

	hasHistory bool
	// updates are those since the last deploy, and unsearched the commits since then that have not been looked at.
	updates    []pulumi.Update
	unsearched []string
	// whyNoMore says why the pull requests that were merged since the last deploy are not all known.
	whyNoMore error
}

func (r *recordSearch) take(found record.Search) {
	r.Records = append(r.Records, found.Records...)
	r.Pulls = append(r.Pulls, found.Pulls...)
	r.WhyNone = append(r.WhyNone, found.WhyNone...)
}

func (r *recordSearch) findOwn(ctx context.Context) {
	if r.hasOwn {
		return
	}
	r.hasOwn = true
	found, err := r.records.OwnRecords(ctx, r.target)
	if err != nil {
		found.WhyNone = append(found.WhyNone, err.Error())
	}
	r.take(found)
	r.ownCommits = append(found.Commits, r.records.RunCommit())
}

// findMore adds the record of one more pull request that was merged since the last deploy. It reports whether there was one.
// Its error is one of the backend, which says nothing about what was previewed.
func (r *recordSearch) findMore(ctx context.Context) (bool, error) {
	if err := r.readHistory(ctx); err != nil {
		return false, err
	}
	for len(r.unsearched) > 0 {
		commit := r.unsearched[0]
		r.unsearched = r.unsearched[1:]
		found, err := r.records.MergedRecords(ctx, r.target, commit, r.Pulls)
		if err != nil {
			r.whyNoMore = err
			r.unsearched = nil
		}
		r.take(found)
		if len(found.Records) > 0 {
			return true, nil
		}
	}
	return false, ctx.Err()
}

func (r *recordSearch) readHistory(ctx context.Context) error {
	if r.hasHistory {
		return nil
	}
	history, err := r.history()
	if err != nil {
		return err
	}
	r.hasHistory = true
	r.updates = history.SinceLastDeploy()
	deploy, _ := history.LastDeploy()
	if deploy.Commit() != "" {
		r.unsearched, r.whyNoMore = r.commitsSince(ctx, deploy.Commit())
	}
	return nil
}

func (r *recordSearch) commitsSince(ctx context.Context, deployed string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	commits, err := r.records.CommitsSince(ctx, r.stack.Dir, deployed, maxCommits+1)
	if len(commits) > maxCommits {
		return commits[:maxCommits], fmt.Errorf("only the last %d commits are searched", maxCommits)
	}
	return commits, err
}
