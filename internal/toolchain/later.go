package toolchain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// LaterSteps logs in and selects the stack, so that a later "run: pulumi" works as after pulumi/actions. Our own
// commands need neither, so both run beside them.
//
// A nil one does nothing. That is for a terminal, where a user's login and selection are not ours to change.
type LaterSteps struct {
	mu   sync.Mutex
	jobs []laterJob
}

type laterJob struct {
	action string
	task   *task.Task[struct{}]
}

// LogIn starts the login to cloudURL, or without one to the stack's backend.
func (l *LaterSteps) LogIn(ctx context.Context, stack pulumi.Stack, cloudURL string) {
	l.start("log in", func() error { return stack.Login(ctx, cmp.Or(cloudURL, stack.Backend)) })
}

// Select starts the selection of a stack that exists.
func (l *LaterSteps) Select(ctx context.Context, stack pulumi.Stack) {
	l.start("select the stack", func() error { return stack.Select(ctx) })
}

// SelectAfter is Select, once other work has ended.
func (l *LaterSteps) SelectAfter(ctx context.Context, stack pulumi.Stack, ended <-chan struct{}) {
	l.start("select the stack", func() error {
		<-ended
		return stack.Select(ctx)
	})
}

func (l *LaterSteps) start(action string, work func() error) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs = append(l.jobs, laterJob{action: action, task: task.Run(work)})
}

// Wait returns once all that was started has ended, or ctx has.
func (l *LaterSteps) Wait(ctx context.Context) { l.ended(ctx) }

// Report waits like Wait, and warns of what has failed. A backend that refuses the login refuses the run too, so that
// what the run's own failure says is left out.
func (l *LaterSteps) Report(ctx context.Context, log *actions.Log, ofRun *result.Failure) {
	for _, job := range l.ended(ctx) {
		err := job.task.Err()
		if err == nil || errors.Is(err, context.Canceled) {
			continue
		}
		if !ofRun.Covers(result.Explain(err, result.ReasonOther)) {
			log.Warnf("Could not %s for later steps: %v", job.action, err)
		}
	}
}

func (l *LaterSteps) ended(ctx context.Context) []laterJob {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	jobs := slices.Clone(l.jobs)
	l.mu.Unlock()
	for i, job := range jobs {
		select {
		case <-job.task.Done():
		case <-ctx.Done():
			return jobs[:i]
		}
	}
	return jobs
}
