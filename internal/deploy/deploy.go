package deploy

import (
	"context"
	"time"

	"github.com/stackhand/stackhand/internal/journal"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/task"
)

const (
	firstLockWait   = time.Second
	longestLockWait = 10 * time.Second
)

// Run runs the request's operation, in as many attempts as another run's lock or a passing fault make necessary.
func Run(ctx context.Context, request Request) Outcome {
	return inSession(request, func(s *session, outcome *Outcome) error {
		if err := s.stack.CLI.CheckSupported(s.Operation); err != nil {
			return err
		}
		stack := &setup{session: s}
		// A temporary stack is not even created if the post step could not be told of it.
		if err := stack.noteTemporary(journal.Temporary{}); err != nil {
			return err
		}
		if err := awaitUpstreams(ctx, stack); err != nil {
			return err
		}
		return repeat(ctx, stack, outcome)
	})
}

// repeat leaves in outcome only what the last attempt came to.
func repeat(ctx context.Context, s *setup, outcome *Outcome) error {
	deadline := time.Now().Add(s.LockTimeout)
	lockWait := firstLockWait
	backendFailures := 0
	relayEverything := s.RelayEverything
	for {
		started := try(ctx, s, relayEverything, outcome)
		failure := outcome.Result.Failure
		pause, hasAnotherTry := s.stack.Patience.Pause(backendFailures + 1)
		next := attemptFacts{
			failure:            failure,
			started:            started,
			writes:             s.Operation.Writes(),
			relayedAll:         relayEverything,
			mayWaitForLonger:   time.Now().Before(deadline),
			mayTryBackendAgain: hasAnotherTry && s.keeper.IsSettled() && !s.lacksConfig,
		}.next()
		switch next {
		case repeatWithoutRelay:
			s.Log.Infof("The program names a plugin without a version, which Pulumi has to look up itself. Starting again.")
			relayEverything = false
			pause = 0
		case waitForBackend:
			s.Log.Infof("The backend failed before anything was changed. Starting again in %s.", pause)
			backendFailures++
		default:
			conflict := conflictToWaitFor(ctx, s.session, next, failure)
			if conflict == "" {
				return nil
			}
			s.clock.Start("waiting for the lock", "Wait for the lock")
			s.Log.Infof("%s Waiting for up to %s more.", conflict, time.Until(deadline).Round(time.Second))
			pause = min(lockWait, time.Until(deadline))
			lockWait = min(lockWait*3/2, longestLockWait)
		}
		*outcome = s.newOutcome()
		if err := task.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// conflictToWaitFor describes the lock that explains a failure, or is "".
func conflictToWaitFor(ctx context.Context, s *session, next nextStep, failure *result.Failure) string {
	if next == waitForLock {
		return failure.Error()
	}
	if next != waitIfLocked {
		return ""
	}
	locks, err := s.keeper.OthersLocks(ctx)
	if err != nil || len(locks) == 0 {
		return "" // The refusal stands.
	}
	return result.DescribeLocks(locks)
}

// ReadOutputs reads the stack's outputs. It needs a passphrase or key only if one of them is secret.
func ReadOutputs(ctx context.Context, request Request) Outcome {
	return inSession(request, func(s *session, outcome *Outcome) error {
		state, err := s.stack.EncryptedState(ctx)
		if pulumi.IsNotFound(err) {
			return s.missingStack(outcome, err)
		}
		if err != nil {
			return err
		}
		// If an earlier step has selected a stack, it stays selected: reading outputs must not redirect the job's later steps.
		canSelect := s.Project.HasFile() && s.stack.InProject()
		if canSelect && !s.stack.HasSelection(ctx, s.Project.File) {
			s.Later.Select(ctx, s.stack)
		}
		revealed := &pulumi.Revealed{State: state, Outputs: state.PublicOutputs()}
		if state.HasSecretOutputs() {
			revealed, err = s.learnSecrets(ctx, state)
			if err != nil {
				return err
			}
		}
		outcome.Result.ExitCode = new(0)
		adopt(outcome, revealed)
		s.sortPending(ctx, &outcome.Result)
		return nil
	})
}

// Unlock ends another run's hold on the stack.
func Unlock(ctx context.Context, request Request) Outcome {
	return inSession(request, func(s *session, outcome *Outcome) error {
		if err := s.stack.Cancel(ctx); err != nil {
			return err
		}
		outcome.Result.ExitCode = new(0)
		s.Log.Infof("The stack %s is no longer locked.", s.stack.Name)
		return nil
	})
}
