package run

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/result"
)

// In Node.js, one unknown output makes all outputs of its stack reference unknown, so that a new tag on a network reads as a
// replaced database. An output of a resource that is only updated seldom changes.

// setPossibleApart previews again with the deployed outputs in the place of the unknown ones, if the worst case deletes or
// replaces and its upstreams do not. It returns the trial that stands.
func (p *previewer) setPossibleApart(ctx context.Context, worst trial) trial {
	read := keysOf(p.scheduler.jobsRead(p.own, worst.Reads))
	hangsOn := slices.DeleteFunc(slices.Clone(worst.unknown), func(one result.PendingOutputs) bool { return !slices.Contains(read, one.Stack) })
	isDestructive := slices.ContainsFunc(worst.Result.Changes, result.Change.Destructive)
	if len(hangsOn) == 0 || !wasJudged(&worst.Result) || !isDestructive || p.scheduler.hasDestructiveUpstream(p.own, map[*jobRun]bool{}) {
		return worst
	}
	p.request.Log.Infof("That may only come from outputs which are not known yet. Previewing again with their deployed values.")
	p.worstCase = &worst
	certain := p.try(ctx)
	possible := changesOnlyOf(&worst.Result, &certain.Result)
	if !wasJudged(&certain.Result) || !slices.ContainsFunc(possible, result.Change.Destructive) {
		return worst
	}
	certain.Result.Possible = &result.Possible{Changes: possible, HangsOn: hangsOn}
	if certain.hasStandIns { // Its own readers must not take those for values.
		certain.Plans = worst.Plans
		certain.UnknownSecrets = worst.UnknownSecrets
	}
	return certain
}

// wasJudged also holds for a rehearsal that require-previewed has refused.
func wasJudged(preview *result.Result) bool {
	return preview.IsWhole() || preview.Failure.Reason == result.ReasonNotPreviewed
}

// hasDestructiveUpstream is for a job whose upstreams have all ended.
func (s *scheduler) hasDestructiveUpstream(r *jobRun, visited map[*jobRun]bool) bool {
	if visited[r] {
		return false
	}
	visited[r] = true
	return slices.ContainsFunc(s.at(s.queue.upstreamsOf(r.index)), func(upstream *jobRun) bool {
		return slices.ContainsFunc(upstream.outcome.Result.Changes, result.Change.Destructive) || s.hasDestructiveUpstream(upstream, visited)
	})
}

// changesOnlyOf lists the changes of one preview that another lacks, without their values, which are not known.
func changesOnlyOf(preview, other *result.Result) []result.Change {
	type step struct{ urn, op string }
	isInOther := map[step]bool{}
	for _, change := range other.Changes {
		isInOther[step{change.URN, change.Op}] = true
	}
	changes := preview.Where(func(change result.Change) bool { return !isInOther[step{change.URN, change.Op}] })
	for i := range changes {
		changes[i].Properties = nil
	}
	return changes
}
