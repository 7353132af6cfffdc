package stacks

import (
	"fmt"
	"slices"
	"strings"
)

// order lists the stacks in scope and all that they depend on, each after its upstream ones.
func (t *tree) order() ([]*stack, error) {
	sorter := stackSorter{started: map[*stack]bool{}, finished: map[*stack]bool{}}
	for _, s := range t.stacks {
		if !s.project.inScope {
			continue
		}
		if err := sorter.visit(s); err != nil {
			return nil, err
		}
	}
	return sorter.ordered, nil
}

// stackSorter is a depth-first topological sort.
type stackSorter struct {
	started, finished map[*stack]bool
	chain             []*stack // the stacks that are being visited, outermost first
	ordered           []*stack
}

func (o *stackSorter) visit(s *stack) error {
	if o.finished[s] {
		return nil
	}
	if o.started[s] {
		return o.cycleAt(s)
	}
	o.started[s] = true
	o.chain = append(o.chain, s)
	for _, upstream := range s.after {
		if err := o.visit(upstream); err != nil {
			return err
		}
	}
	o.chain = o.chain[:len(o.chain)-1]
	o.finished[s] = true
	o.ordered = append(o.ordered, s)
	return nil
}

func (o *stackSorter) cycleAt(s *stack) error {
	start := slices.Index(o.chain, s)
	var names []string
	for _, member := range o.chain[start:] {
		names = append(names, member.String())
	}
	names = append(names, s.String())
	return fmt.Errorf("these stacks wait for each other in a cycle: %s", strings.Join(names, " → "))
}

// upstreams lists all that a stack comes after, nearest first. It does not look beyond a stack for which stopsAt is true.
func (s *stack) upstreams(stopsAt func(*stack) bool) []*stack {
	found := slices.Clone(s.after)
	isFound := map[*stack]bool{s: true}
	for _, upstream := range found {
		isFound[upstream] = true
	}
	for i := 0; i < len(found); i++ {
		if stopsAt(found[i]) {
			continue
		}
		for _, next := range found[i].after {
			if !isFound[next] {
				isFound[next] = true
				found = append(found, next)
			}
		}
	}
	return found
}

func (s *stack) allUpstreams() []*stack { return s.upstreams(func(*stack) bool { return false }) }
