package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/task"
)

// plannedFrom is the preview that has made a gate's plan, and the state that was read for it.
type plannedFrom struct {
	preview *engine.Execution
	state   *pulumi.State
}

// isStillCurrent reports whether all the states that a preview has read are as they were. Reading them again takes far less
// time than the run of the program with which Pulumi would check the plan.
func (a *attempt) isStillCurrent(ctx context.Context, planned plannedFrom) bool {
	if planned.preview.Events.HasRefreshed() { // Such a plan also rests on what was in the cloud.
		return false
	}
	a.clock.Start("prepare", "Check that the state is still the previewed one")
	upstreams := slices.Compact(slices.Sorted(slices.Values(planned.preview.Events.References())))
	names := append([]string{a.stack.Name}, upstreams...)
	isCurrent := make([]bool, len(names))
	err := task.Each(len(names), upstreamReaders, func(i int) error {
		stack := a.stack
		stack.Name = names[i]
		now, err := stack.EncryptedState(ctx)
		if err != nil {
			return err
		}
		// A pending operation may be that of a run which is about to write.
		isCurrent[i] = len(now.Pending) == 0 && now.Written.Before(planned.preview.Run.Started)
		// For our own state there is a test that no other runner's clock can spoil.
		if i == 0 && (!now.Written.Equal(planned.state.Written) || !slices.Equal(now.URNs, planned.state.URNs)) {
			isCurrent[i] = false
		}
		return nil
	})
	return err == nil && !slices.Contains(isCurrent, false)
}
