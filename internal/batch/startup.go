package batch

import (
	"context"
	"time"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/task"
)

// Pulumi's start takes the processor, and most of what follows waits for a cloud. Stacks that all start at once slow each
// other down, then all wait at once, and so hand the same jam on to the next ones. So no more of them start at a time than
// there are processors, and the stacks in line are prepared while the others wait.

// maxStartUp keeps a slow start from holding the others back: it may be waiting for the network.
const maxStartUp = 1500 * time.Millisecond

// beginStartUp waits for a processor.
func (t *team) beginStartUp(ctx context.Context, m *member) (deploy.StartUp, error) {
	if t.LookAhead != nil {
		t.LookAhead(ctx, m.stack)
	}
	select {
	case t.startingUp <- struct{}{}:
	case <-ctx.Done():
		return deploy.StartUp{}, ctx.Err()
	}
	startingUp, end := context.WithTimeout(ctx, maxStartUp)
	task.Go(func() {
		<-startingUp.Done()
		<-t.startingUp
		t.prepareNext(ctx)
	})
	return deploy.StartUp{End: end, Ended: startingUp.Done()}, nil
}

// prepareNext queues for a processor behind the stacks that may start now.
func (t *team) prepareNext(ctx context.Context) {
	select {
	case t.startingUp <- struct{}{}:
		<-t.startingUp
	case <-ctx.Done():
		return
	}
	i := t.schedule.nextInLine()
	if i < 0 {
		return
	}
	next := t.members[i]
	if t.LookAhead != nil {
		t.LookAhead(ctx, next.stack)
	}
	next.stack.DeriveKey(next.Outlook)
}
