package engine

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// longestWait is when a line is shown anyway, so that a long wait for a resource still says why.
	longestWait = 10 * time.Second
	// readAfter leaves time to learn the secrets so far before that.
	readAfter = longestWait / 2
)

// What a passage waits for, other than a number of new secrets.
const (
	untilRowFinishes = -1
	untilRunEnds     = math.MaxInt
)

// passage is a run of whole lines in one of the run's files. The text stays there, because there can be very much of it.
type passage struct {
	start, end int64
	since      time.Time
	// needs is how many of the run's new secrets have to be known before it is shown as it is.
	needs int
	// isOverdue is set when it is taken without them.
	isOverdue bool
}

// progress is how far the run and the knowledge of its secrets have got.
type progress struct {
	now         time.Time
	made, known int
	hasFinished func(label string) bool
}

// waitingRoom has the passages of one stream that are not shown yet, by the label of their row. Text that is no row has the
// label "". Those of one label keep their order.
type waitingRoom map[string][]passage

func (w waitingRoom) add(label string, next passage) {
	queue := w[label]
	if len(queue) > 0 {
		last := &queue[len(queue)-1]
		if last.end == next.start && last.needs == next.needs && last.since.Equal(next.since) {
			last.end = next.end
			return
		}
	}
	w[label] = append(queue, next)
}

// takeDue returns what may be shown now, in the file's order. wantsState says that a read would serve what is left.
func (w waitingRoom) takeDue(p progress) (due []passage, wantsState bool) {
	for label, queue := range w {
		if label != "" && p.hasFinished(label) {
			for i := range queue {
				if queue[i].needs == untilRowFinishes {
					queue[i].needs = p.made
				}
			}
		}
		for len(queue) > 0 {
			first := queue[0]
			isSafe := first.needs != untilRowFinishes && first.needs <= p.known
			waited := p.now.Sub(first.since)
			if !isSafe && waited < longestWait {
				lacksOnlySecrets := first.needs != untilRowFinishes && first.needs != untilRunEnds
				wantsState = wantsState || lacksOnlySecrets || waited >= readAfter
				break
			}
			first.isOverdue = !isSafe
			due = append(due, first)
			queue = queue[1:]
		}
		w[label] = queue
		if len(queue) == 0 {
			delete(w, label)
		}
	}
	return inFileOrder(due), wantsState
}

// takeAll is for the end of the run.
func (w waitingRoom) takeAll(areOverdue bool) (all []passage) {
	for _, queue := range w {
		all = append(all, queue...)
	}
	clear(w)
	for i := range all {
		all[i].isOverdue = areOverdue
	}
	return inFileOrder(all)
}

func inFileOrder(passages []passage) []passage {
	slices.SortFunc(passages, func(a, b passage) int { return cmp.Compare(a.start, b.start) })
	return passages
}
