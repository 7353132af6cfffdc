package batch

import (
	"context"
	"slices"
	"sync"
)

// schedule decides when each stack may run: after the stacks that it follows, within the limit, and never beside another
// stack of its project, with which it shares a folder that builds write to.
//
// Each stack has a goroutine, which names it by its index. A stack that waits holds nothing, and no stack ever follows
// itself, however indirectly, so that there is no deadlock.
type schedule struct {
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
	// windingDown is for a stack whose operation is over. While it reads its outputs, it no longer counts for the limit.
	windingDown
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
	wasNextInLine        bool
}

// blocked says that a stack will not run, because one that it follows has not succeeded.
type blocked struct{ by int }

func (blocked) Error() string { return "a stack that it has to wait for did not succeed" }

// newSchedule takes each stack's project, and the stacks that it follows. Earlier stacks are started first.
func newSchedule(limit int, projects []string, after [][]int) *schedule {
	s := &schedule{free: limit, isBusy: map[string]bool{}}
	for i, project := range projects {
		s.entries = append(s.entries, entry{project: project, after: slices.Clone(after[i]), answer: make(chan error, 1)})
	}
	s.dispatch()
	return s
}

func (s *schedule) dispatch() {
	for i := range s.entries {
		e := &s.entries[i]
		if e.stage != waiting {
			continue
		}
		failed := slices.IndexFunc(e.after, func(other int) bool { return s.entries[other].stage == unsuccessful })
		switch {
		case failed >= 0:
			e.stage = refused
			e.answer <- blocked{by: e.after[failed]}
		case s.free > 0 && !s.isBusy[e.project] && !s.mustWait(e):
			s.free--
			s.isBusy[e.project] = true
			e.stage = running
			e.endedBefore = len(s.ended)
			e.answer <- nil
		}
	}
}

// await returns when a stack may run. Its error is a cancellation or a blocked.
func (s *schedule) await(ctx context.Context, i int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-s.entries[i].answer:
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
}

func (s *schedule) leave(i int, next stage) {
	e := &s.entries[i]
	if e.stage == running {
		s.free++
	}
	if e.stage == running || e.stage == windingDown {
		s.isBusy[e.project] = next == windingDown
	}
	e.stage = next
	s.dispatch()
}

// nextInLine names a stack that waits only for room, and each one only once. It is -1 if there is none.
func (s *schedule) nextInLine() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.entries {
		e := &s.entries[i]
		if e.stage == waiting && !e.wasNextInLine && !s.mustWait(e) {
			e.wasNextInLine = true
			return i
		}
	}
	return -1
}

func (s *schedule) mustWait(e *entry) bool {
	return slices.ContainsFunc(e.after, func(other int) bool { return s.entries[other].stage != succeeded })
}

func (s *schedule) windDown(i int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leave(i, windingDown)
}

// end must be called once for each stack, whether it has run or not.
func (s *schedule) end(i int, hasSucceeded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries[i].endedAs = len(s.ended)
	s.ended = append(s.ended, i)
	if hasSucceeded {
		s.leave(i, succeeded)
	} else {
		s.leave(i, unsuccessful)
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
func (s *schedule) learn(i int, read []int) (learnt lesson) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &s.entries[i]
	for _, other := range read {
		if other == i || slices.Contains(e.after, other) {
			continue
		}
		if s.follows(other, i, map[int]bool{}) {
			learnt.circular = append(learnt.circular, other)
			continue
		}
		e.after = append(e.after, other)
		wasReady := s.entries[other].stage == succeeded && s.entries[other].endedAs < e.endedBefore
		if !wasReady {
			learnt.early = append(learnt.early, other)
		}
	}
	if len(learnt.early) > 0 {
		s.leave(i, waiting)
	}
	return learnt
}

func (s *schedule) follows(later, earlier int, visited map[int]bool) bool {
	if visited[later] {
		return false
	}
	visited[later] = true
	return slices.ContainsFunc(s.entries[later].after, func(next int) bool { return next == earlier || s.follows(next, earlier, visited) })
}

// mayReadEarly reports whether any stack is left that a running one would have to wait for, or be skipped for.
func (s *schedule) mayReadEarly(i int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for other := range s.entries {
		if other != i && s.entries[other].stage != succeeded && !s.follows(other, i, map[int]bool{}) {
			return true
		}
	}
	return false
}

// upstreamsOf lists the stacks that a running one follows directly. They have all succeeded.
func (s *schedule) upstreamsOf(i int) []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.entries[i].after)
}
