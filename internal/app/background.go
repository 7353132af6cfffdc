package app

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// background runs work beside the step's own, and keeps what went wrong for the step's end.
type background struct {
	running  sync.WaitGroup
	mu       sync.Mutex
	problems []backgroundProblem
}

type backgroundProblem struct {
	action string
	err    error
}

func (b *background) start(action string, work func() error) {
	b.running.Go(func() {
		err := work()
		if err == nil || errors.Is(err, context.Canceled) {
			return
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.problems = append(b.problems, backgroundProblem{action, err})
	})
}

// Wait returns once all work has ended.
func (b *background) Wait() { b.running.Wait() }

func (b *background) failures() []backgroundProblem {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.problems)
}
