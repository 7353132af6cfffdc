package stacks

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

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
	// OpenBeside opens a stack of any project, by its full name, on the backend and with the credentials of another one.
	OpenBeside func(other Reader, fullName string) Reader
	// Limit, if it is not 0, is the most that one read may take.
	Limit time.Duration
	// Scratch is a folder to work in.
	Scratch string
	// IsNamed means that the step names a backend itself, beside those that its projects may name.
	IsNamed bool
	// ReadsEveryState also reads the stacks that are not asked for, to learn whether they depend on one that is.
	ReadsEveryState bool
	// See, if it is set, gets the resources of each stack that is asked for, or why they cannot be read. It is called
	// side by side.
	See func(result.Tree, error)
	// WhyHeld, if it is set, can give a reason to select a stack that has not changed. It is called side by side.
	WhyHeld func(ctx context.Context, p *project.Project, stackName string) (reason string)
}

// Reader is one stack on its backend, as a pulumi.Stack is. Only the two methods that reveal need a passphrase.
type Reader interface {
	// Place is the same for all stacks of one backend, and Route for those that also have the same credentials.
	Place() string
	Route() string
	Reach(context.Context) error
	AllStacks(ctx context.Context, organization string) ([]pulumi.Listed, error)
	EncryptedState(context.Context) (*pulumi.State, error)
	History(context.Context) (pulumi.History, error)
	RevealedHistory(ctx context.Context, state pulumi.Outline, scratch string) (pulumi.History, error)
	RevealOutputs(context.Context, pulumi.Outline) (pulumi.Outline, error)
}

// surveyor asks the backends about many stacks. It gives up on a backend that cannot be opened at all, so that a thousand
// stacks do not each wait for the same failure. One stack's own failure says nothing about another's.
type surveyor struct {
	Backend
	query    Query
	declared Declarations

	// mu is held while a backend is tried, so that no further read of it starts meanwhile.
	mu sync.Mutex
	// reached has what each backend that has been tried has answered.
	reached map[string]error
}

func newSurveyor(backend Backend, q Query) *surveyor {
	return &surveyor{Backend: backend, query: q, reached: map[string]error{}}
}

// open is nil if the stack has no backend to ask.
func (v *surveyor) open(s *stack) Reader {
	if v.Open == nil || s.project.loadErr != nil {
		return nil
	}
	reader, isOpen := v.Open(s.project.Project, v.query.nameOf(s))
	if !isOpen {
		return nil
	}
	return reader
}

// placeOf is "" if the stack has no backend to ask.
func (v *surveyor) placeOf(s *stack) string {
	reader := v.open(s)
	if reader == nil {
		return ""
	}
	return reader.Place()
}

func (v *surveyor) ask(ctx context.Context, reader Reader, read func(context.Context) error) error {
	v.mu.Lock()
	err := v.reached[reader.Route()]
	v.mu.Unlock()
	if err != nil {
		return err
	}
	err = v.withinLimit(ctx, read)
	if err != nil && !pulumi.IsNotFound(err) {
		v.tryBackend(ctx, reader, result.Explain(err, result.ReasonOther))
	}
	return err
}

func (v *surveyor) withinLimit(ctx context.Context, read func(context.Context) error) error {
	if v.Limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, v.Limit)
		defer cancel()
	}
	err := read(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return pulumi.Silence("read the stack", v.Limit)
	}
	return err
}

// tryBackend finds out whether a stack's failure is the whole backend's. One that has answered may still fall silent.
func (v *surveyor) tryBackend(ctx context.Context, reader Reader, failure *result.Failure) {
	v.mu.Lock()
	defer v.mu.Unlock()
	earlier, wasTried := v.reached[reader.Route()]
	mayBeOfBackend := failure.Reason == result.ReasonBackend || failure.Reason == result.ReasonAuth
	if mayBeOfBackend && (!wasTried || (earlier == nil && failure.IsSilence())) {
		v.reached[reader.Route()] = v.withinLimit(ctx, reader.Reach)
	}
}

func (v *surveyor) readState(ctx context.Context, s *stack) {
	reader := v.open(s)
	if reader == nil {
		return
	}
	found := &s.state
	found.place = reader.Place()
	var resources result.Tree
	found.err = v.ask(ctx, reader, func(ctx context.Context) error {
		state, err := reader.EncryptedState(ctx)
		if err == nil {
			found.Outline = state.Outline()
			resources = state.Tree
		}
		return err
	})
	if pulumi.IsNotFound(found.err) {
		*found = surveyed{place: found.place, isMissing: true}
	}
	for urn := range resources {
		isMeant := func(line Declaration) bool { return line.Kind == MovedFrom && line.Pattern.MatchString(urn) }
		if slices.ContainsFunc(v.declared, isMeant) {
			found.mayMove = append(found.mayMove, urn)
		}
	}
	if v.See != nil && v.query.asksFor(s) {
		v.See(resources, found.err)
	}
}

// history reads it once, and after the state: in that order, an update that ends in between does not look unlisted.
func (v *surveyor) history(ctx context.Context, s *stack) (pulumi.History, error) {
	found := &s.history
	found.once.Do(func() {
		found.err = s.state.err
		if !s.state.isKnown() || s.state.isMissing {
			return
		}
		reader := v.open(s)
		found.err = v.ask(ctx, reader, func(ctx context.Context) (err error) {
			found.History, err = v.readHistory(ctx, reader, s)
			return err
		})
	})
	return found.History, found.err
}

func (v *surveyor) readHistory(ctx context.Context, reader Reader, s *stack) (pulumi.History, error) {
	if s.isAskedFor && v.query.configOf(v.query.named(s)).MayTouchSecrets() {
		history, err := reader.RevealedHistory(ctx, s.state.Outline, v.Scratch)
		if err == nil { // Without a key, those entries count as not compared.
			return history, nil
		}
	}
	return reader.History(ctx)
}

// revealOutputs does so once.
func (v *surveyor) revealOutputs(ctx context.Context, s *stack) (pulumi.Outline, error) {
	found := &s.history
	found.revealOnce.Do(func() { found.revealed, found.revealErr = v.open(s).RevealOutputs(ctx, s.state.Outline) })
	return found.revealed, found.revealErr
}
