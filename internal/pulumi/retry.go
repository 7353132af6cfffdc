package pulumi

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/result"
)

// RetryPolicy is how long a short command may take, and how often it is tried. The CLI itself waits forever for a backend
// that accepts a request and never answers.
//
// With a nil RetryPolicy, a command is tried once and has no limit.
type RetryPolicy struct {
	// Limit is how long a command may go without an answer.
	Limit time.Duration
	// Pauses come between the tries of a command that has failed.
	Pauses []time.Duration
	Logf   func(format string, args ...any)

	isSpent atomic.Bool
}

// IsSpent reports whether the last command has given up on the backend. Until one gets through again, each has only one
// short try, so that a run with many of them still ends soon.
func (p *RetryPolicy) IsSpent() bool { return p != nil && p.isSpent.Load() }

// Pause is the wait before the next try, after the given number of failed ones.
func (p *RetryPolicy) Pause(failures int) (pause time.Duration, hasAnotherTry bool) {
	if p == nil || p.IsSpent() || failures > len(p.Pauses) {
		return 0, false
	}
	return p.Pauses[failures-1], true
}

// inBackground is for a command that runs beside the others. It says nothing, and its failure does not hurry them.
func (p *RetryPolicy) inBackground() *RetryPolicy {
	if p == nil {
		return nil
	}
	return &RetryPolicy{Limit: p.Limit, Pauses: p.Pauses, Logf: func(string, ...any) {}}
}

// waits are the parts of the limit. After each but the last, a silent command is started again: often only its own
// connection is dead.
func (p *RetryPolicy) waits() []time.Duration {
	eighth := p.Limit / 8
	if p.IsSpent() {
		return []time.Duration{eighth}
	}
	return []time.Duration{eighth, 2 * eighth, 5 * eighth}
}

// Repeat runs a command that is safe to stop and to run again. purpose completes "waiting to".
func (p *RetryPolicy) Repeat(ctx context.Context, purpose string, command func(context.Context) error) error {
	if p == nil {
		return command(ctx)
	}
	return p.retry(ctx, purpose, func() error { return p.restartWhileSilent(ctx, purpose, command) })
}

// ask is Repeat for a command that only reads.
func ask[T any](ctx context.Context, p *RetryPolicy, purpose string, read func(context.Context) (T, error)) (answer T, err error) {
	if p == nil {
		return read(ctx)
	}
	err = p.retry(ctx, purpose, func() (err error) {
		answer, err = firstAnswer(ctx, p, purpose, read)
		return err
	})
	return answer, err
}

func (p *RetryPolicy) retry(ctx context.Context, purpose string, try func() error) error {
	start := time.Now()
	for failures := 1; ; failures++ {
		err := try()
		if errors.Is(err, context.DeadlineExceeded) {
			err = Silence(purpose, time.Since(start))
		}
		if err == nil || IsNotFound(err) {
			p.isSpent.Store(false)
			return err
		}
		failure := result.Explain(err, result.ReasonOther)
		pause, hasAnotherTry := p.Pause(failures)
		hasTime := ctx.Err() == nil && time.Since(start) < p.Limit
		if !hasAnotherTry || !hasTime || !isWorthAnotherTry(err, failures) {
			p.isSpent.Store(failure.MayPass() || failure.IsSilence())
			return err
		}
		p.Logf("Could not %s, trying again in %s: %v", purpose, pause, err)
		interrupted := task.Sleep(ctx, pause)
		if errors.Is(interrupted, context.Canceled) {
			return interrupted
		}
		if interrupted != nil {
			return err
		}
	}
}

// isWorthAnotherTry gives one more to an error in words that are new to us, and none to a refusal.
func isWorthAnotherTry(err error, failures int) bool {
	failure := result.Explain(err, result.ReasonOther)
	_, isCommand := errors.AsType[*Error](err)
	isUnknown := isCommand && failure.Reason == result.ReasonOther && failure.NextStep == ""
	getsOneMoreTry := isUnknown && failures == 1
	return failure.MayPass() || getsOneMoreTry
}

func (p *RetryPolicy) restartWhileSilent(ctx context.Context, purpose string, command func(context.Context) error) error {
	var waited time.Duration
	for _, wait := range p.waits() {
		p.sayWhatIsAwaited(purpose, waited)
		limited, cancel := context.WithTimeout(ctx, wait)
		err := command(limited)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
		waited += wait
	}
	return context.DeadlineExceeded
}

// firstAnswer leaves a silent read running beside the next one, because it may only be slow: a large state takes time.
func firstAnswer[T any](ctx context.Context, p *RetryPolicy, purpose string, read func(context.Context) (T, error)) (T, error) {
	ctx, stopReads := context.WithCancel(ctx)
	var reads []*task.Task[T]
	defer func() {
		stopReads()
		for _, one := range reads {
			<-one.Done()
		}
	}()
	waits := p.waits()
	ended := make(chan int, len(waits))
	var waited time.Duration
	for i, wait := range waits {
		p.sayWhatIsAwaited(purpose, waited)
		reads = append(reads, task.Start(func() (T, error) {
			defer func() { ended <- i }()
			return read(ctx)
		}))
		select {
		case first := <-ended:
			return reads[first].Wait()
		case <-time.After(wait):
			waited += wait
		}
	}
	var none T
	return none, context.DeadlineExceeded
}

func (p *RetryPolicy) sayWhatIsAwaited(purpose string, waited time.Duration) {
	if waited > 0 {
		p.Logf("No answer from the backend after %s, waiting to %s. Asking again.", waited.Round(time.Second), purpose)
	}
}

// Silence is the failure of a command that has got no answer.
func Silence(purpose string, waited time.Duration) error {
	return result.Silence(fmt.Sprintf("The backend did not answer within %s, so Pulumi could not %s.", waited.Round(time.Second), purpose))
}

// IsNotFound reports whether a command failed because there is no such stack.
func IsNotFound(err error) bool { return result.ReasonOf(err) == result.ReasonStackNotFound }
