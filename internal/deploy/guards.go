package deploy

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

// maxVerdictAge is that from which the guards are asked again before an update.
const maxVerdictAge = 10 * time.Second

// Guard can refuse an operation for what neither its preview nor its state shows.
type Guard interface {
	// Admit is asked beside the other guards: when the stack has its turn, after each wait for its lock, and again if much
	// time has passed. The stack may not exist yet.
	Admit(ctx context.Context, turn *Turn) error
	// BeforeChanges is asked once an operation that writes has passed its gates.
	BeforeChanges(ctx context.Context, turn *Turn) error
}

// LeftAlone is a guard's answer that there is nothing to deploy. The request then succeeds, with the stack's outputs.
type LeftAlone struct{ Remark string }

func (l LeftAlone) Error() string { return l.Remark }

// Turn is one look at a stack. The guards and the attempt share its reads, each of which is made on first use.
type Turn struct {
	Stack pulumi.Stack
	Log   *actions.Log
	// HasOtherConfig is the request's.
	HasOtherConfig func(context.Context) bool
	// HasWaited means that another run has had the stack's lock since the first turn.
	HasWaited bool
	// History is empty for a stack that does not exist. For that, pulumi.IsNotFound holds for the error of State.
	History func() (pulumi.History, error)
	State   func() (*pulumi.State, error)

	// Accepted is set by the one guard whose refusal a code can lift.
	Accepted *result.Acceptance

	began          time.Time
	hasReadHistory atomic.Bool
}

// NewTurn reads nothing yet.
func NewTurn(ctx context.Context, stack pulumi.Stack, log *actions.Log) *Turn {
	turn := &Turn{Stack: stack, Log: log, began: time.Now()}
	turn.State = sync.OnceValues(func() (*pulumi.State, error) { return stack.State(ctx) })
	turn.History = sync.OnceValues(func() (pulumi.History, error) {
		turn.hasReadHistory.Store(true)
		history, err := stack.RecentHistory(ctx)
		if pulumi.IsNotFound(err) {
			return pulumi.History{}, nil
		}
		return history, err
	})
	return turn
}

// mayOverlapAnUpdate reports whether the guards have gone by a history to which another run may be about to add.
func (t *Turn) mayOverlapAnUpdate() bool {
	if !t.hasReadHistory.Load() {
		return false
	}
	history, historyErr := t.History()
	state, stateErr := t.State()
	if historyErr != nil || stateErr != nil {
		return false
	}
	var newest pulumi.Update
	if len(history.Updates) > 0 {
		newest = history.Updates[0]
	}
	return newest.IsRunning() || (len(state.URNs) > 0 && history.MissesWriteAfter(newest.EndTime, state.Outline()))
}

// guardPost asks a request's guards.
type guardPost struct {
	guards []Guard
	owner  *engine.LockOwner
	log    *actions.Log
	// hasOtherConfig is handed on to each turn.
	hasOtherConfig func(context.Context) bool
	// hasWaited is set by whoever waits for another run's lock. turn is the last one.
	hasWaited bool
	turn      *Turn
}

// admit takes a new turn. If another run's update ended between the guards' reads and our own update, they would have
// missed it. So where one may be running, their verdict counts only if the stack was seen to be free before it.
func (p *guardPost) admit(ctx context.Context) error {
	if !p.hasWaited || len(p.guards) == 0 {
		err := p.ask(ctx)
		if err != nil || !p.turn.mayOverlapAnUpdate() {
			return err
		}
	}
	locks, _ := p.owner.OthersLocks(ctx) // The update meets the same error.
	if len(locks) > 0 {
		return result.Locked(result.DescribeLocks(locks))
	}
	if err := p.ask(ctx); err != nil {
		return err
	}
	if pulumi.IsCloud(p.owner.Stack.Backend) && p.turn.mayOverlapAnUpdate() {
		return result.Locked("Another update is currently in progress.")
	}
	return nil
}

func (p *guardPost) ask(ctx context.Context) error {
	turn := NewTurn(ctx, p.owner.Stack, p.log)
	turn.HasOtherConfig = p.hasOtherConfig
	turn.HasWaited = p.hasWaited
	p.turn = turn
	if len(p.guards) == 0 {
		return nil
	}
	reading := task.Start(turn.State)
	refusals := make([]error, len(p.guards))
	bug := task.Each(len(p.guards), len(p.guards), func(i int) error {
		refusals[i] = p.guards[i].Admit(ctx, turn)
		return nil
	})
	// Where the backend fails, all reads do, and that of the state says best why.
	stateErr := reading.Err()
	if pulumi.IsNotFound(stateErr) {
		stateErr = nil
	}
	return cmp.Or(bug, stateErr, cmp.Or(refusals...))
}

// isDue reports whether the last verdict is too old to start an update on.
func (p *guardPost) isDue() bool { return time.Since(p.turn.began) >= maxVerdictAge }

func (p *guardPost) beforeChanges(ctx context.Context) error {
	for _, guard := range p.guards {
		if err := guard.BeforeChanges(ctx, p.turn); err != nil {
			return err
		}
	}
	return nil
}
