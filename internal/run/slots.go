package run

import (
	"context"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
)

// While the running stacks wait for their clouds, the key of the next in line is derived, and one that only has its outputs
// left to read makes room.

// acquireSlot waits for a processor. release has to be called before the job ends.
func (s *scheduler) acquireSlot(ctx context.Context, r *jobRun) (slot *engine.Slot, release func(), err error) {
	slot, err = s.slots.Acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	task.Go(func() {
		slot.AwaitRelease()
		s.prepareNext(ctx)
	})
	hasEnded := make(chan struct{})
	task.Go(func() {
		select {
		case <-slot.WindingDown:
			s.queue.windDown(r.index)
		case <-hasEnded:
		}
	})
	return slot, func() {
		slot.Release()
		close(hasEnded)
	}, nil
}

// prepareNext queues for a processor behind the stacks that may start now.
func (s *scheduler) prepareNext(ctx context.Context) {
	slot, err := s.slots.Acquire(ctx)
	if err != nil {
		return
	}
	slot.Release()
	i := s.queue.nextInLine()
	if i < 0 {
		return
	}
	next := s.runs[i]
	next.stack.DeriveKey(next.job.Selected.Outline)
}
