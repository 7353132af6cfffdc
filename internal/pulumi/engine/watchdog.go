package engine

import (
	"context"
	"os"
	"time"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// watchdog tells a run that waits for a dead backend from one that waits for a slow resource.
type watchdog struct {
	stack pulumi.Stack
	// limit is how long a run may go without an event before anything is suspected. With 0, no run is ever stuck.
	limit     time.Duration
	nextCheck time.Time
}

// stuckFor is 0 for a run that may still get on.
func (w *watchdog) stuckFor(ctx context.Context, e *Execution) time.Duration {
	if w.limit == 0 || time.Now().Before(w.nextCheck) {
		return 0
	}
	lastEvent := lastEventOf(e.Run)
	quiet := time.Since(lastEvent)
	if quiet < w.limit {
		w.nextCheck = lastEvent.Add(w.limit)
		return 0
	}
	isIdle := len(e.Events.Running(time.Now())) == 0 && quiet > w.stack.Retry.Limit
	if isIdle {
		return quiet
	}
	// Pulumi announces a step before it saves that it will take it, so a step in progress proves nothing.
	_, err := w.stack.EncryptedState(ctx)
	w.nextCheck = time.Now().Add(w.limit)
	backendIsSilent := err != nil && result.Explain(err, result.ReasonOther).IsSilence()
	if backendIsSilent && lastEventOf(e.Run).Equal(lastEvent) {
		return time.Since(lastEvent)
	}
	return 0
}

func lastEventOf(run Run) time.Time {
	info, err := os.Stat(run.EventLog())
	if err != nil {
		return run.Started
	}
	return info.ModTime()
}
