// Package task starts every goroutine of the program.
//
// A panic that nothing recovers prints a stack trace, which could show a secret, and ends the step without a report.
// Go cannot recover one goroutine's panic from another, so each goroutine catches its own and hands it on.
package task

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Bug is a panic that has been recovered.
type Bug struct{ Value any }

func (b *Bug) Error() string {
	return fmt.Sprintf("Stackhand has hit a bug, please report it: %v", b.Value)
}

// Catch runs work, and turns its panic into a *Bug.
func Catch(work func() error) (err error) {
	defer func() {
		problem := recover()
		if problem != nil {
			err = &Bug{Value: problem}
		}
	}()
	return work()
}

// Task is work that runs beside its caller.
type Task[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Start begins work. Its panic comes back from Wait as a *Bug.
func Start[T any](work func() (T, error)) *Task[T] {
	t := &Task[T]{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.err = Catch(func() (err error) {
			t.value, err = work()
			return err
		})
	}()
	return t
}

// Run is Start for work that has no value.
func Run(work func() error) *Task[struct{}] {
	return Start(func() (struct{}, error) { return struct{}{}, work() })
}

// Done is closed when the work has ended.
func (t *Task[T]) Done() <-chan struct{} { return t.done }

// Wait returns what the work has returned. It may be called more than once.
func (t *Task[T]) Wait() (T, error) {
	<-t.done
	return t.value, t.err
}

// Err is Wait without the value.
func (t *Task[T]) Err() error {
	_, err := t.Wait()
	return err
}

// Each calls work for every index below count, at most limit at a time. It returns all errors, in order.
func Each(count, limit int, work func(i int) error) error {
	problems := make([]error, count)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, limit) {
		workers.Go(func() {
			for {
				i := int(next.Add(1)) - 1
				if i >= count {
					return
				}
				problems[i] = Catch(func() error { return work(i) })
			}
		})
	}
	workers.Wait()
	return errors.Join(problems...)
}

var onStrayBug atomic.Pointer[func(error)]

// OnStrayBug says what to do about a panic in work that nobody waits for.
func OnStrayBug(handle func(error)) { onStrayBug.Store(&handle) }

// Go starts work that nobody waits for. Its panic goes to the function given to OnStrayBug.
func Go(work func()) {
	go func() {
		err := Catch(func() error {
			work()
			return nil
		})
		if err == nil {
			return
		}
		handle := onStrayBug.Load()
		if handle == nil {
			panic(err) // Only a test has none.
		}
		(*handle)(err)
	}()
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
