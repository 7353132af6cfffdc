package run

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/result"
)

// update runs an up, and again if it turns out to have read a stack before that one was changed.
// Each repeat comes after one more stack has ended, so their number is bounded.
func (s *scheduler) update(ctx context.Context, r *jobRun, request deploy.Request) deploy.Outcome {
	session := deploy.Open(request)
	// Without resources, its state has shown nothing of what it reads.
	mayReadEarly := r.job.Selected.IsEmpty && s.queue.mayReadEarly(r.index)
	for mayReadEarly {
		early, err := s.awaitRead(ctx, r, session.FindReads(ctx))
		if err != nil {
			return session.Abandon(err)
		}
		mayReadEarly = len(early) > 0
	}
	outcome := session.Run(ctx)
	for ctx.Err() == nil {
		early, err := s.awaitRead(ctx, r, outcome.Reads)
		if err != nil {
			r.report.ReadTooEarly = slices.Concat(r.report.ReadTooEarly, keysOf(early))
			if outcome.Result.Failure != nil {
				r.blockedBy = nil // Its own up has failed, which "skipped" would hide.
			}
			break
		}
		changed := slices.DeleteFunc(early, func(other *jobRun) bool { return !other.mayHaveChanged() })
		if len(changed) == 0 {
			break
		}
		request.Log.Infof("This run has read %s too early. Running again.", result.Few(keysOf(changed)))
		r.report.RanAgainAfter = slices.Concat(r.report.RanAgainAfter, keysOf(changed))
		// The post step already knows of what the first run has made, which would now count as another's.
		request.Temporary = request.Temporary && !outcome.Result.HasChangedSomething()
		if r.job.Spec.Temporary {
			// At worst the post step destroys this stack after its upstream.
			_ = request.Journal.UndoSooner(request.Stack.Dir, request.Stack.Name)
		}
		earlier := outcome
		outcome = deploy.Run(ctx, request)
		outcome.AddEarlierRun(earlier)
	}
	return outcome
}
