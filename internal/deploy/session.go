package deploy

import (
	"context"
	"slices"

	"github.com/stackhand/stackhand/internal/engine"
	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/journal"
	"github.com/stackhand/stackhand/internal/phase"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/task"
)

// session is one request while it is carried out.
type session struct {
	Request
	stack  pulumi.Stack
	clock  *phase.Clock
	page   journal.Page
	keeper *engine.Keeper
}

// inSession runs work, which fills in an outcome. Its error, or its panic, is added to that outcome.
func inSession(request Request, work func(*session, *Outcome) error) Outcome {
	s := &session{Request: request, stack: request.Tools.Stack(request.Stack), clock: &phase.Clock{Log: request.Log}}
	s.page = s.Journal.NewPage(s.stack)
	s.keeper = &engine.Keeper{Stack: s.stack, Log: s.Log, Scratch: s.Scratch, Grace: s.Grace, Notes: s.page}
	s.clock.Start("prepare", "Prepare the stack")
	outcome := s.newOutcome()
	err := task.Catch(func() error { return work(s, &outcome) })
	outcome.AddFailure(err)
	for _, warning := range slices.Backward(outcome.warnings) {
		outcome.Result.Warnings = slices.Insert(outcome.Result.Warnings, 0, result.Notice{Message: warning, Count: 1, IsOurs: true})
		s.Log.Warnf("%s", warning)
	}
	outcome.Result.Phases = s.clock.Stop()
	return outcome
}

func (s *session) newOutcome() Outcome {
	isPreview := s.Operation.Verb != "" && !s.Operation.Writes()
	return Outcome{Target: s.target(), Result: result.Result{Status: result.Succeeded, Preview: isPreview}}
}

func (s *session) target() string {
	return gate.Target(pulumi.BackendIdentity(s.Tools.Original().Backend()), pulumi.FullName(s.stack.Project, s.stack.Name))
}

// learnSecrets decrypts a state, and teaches the log what is secret in it and what is plain.
func (s *session) learnSecrets(ctx context.Context, state *pulumi.State) (*pulumi.Revealed, error) {
	revealed, err := s.stack.Reveal(ctx, state)
	if err != nil {
		return nil, err
	}
	s.Log.Learn(revealed.Secrets...)
	s.Secrets.AddPlain(revealed.PlainTexts()...)
	return revealed, nil
}

// currentState has its secrets learnt. A stack that is gone has an empty one.
func (s *session) currentState(ctx context.Context) (*pulumi.Revealed, error) {
	state, err := s.stack.State(ctx)
	if pulumi.IsNotFound(err) {
		return s.learnSecrets(ctx, &pulumi.State{})
	}
	if err != nil {
		return nil, err
	}
	return s.learnSecrets(ctx, state)
}

// missingStack ends a request whose stack does not exist. notFound is the error of the command that said so.
func (s *session) missingStack(outcome *Outcome, notFound error) error {
	if !s.TolerateMissing {
		return notFound
	}
	s.Log.Infof("There is no stack named %s, so there is nothing to do.", s.stack.Name)
	outcome.Result.HasChanges = new(false)
	outcome.Result.Counts = map[string]int{}
	outcome.Result.Outputs = map[string]any{}
	return nil
}

// adopt takes the outputs and the pending operations from a state.
func adopt(outcome *Outcome, state *pulumi.Revealed) {
	outcome.Outputs = state.Outputs
	outcome.Result.Outputs = state.PublicOutputs()
	outcome.Result.Pending = slices.Clone(state.Pending)
}
