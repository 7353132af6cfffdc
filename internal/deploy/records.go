package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	dir     string
	target  string
	history func() (pulumi.History, error)
	// isChangedBy is as in a Request.
	isChangedBy func(ctx context.Context, commit string) bool

	record.Search
	// ownCommits are the ids that stand for the run's commit.
	ownCommits []string
	hasOwn     bool

	hasHistory bool
	// updates are those since the last deploy. commits are those since then, newest first, of which some have been searched.
	updates  []pulumi.Update
	commits  []string
	searched int
	// unrecorded are the searched commits that no pull request with a record has brought in.
	unrecorded []string
	// whyNoMore says why the pull requests that were merged since the last deploy are not all known.
	whyNoMore error

	// deployed are the records of pull requests that were merged before the last deploy.
	deployed []record.Reviewed
	// ages has how many commits the branch has gained since each.
	ages map[string]int
	// sinceAdded is nil until commitsSinceAdded has been asked.
	sinceAdded *[]string
}

// settle searches until a comparison passes, or there is nothing more to find. compare uses the records found so far.
func (r *recordSearch) settle(ctx context.Context, compare func() (*record.Comparison, error)) (*record.Comparison, error) {
	r.findOwn(ctx)
	for {
		comparison, err := compare()
		if err != nil || comparison.Passes() {
			return comparison, err
		}
		hasMore, err := r.findMore(ctx)
		if err != nil {
			return nil, err
		}
		if hasMore {
			continue
		}
		r.allowLag(ctx, comparison)
		return comparison, ctx.Err()
	}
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

// findMore adds the record of one more pull request that was merged since the last deploy, or places those that it has on
// the branch. It reports whether there was anything to do. Its error is one of the backend, which says nothing about what
// was previewed.
func (r *recordSearch) findMore(ctx context.Context) (bool, error) {
	if !r.hasHistory {
		err := r.readHistory(ctx)
		r.place(ctx, r.Records, 0)
		return true, err
	}
	for r.searched < len(r.commits) {
		commit := r.commits[r.searched]
		found, err := r.searchNext(ctx, commit)
		if err != nil {
			r.whyNoMore = err
			r.commits = r.commits[:r.searched]
		}
		r.take(found)
		if len(found.Records) > 0 {
			return true, nil
		}
		if !slices.ContainsFunc(r.Records, func(one record.Reviewed) bool { return slices.Contains(found.Known, one.Pull) }) {
			r.unrecorded = append(r.unrecorded, commit)
		}
	}
	return false, ctx.Err()
}

func (r *recordSearch) searchNext(ctx context.Context, commit string) (record.Search, error) {
	found, err := r.records.MergedRecords(ctx, r.target, commit, r.Pulls)
	r.place(ctx, found.Records, r.searched)
	r.searched++
	return found, err
}

// isAllRecorded reports whether each commit that has changed the stack's files since its last deploy has been previewed.
func (r *recordSearch) isAllRecorded(ctx context.Context) bool {
	return r.whyNoMore == nil && r.newestUnpreviewed(ctx) == ""
}

// newestUnpreviewed is the last of those commits that has not, or "".
func (r *recordSearch) newestUnpreviewed(ctx context.Context) string {
	ownCommits := 1
	if r.records.OpenPullBase() != "" {
		ownCommits = r.ageOf(ctx, r.records.OpenPullBase(), 1)
	}
	if !slices.ContainsFunc(r.Records, func(one record.Reviewed) bool { return one.Age == 0 }) {
		ownCommits = 0
	}
	for _, commit := range r.unrecorded {
		if slices.Index(r.commits, commit) >= ownCommits && r.isChangedBy(ctx, commit) {
			return commit
		}
	}
	return ""
}

// lastDeploy is empty for a stack that has had none.
func (r *recordSearch) lastDeploy() pulumi.Update {
	deploy, _ := pulumi.History{Updates: r.updates}.LastDeploy()
	return deploy
}

func (r *recordSearch) readHistory(ctx context.Context) error {
	history, err := r.history()
	if err != nil {
		return err
	}
	r.hasHistory = true
	r.ages = map[string]int{}
	r.updates = history.SinceLastDeploy()
	since := r.lastDeploy().Commit()
	// Without a commit to start from, the run's own preview has shown all that came before it. What has come after it
	// matters to a provisional one, which would excuse that too.
	provisional := slices.IndexFunc(r.Records, func(one record.Reviewed) bool { return one.IsProvisional })
	if since == "" && provisional >= 0 {
		since = cmp.Or(r.Records[provisional].Merge, r.Records[provisional].Commit)
	}
	switch {
	case since != "":
		r.commits, r.whyNoMore = r.commitsSince(ctx, since)
	case !r.lastDeploy().IsDeploy(): // The run's own pull request need not be about this stack.
		r.commits = r.commitsSinceAdded(ctx)
	}
	return nil
}

// commitsSinceAdded goes back to the oldest commit in reach that has changed the stack.
func (r *recordSearch) commitsSinceAdded(ctx context.Context) []string {
	if r.sinceAdded != nil {
		return *r.sinceAdded
	}
	commits, err := r.commitsSince(ctx, "") // Without them, only the run's own preview counts.
	if err == nil && len(commits) > 0 {     // The repository's first has no parent to be compared with, and no pull request.
		commits = commits[:len(commits)-1]
	}
	for len(commits) > 0 && !r.isChangedBy(ctx, commits[len(commits)-1]) {
		commits = commits[:len(commits)-1]
	}
	r.sinceAdded = &commits
	return commits
}

func (r *recordSearch) commitsSince(ctx context.Context, deployed string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	commits, err := r.records.CommitsSince(ctx, r.dir, deployed, maxCommits+1)
	if len(commits) > maxCommits {
		return commits[:maxCommits], fmt.Errorf("only the last %d commits are searched", maxCommits)
	}
	return commits, err
}
