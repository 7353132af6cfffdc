package stacks

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
)

// parallelReads is how many Pulumi processes ask the backends at once.
var parallelReads = min(3*runtime.NumCPU(), 12)

// Backend gives a selection the stacks' states and histories. The zero value gives none.
type Backend struct {
	// Open returns false for a project whose backend is not to be asked.
	Open func(p *project.Project, stackName string) (Reader, bool)
	// Limit, if it is not 0, is the most that one read may take.
	Limit time.Duration
	// ReadsEveryState also reads the stacks that are not asked for, to learn whether they depend on one that is.
	ReadsEveryState bool
	// WhyHeld, if it is set, can give a reason to select a stack that has not changed. It is called side by side.
	WhyHeld func(ctx context.Context, p *project.Project, stackName string) (reason string)
}

// Reader is one stack on its backend. Neither read needs a passphrase.
type Reader interface {
	// Place is the same for all stacks of one backend.
	Place() string
	EncryptedState(context.Context) (*pulumi.State, error)
	SinceLastDeploy(context.Context) ([]pulumi.Update, error)
}

// surveyor asks the backends about many stacks. It gives up on a backend that is away or refuses us, and has never
// answered, so that a thousand stacks do not each wait for the same failure.
type surveyor struct {
	Backend
	nameOf func(*stack) string

	mu          sync.Mutex
	hasAnswered map[string]bool
	gaveUp      map[string]error
}

// ask returns "" as the place if the stack has no backend to ask.
func (v *surveyor) ask(ctx context.Context, s *stack, read func(context.Context, Reader) error) (place string, err error) {
	if v.Open == nil || s.project.loadErr != nil {
		return "", nil
	}
	reader, isOpen := v.Open(s.project.Project, v.nameOf(s))
	if !isOpen {
		return "", nil
	}
	place = reader.Place()
	v.mu.Lock()
	err = v.gaveUp[place]
	v.mu.Unlock()
	if err != nil {
		return place, err
	}
	if v.Limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, v.Limit)
		defer cancel()
	}
	err = read(ctx, reader)
	if errors.Is(err, context.DeadlineExceeded) {
		err = pulumi.Silence("read the stack", v.Limit)
	}
	v.note(place, err)
	return place, err
}

func (v *surveyor) note(place string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err == nil || pulumi.IsNotFound(err) {
		v.hasAnswered[place] = true
		delete(v.gaveUp, place)
		return
	}
	failure := result.Explain(err, result.ReasonOther)
	isOfBackend := failure.Reason == result.ReasonBackend || failure.Reason == result.ReasonAuth
	hasNeverWorked := isOfBackend && !v.hasAnswered[place]
	if failure.IsSilence() || hasNeverWorked {
		v.gaveUp[place] = err
	}
}

func (v *surveyor) readState(ctx context.Context, s *stack) {
	found := &s.state
	found.place, found.err = v.ask(ctx, s, func(ctx context.Context, reader Reader) error {
		state, err := reader.EncryptedState(ctx)
		if err == nil {
			found.references = state.References
			found.outlook = state.Outlook()
			found.outputs = state.OutputDigests()
			found.seen = state.Seen
			found.isEmpty = state.Resources() == 0
		}
		return err
	})
	if pulumi.IsNotFound(found.err) {
		*found = surveyed{place: found.place, isMissing: true, isEmpty: true}
	}
}

// linkByStates adds the order that the states show: those of the stacks asked for, and of all that these come after.
func (t *tree) linkByStates(ctx context.Context, v *surveyor) error {
	isRead := map[*stack]bool{}
	next := slices.DeleteFunc(slices.Clone(t.stacks), func(s *stack) bool { return !s.isAskedFor && !v.ReadsEveryState })
	for len(next) > 0 {
		round := next
		for _, s := range round {
			isRead[s] = true
		}
		err := task.Each(len(round), parallelReads, func(i int) error {
			v.readState(ctx, round[i])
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

// stacksMeant finds a name that a stack's state has.
func (t *tree) stacksMeant(s *stack, reference string) []*stack {
	parts := strings.Split(reference, "/")
	return stacksNamed(t.projectsIn(s, parts), parts[len(parts)-1])
}

func (t *tree) readBy(s *stack) (read []*stack) {
	for _, reference := range s.state.references {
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

// selectOutdated finds the stacks whose upstream was deployed after them, as by another job. No commit shows that.
func (t *tree) selectOutdated() {
	for _, s := range t.stacks {
		for _, reference := range s.state.references {
			for _, upstream := range t.stacksMeant(s, reference) {
				// An upstream that has been destroyed would hand on nothing but nulls.
				isComparable := slices.Contains(s.after, upstream) && upstream.state.place == s.state.place && len(upstream.state.outputs) > 0
				if s.isAskedFor && isComparable && s.state.seen[reference].Contradict(upstream.state.outputs) {
					s.selectFor("the outputs of " + upstream.String() + " have changed since it read them")
				}
			}
		}
	}
}

func (t *tree) selectHeld(ctx context.Context, v *surveyor) error {
	if v.WhyHeld == nil {
		return nil
	}
	return task.Each(len(t.stacks), parallelReads, func(i int) error {
		s := t.stacks[i]
		if s.isAskedFor && s.reason == "" && s.project.loadErr == nil && !s.state.isMissing {
			s.selectFor(v.WhyHeld(ctx, s.project.Project, v.nameOf(s)))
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
		if !s.isAskedFor || len(s.project.settings.after) > 0 || len(s.state.references) > 0 {
			continue
		}
		hasNewMention := slices.ContainsFunc(s.project.referring, func(file string) bool { return changed[file] })
		hasRunWithout := s.state.isKnown() && !s.state.isEmpty && !hasNewMention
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
