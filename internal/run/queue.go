package run

import (
	"context"
	"slices"
	"sync"
)

// queue decides when each stack may run: after the stacks that it follows, within the limit, and never beside another
// stack of its project, with which it shares a folder that builds write to.
//
// Each stack has a goroutine, which names it by its index. A stack that waits holds nothing, and no stack ever follows
// itself, however indirectly, so that there is no deadlock.
type queue struct {
	mu      sync.Mutex
	entries []entry
	free    int
	isBusy  map[string]bool // by project
	// ended lists the stacks in the order in which they have.
	ended []int
}

type stage int

const (
	waiting stage = iota
	running
	// refused is for a stack that has been told that it will not run, and has not yet ended.
	refused
	succeeded
	unsuccessful
)

type entry struct {
	project string
	after   []int
	stage   stage
	// answer gets one value for each wait.
	answer chan error
	// endedBefore is how many stacks had ended when it last began to run, and endedAs its own place among them.
	endedBefore, endedAs int
}

// blocked says that a stack will not run, because one that it follows has not succeeded.
type blocked struct{ by int }

func (blocked) Error() string { return "a stack that it has to wait for did not succeed" }

// newQueue takes each stack's project, and the stacks that it follows. Earlier stacks are started first.
func newQueue(limit int, projects []string, after [][]int) *queue {
	q := &queue{free: limit, isBusy: map[string]bool{}}
	for i, project := range projects {
		q.entries = append(q.entries, entry{project: project, after: slices.Clone(after[i]), answer: make(chan error, 1)})
	}
	q.dispatch()
	return q
}

func (q *queue) dispatch() {
	for i := range q.entries {
		e := &q.entries[i]
		if e.stage != waiting {
			continue
		}
		failed := slices.IndexFunc(e.after, func(other int) bool { return q.entries[other].stage == unsuccessful })
		switch {
		case failed >= 0:
			e.stage = refused
			e.answer <- blocked{by: e.after[failed]}
		case q.free > 0 && !q.isBusy[e.project] && !q.mustWait(e):
			q.free--
			q.isBusy[e.project] = true
			e.stage = running
			e.endedBefore = len(q.ended)
			e.answer <- nil
		}
	}
}

// await returns when a stack may run. Its error is a cancellation or a blocked.
func (q *queue) await(ctx context.Context, i int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-q.entries[i].answer:
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
}

func (q *queue) leave(i int, next stage) {
	e := &q.entries[i]
	if e.stage == running {
		q.free++
		q.isBusy[e.project] = false
	}
	e.stage = next
	q.dispatch()
}

func (q *queue) mustWait(e *entry) bool {
	return slices.ContainsFunc(e.after, func(other int) bool { return q.entries[other].stage != succeeded })
}

// end must be called once for each stack, whether it has run or not.
func (q *queue) end(i int, hasSucceeded bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.entries[i].endedAs = len(q.ended)
	q.ended = append(q.ended, i)
	if hasSucceeded {
		q.leave(i, succeeded)
	} else {
		q.leave(i, unsuccessful)
	}
}

// lesson is what follows from a running stack having read some others.
type lesson struct {
	// early are those that had not succeeded when it began. If there are any, it has to await its next turn.
	early []int
	// circular are those that it cannot follow, because they follow it.
	circular []int
}

// learn makes a running stack follow the stacks that it has read.
func (q *queue) learn(i int, read []int) (learnt lesson) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := &q.entries[i]
	for _, other := range read {
		if other == i || slices.Contains(e.after, other) {
			continue
		}
		if q.follows(other, i, map[int]bool{}) {
			learnt.circular = append(learnt.circular, other)
			continue
		}
		e.after = append(e.after, other)
		wasReady := q.entries[other].stage == succeeded && q.entries[other].endedAs < e.endedBefore
		if !wasReady {
			learnt.early = append(learnt.early, other)
		}
	}
	if len(learnt.early) > 0 {
		q.leave(i, waiting)
	}
	return learnt
}

func (q *queue) follows(later, earlier int, visited map[int]bool) bool {
	if visited[later] {
		return false
	}
	visited[later] = true
	return slices.ContainsFunc(q.entries[later].after, func(next int) bool { return next == earlier || q.follows(next, earlier, visited) })
}

// mayReadEarly reports whether any stack is left that a running one would have to wait for, or be skipped for.
func (q *queue) mayReadEarly(i int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for other := range q.entries {
		if other != i && q.entries[other].stage != succeeded && !q.follows(other, i, map[int]bool{}) {
			return true
		}
	}
	return false
}

// upstreamsOf lists the stacks that a running one follows directly. They have all succeeded.
func (q *queue) upstreamsOf(i int) []int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.entries[i].after)
}
