package engine

import (
	"context"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// The pause between two reads of the state. It doubles while they bring nothing, as when Pulumi saves only at its end.
const (
	shortestReadPause = 250 * time.Millisecond
	longestReadPause  = 4 * time.Second
)

// newSecrets follows which of the secrets that a run makes are known to the log. The events name the steps that have made
// one, but only the state has the values.
type newSecrets struct {
	learnState func(context.Context) (*pulumi.State, error)
	runStarted time.Time

	// made is in the order of the events. The secrets of the first known of them have been learnt.
	made  []result.Made
	known int

	// reading gives the new value of known. It is nil between two reads.
	reading     *task.Task[int]
	stopReading context.CancelFunc
	readStarted time.Time
	pause       time.Duration
	nextRead    time.Time
}

func (n *newSecrets) add(made ...result.Made) { n.made = append(n.made, made...) }

// addUnreadable notes secrets that no read of the state will give while the run goes on.
func (n *newSecrets) addUnreadable() { n.add(result.Made{}) }

func (n *newSecrets) count() int { return len(n.made) }

// areKnown reports whether the first count of them are.
func (n *newSecrets) areKnown(count int) bool { return count <= n.known }

// canBeRead is false for the stack's outputs too: nothing in a state shows that they are this run's.
func canBeRead(made result.Made) bool { return made.URN != "" && !result.IsRoot(made.URN) }

// read starts a read of the state, if that could teach anything and the last one is long enough ago.
func (n *newSecrets) read(ctx context.Context, now time.Time) {
	if n.reading != nil || !slices.ContainsFunc(n.made[n.known:], canBeRead) || now.Before(n.nextRead) {
		return
	}
	known := n.known
	made := n.made
	ctx, n.stopReading = context.WithCancel(ctx)
	n.readStarted = now
	n.reading = task.Start(func() (int, error) {
		state, err := n.learnState(ctx)
		if err != nil {
			return known, err
		}
		for known < len(made) && n.isSaved(made[known], state) {
			known++
		}
		return known, nil
	})
}

func (n *newSecrets) isSaved(made result.Made, state *pulumi.State) bool {
	if made.IsDated {
		return state.HasSecretsSince(made.URN, n.runStarted)
	}
	return canBeRead(made) && state.Written.After(n.runStarted) && !state.HasPending(made.URN)
}

// update takes the answer of a read that has ended. A failure only leaves text waiting: the read after the run reports it.
func (n *newSecrets) update(now time.Time) {
	if n.reading == nil {
		return
	}
	select {
	case <-n.reading.Done():
	default:
		return
	}
	known, _ := n.reading.Wait()
	n.stop()
	n.pause = min(max(2*n.pause, shortestReadPause), longestReadPause)
	if known > n.known {
		n.known = known
		n.pause = shortestReadPause
	}
	// A large state is slow to read, and the update needs the processor more.
	n.nextRead = now.Add(max(n.pause, now.Sub(n.readStarted)))
}

// stop ends a read that is under way.
func (n *newSecrets) stop() {
	if n.reading == nil {
		return
	}
	n.stopReading()
	<-n.reading.Done()
	n.reading = nil
}
