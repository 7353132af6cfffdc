package deploy

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
)

// Where a stack lags behind its branch, it matters when each preview was made. A commit's age is how many the branch has
// gained since.

// maxLookBacks bounds the search among deployed pull requests, each of whose records can lead further back.
const maxLookBacks = 5

// place gives records the ages of their commits.
func (r *recordSearch) place(ctx context.Context, records []record.Reviewed, age int) {
	for i := range records {
		one := &records[i]
		one.Age = age
		one.IsAfterLastDeploy = age < len(r.commits)
		if one.Base != "" {
			one.BaseAge = r.ageOf(ctx, one.Base, maxCommits)
			one.DeployedAge = r.ageOf(ctx, one.Deployed, 0)
		}
	}
}

// ageOf returns inDoubt if git cannot tell.
func (r *recordSearch) ageOf(ctx context.Context, commit string, inDoubt int) int {
	age, isKnown := r.ages[commit]
	if isKnown {
		return age
	}
	commits, err := r.commitsSinceDeploy(ctx, commit)
	if err != nil && len(commits) == 0 {
		return inDoubt
	}
	r.ages[commit] = len(commits)
	return len(commits)
}

// commitsSinceDeploy takes "" for the time before the stack's first deploy.
func (r *recordSearch) commitsSinceDeploy(ctx context.Context, commit string) ([]string, error) {
	if commit == "" {
		return r.commitsSinceAdded(ctx), nil
	}
	return r.commitsSince(ctx, commit)
}

// allowLag looks back only as far as that can help.
func (r *recordSearch) allowLag(ctx context.Context, comparison *record.Comparison) {
	firstMark := func(preview record.Reviewed, prefix string) string { return r.firstMark(ctx, preview, prefix) }
	isAllRecorded := sync.OnceValue(func() bool { return r.isAllRecorded(ctx) })
	for lookBacks := 0; ; lookBacks++ {
		hasMore := lookBacks < maxLookBacks && comparison.MayBeOfLag() && r.lookBack(ctx)
		if !hasMore || !comparison.NeedsAllRecords() {
			comparison.AllowLag(record.Past{
				Deployed:      r.deployed,
				Searched:      r.searched,
				Unfinished:    r.unfinished(),
				FirstMark:     firstMark,
				IsAllRecorded: isAllRecorded,
			})
		}
		if !hasMore || comparison.Passes() {
			return
		}
	}
}

// firstMark is as in a record.Past.
func (r *recordSearch) firstMark(ctx context.Context, preview record.Reviewed, prefix string) string {
	history, _ := r.history() // It has answered before.
	for _, update := range history.Overwrites.Since(preview.Deployed) {
		for _, mark := range update.Marks {
			if strings.HasPrefix(mark, prefix) {
				return mark
			}
		}
		if update.Deployed != "" && r.ageOf(ctx, update.Deployed, 0) <= preview.BaseAge {
			break
		}
	}
	return ""
}

// unfinished lists the ages of the commits that an up has run for since the last deploy.
func (r *recordSearch) unfinished() (ages []int) {
	for age, commit := range r.commits {
		isItsUp := func(update pulumi.Update) bool { return update.IsUp() && update.Commit() == commit }
		if age > 0 && slices.ContainsFunc(r.updates, isItsUp) {
			ages = append(ages, age)
		}
	}
	return ages
}

// lookBack adds the records of the pull requests that were deployed after the oldest preview so far. It reports whether
// there was any further back to go.
func (r *recordSearch) lookBack(ctx context.Context) bool {
	all := slices.Concat(r.Records, r.deployed)
	if len(all) == 0 {
		return false
	}
	oldest := slices.MaxFunc(all, func(a, b record.Reviewed) int { return a.DeployedAge - b.DeployedAge })
	if oldest.DeployedAge <= r.searched || r.whyNoMore != nil {
		return false
	}
	commits, _ := r.commitsSinceDeploy(ctx, oldest.Deployed) // It has answered before. Without them, the update is only refused.
	for r.searched < len(commits) {
		found, err := r.searchNext(ctx, commits[r.searched])
		if err != nil {
			r.whyNoMore = err
			return false
		}
		r.Pulls = append(r.Pulls, found.Pulls...)
		r.deployed = append(r.deployed, found.Records...)
	}
	return true
}
