package engine

import (
	"context"
	"runtime"
	"time"
)

// Pulumi's start takes the processor, and most of what follows waits for a cloud. Stacks that all start at once slow each
// other down, then all wait at once, and so hand the same jam on to the next ones. So no more of them start at a time than
// there are processors. Without that, BenchmarkStepWithTwelveStacks takes a seventh longer.

// maxStartUp keeps a slow start from holding the others back: it may be waiting for the network.
const maxStartUp = 1500 * time.Millisecond

// Slots has a value for each stack whose Pulumi is starting.
type Slots chan struct{}

// NewSlots has one for each processor.
func NewSlots() Slots { return make(Slots, max(runtime.NumCPU(), 2)) }

// Slot is a stack's right to a processor, until its Pulumi has reached a resource.
// A stack that runs alone has none, and all methods take nil.
type Slot struct {
	held    context.Context
	release context.CancelFunc
}

// Acquire waits for a slot.
func (s Slots) Acquire(ctx context.Context) (*Slot, error) {
	select {
	case s <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	held, release := context.WithTimeout(ctx, maxStartUp)
	context.AfterFunc(held, func() { <-s })
	return &Slot{held: held, release: release}, nil
}

// Release may be called more than once.
func (s *Slot) Release() {
	if s != nil {
		s.release()
	}
}

// AwaitRelease is for work of our own that would take the processor from Pulumi's start.
func (s *Slot) AwaitRelease() {
	if s != nil {
		<-s.held.Done()
	}
}
