package deploy

import (
	"context"

	"github.com/stackhand/stackhand/internal/pulumi"
)

// These requests need only short commands, and run no engine.

// ReadOutputs reads the stack's outputs. It needs a passphrase or key only if one of them is secret.
func ReadOutputs(ctx context.Context, request Request) Outcome {
	s := Open(request)
	return s.finish(func(outcome *Outcome) error {
		state, err := s.stack.EncryptedState(ctx)
		if pulumi.IsNotFound(err) {
			return s.missingStack(outcome, err)
		}
		if err != nil {
			return err
		}
		// If an earlier step has selected a stack, it stays selected: reading outputs must not redirect the job's later steps.
		canSelect := request.Later != nil && request.Project.HasFile() && s.stack.InProject()
		if canSelect && !s.stack.HasSelection(ctx, request.Project.File) {
			request.Later.Select(ctx, s.stack)
		}
		if err := s.takeOutputs(ctx, outcome, state); err != nil {
			return err
		}
		outcome.Result.ExitCode = new(0)
		return nil
	})
}

// PassOver stands in for an operation that is known to change nothing. It hands on the outputs that the selection has read.
func PassOver(ctx context.Context, request Request, selected pulumi.Outline) Outcome {
	s := Open(request)
	return s.finish(func(outcome *Outcome) error {
		if err := s.takeOutputs(ctx, outcome, selected.OutputsAsState()); err != nil {
			return err
		}
		outcome.Result.ExitCode = new(0)
		outcome.noteNoChanges()
		return nil
	})
}

func (s *Session) takeOutputs(ctx context.Context, outcome *Outcome, state *pulumi.State) (err error) {
	revealed := &pulumi.Revealed{State: state, Outputs: state.PublicOutputs()}
	if state.HasSecretOutputs() {
		revealed, err = learnSecrets(ctx, s.stack, s.request.Log, state)
		if err != nil {
			return err
		}
	}
	outcome.FoundWritten = state.Written
	outcome.adopt(revealed)
	sortPending(ctx, s.request, &outcome.Result, s.owner)
	return nil
}

// Unlock ends another run's lock on the stack.
func Unlock(ctx context.Context, request Request) Outcome {
	s := Open(request)
	return s.finish(func(outcome *Outcome) error {
		if err := s.stack.Cancel(ctx); err != nil {
			return err
		}
		outcome.Result.ExitCode = new(0)
		request.Log.Infof("The stack %s is no longer locked.", s.stack.Name)
		return nil
	})
}
