package stacks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/result"
)

// linkByStates adds the order that the states show: those of the stacks asked for, and of all that these come after.
func (t *tree) linkByStates(ctx context.Context, v *surveyor) error {
	isRead := map[*stack]bool{}
	next := t.firstToRead(v)
	for len(next) > 0 {
		round := next
		for _, s := range round {
			isRead[s] = true
		}
		err := task.Each(len(round), parallelReads, func(i int) error {
			if !round[i].isUnfiled { // That has been read already.
				v.readState(ctx, round[i])
			}
			return nil
		})
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		next = nil
		for _, s := range round {
			t.linkByState(s)
			for _, upstream := range s.after {
				if !isRead[upstream] {
					isRead[upstream] = true
					next = append(next, upstream)
				}
			}
		}
	}
	return nil
}

// firstToRead leaves out the stacks of other backends even with ReadsEveryState, unless the checkout says that they come after
// one that is asked for. They cannot have read it, and the job may have no right to their states.
func (t *tree) firstToRead(v *surveyor) []*stack {
	first := slices.DeleteFunc(slices.Clone(t.stacks), func(s *stack) bool { return !s.isAskedFor })
	if !v.ReadsEveryState {
		return first
	}
	isInUse := map[string]bool{}
	for _, s := range first {
		isInUse[v.placeOf(s)] = true
	}
	return slices.DeleteFunc(slices.Clone(t.stacks), func(s *stack) bool {
		followsOne := slices.ContainsFunc(s.after, func(upstream *stack) bool { return upstream.isAskedFor })
		return !s.isAskedFor && !followsOne && !isInUse[v.placeOf(s)]
	})
}

// stacksMeant finds a name that a stack's state has.
func (t *tree) stacksMeant(s *stack, reference string) []*stack {
	parts := strings.Split(reference, "/")
	return stacksNamed(t.projectsIn(s, parts), parts[len(parts)-1])
}

func (t *tree) readBy(s *stack) (read []*stack) {
	for _, reference := range s.state.References {
		read = append(read, t.stacksMeant(s, reference)...)
	}
	return read
}

// linkByState lets what the checkout says win. A state is of the past, and two stacks can read each other.
func (t *tree) linkByState(s *stack) {
	for _, upstream := range t.readBy(s) {
		if upstream == s || slices.Contains(s.after, upstream) {
			continue
		}
		if !slices.Contains(upstream.allUpstreams(), s) {
			s.after = append(s.after, upstream)
		} else if s.isAskedFor {
			t.warnf("%s has read %s, which comes after it, so it may run with outputs that are about to change. Choose their order with after: in stackhand.yaml.", s, upstream)
		}
	}
}

func (t *tree) selectHeld(ctx context.Context, v *surveyor) error {
	if v.WhyHeld == nil {
		return nil
	}
	return task.Each(len(t.stacks), parallelReads, func(i int) error {
		s := t.stacks[i]
		if s.isAskedFor && s.reason == "" && s.project.loadErr == nil && s.retiredBy == nil {
			s.selectFor(v.WhyHeld(ctx, s.project.Project, v.query.nameOf(s)))
		}
		return nil
	})
}

// warnOfUnreadStates names each cause once.
func (t *tree) warnOfUnreadStates(matters func(*stack) bool) {
	var causes []string
	names := map[string][]string{}
	for _, s := range t.stacks {
		if s.state.err == nil || !matters(s) {
			continue
		}
		cause := s.state.err.Error()
		if names[cause] == nil {
			causes = append(causes, cause)
		}
		names[cause] = append(names[cause], s.String())
	}
	for _, cause := range causes {
		t.warnf("The state of %s could not be read, so the order may lack its stack references: %s", result.Few(names[cause]), cause)
	}
}

// warnOfUnknownOrder is for programs that seem to read a stack, where nothing says which. changed may be nil.
func (t *tree) warnOfUnknownOrder(changed map[string]bool) {
	const advice = "Name it under after: in stackhand.yaml, or give this step the backend, whose states show it after the first deploy."
	var unknown []string
	for _, s := range t.stacks {
		if !s.isAskedFor || len(s.project.settings.after) > 0 || len(s.state.References) > 0 {
			continue
		}
		hasNewMention := slices.ContainsFunc(s.project.referring, func(file string) bool { return changed[file] })
		hasRunWithout := s.state.isKnown() && !s.state.isEmpty() && !hasNewMention
		switch {
		case s.vagueReference != "":
			t.warnf("%s: only a run can tell which stack %q is. %s", s, s.vagueReference, advice)
		case len(s.project.referring) > 0 && !hasRunWithout:
			unknown = append(unknown, s.String()+" ("+s.project.referring[0]+")")
		}
	}
	if len(unknown) > 0 {
		t.warnf("The order may be wrong: the program of %s mentions a stack reference, and its stack is not known. %s", result.Few(unknown), advice)
	}
}
