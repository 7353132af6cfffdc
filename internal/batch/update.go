package batch

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/result"
)

// update runs an up, and again if it turns out to have read a stack before that one was changed.
// Each repeat comes after one more stack has ended, so their number is bounded.
func (t *team) update(ctx context.Context, m *member) deploy.Outcome {
	request := m.request
	if m.IsEmpty && t.schedule.mayReadEarly(m.index) {
		request.AwaitUpstreams = func(ctx context.Context, reads []string) (bool, error) {
			early, err := t.awaitRead(ctx, m, reads)
			return len(early) > 0, err
		}
	}
	outcome := t.Work(ctx, request)
	request.AwaitUpstreams = nil
	for ctx.Err() == nil && m.blockedBy == nil {
		early, err := t.awaitRead(ctx, m, outcome.Reads)
		if err != nil {
			m.among.ReadTooEarly = slices.Concat(m.among.ReadTooEarly, keysOf(early))
			break
		}
		changed := slices.DeleteFunc(early, func(other *member) bool { return !other.IsMissing && !other.outcome.Result.Changed() })
		if len(changed) == 0 {
			break
		}
		request.Log.Infof("This run has read %s too early. Running again.", result.Few(keysOf(changed)))
		m.among.RanAgainAfter = slices.Concat(m.among.RanAgainAfter, keysOf(changed))
		// The post step already knows of what the first run has made, which would now count as another's.
		request.Temporary = request.Temporary && !outcome.Result.HasChangedSomething()
		if t.Spec.Temporary {
			// At worst the post step destroys this stack after its upstream.
			_ = t.Host.Journal.UndoSooner(request.Stack.Dir, request.Stack.Name)
		}
		earlier := outcome
		outcome = t.Work(ctx, request)
		outcome.AddEarlierRun(earlier)
	}
	return outcome
}
