package deploy

import (
	"context"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/deploy/phase"
	"github.com/stackhand/stackhand/internal/gate/record"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/result"
)

const (
	firstLockWait   = time.Second
	longestLockWait = 10 * time.Second
)

// Session is one request while it is carried out. It ends with its Run.
type Session struct {
	request Request
	stack   pulumi.Stack
	clock   *phase.Clock
	owner   *engine.LockOwner
	guards  *guardPost
	setup   *setup
}

// Open returns a session for the request, and starts no process.
func Open(request Request) *Session {
	stack := request.Tools.Stack(request.Stack)
	page := request.Journal.NewPage(stack)
	owner := &engine.LockOwner{Stack: stack, Log: request.Log, Scratch: request.Scratch, Grace: request.Grace, Notes: page}
	guards := &guardPost{guards: request.Guards, hasOtherConfig: request.HasOtherConfig, owner: owner, log: request.Log}
	return &Session{
		request: request,
		stack:   stack,
		clock:   &phase.Clock{Log: request.Log},
		owner:   owner,
		guards:  guards,
		setup: &setup{
			spec:   request.Spec,
			stack:  stack,
			owner:  owner,
			page:   page,
			guards: guards,
			log:    request.Log,
			isCopy: request.Tools.IsOnCopy(),
		},
	}
}

// Run runs the request's operation, in as many attempts as another run's lock or a passing fault make necessary.
func Run(ctx context.Context, request Request) Outcome { return Open(request).Run(ctx) }

// Run carries out the operation, and ends the session. FindReads may come before it.
func (s *Session) Run(ctx context.Context) Outcome {
	return s.finish(func(outcome *Outcome) error {
		if err := s.stack.CLI.CheckSupported(s.request.Operation); err != nil {
			return err
		}
		// A temporary stack is not even created if the post step could not be told of it.
		if err := s.setup.noteTemporary(journal.Temporary{Remove: s.setup.created}); err != nil {
			return err
		}
		return s.repeat(ctx, outcome)
	})
}

// finish runs work, which fills in an outcome. Its error, or its panic, is added to that outcome.
func (s *Session) finish(work func(*Outcome) error) Outcome {
	s.clock.Start("prepare", "Prepare the stack")
	outcome := s.newOutcome()
	err := task.Catch(func() error { return work(&outcome) })
	outcome.AddFailure(err)
	for _, warning := range slices.Backward(outcome.warnings) {
		outcome.Result.Warnings = slices.Insert(outcome.Result.Warnings, 0, result.Notice{Message: warning, Count: 1, IsOurs: true})
		s.request.Log.Warnf("%s", warning)
	}
	outcome.Result.Phases = s.clock.Stop()
	return outcome
}

func (s *Session) newOutcome() Outcome {
	operation := s.request.Operation
	isPreview := operation.Verb != "" && !operation.Writes()
	backend := pulumi.BackendIdentity(s.request.Tools.Original().Backend())
	target := record.Target(backend, pulumi.FullName(s.stack.Project, s.stack.Name))
	accepted := slices.Clone(s.request.Refactoring.Accepted)
	return Outcome{Target: target, Result: result.Result{Status: result.Succeeded, Preview: isPreview, Accepted: accepted}}
}

// repeat leaves in outcome only what the last attempt came to. It never repeats one that has begun to change things:
// a blind second up is unsafe.
func (s *Session) repeat(ctx context.Context, outcome *Outcome) error {
	log := s.request.Log
	deadline := time.Now().Add(s.request.LockTimeout)
	lockWait := firstLockWait
	backendFailures := 0
	relayEverything := s.request.RelayEverything
	for {
		started := s.attempt(ctx, relayEverything, outcome)
		failure := outcome.Result.Failure
		pause, hasAnotherTry := s.stack.Retry.Pause(backendFailures + 1)
		next := attemptFacts{
			failure:            failure,
			started:            started,
			writes:             s.request.Operation.Writes(),
			relayedAll:         relayEverything,
			mayWaitForLonger:   time.Now().Before(deadline),
			mayTryBackendAgain: hasAnotherTry && s.owner.IsSettled() && !s.setup.lacksConfig,
		}.next()
		switch next {
		case repeatWithoutRelay:
			log.Infof("The program names a plugin without a version, which Pulumi has to look up itself. Starting again.")
			relayEverything = false
			pause = 0
		case waitForBackend:
			log.Infof("The backend failed before anything was changed. Starting again in %s.", pause)
			backendFailures++
		default:
			conflict := conflictToWaitFor(ctx, s.owner, next, failure)
			if conflict == "" {
				return nil
			}
			s.guards.hasWaited = true
			s.clock.Start("waiting for the lock", "Wait for the lock")
			log.Infof("%s Waiting for up to %s more.", conflict, time.Until(deadline).Round(time.Second))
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
func conflictToWaitFor(ctx context.Context, owner *engine.LockOwner, next nextStep, failure *result.Failure) string {
	if next == waitForLock {
		return failure.Error()
	}
	if next != waitIfLocked {
		return ""
	}
	locks, err := owner.OthersLocks(ctx)
	if err != nil || len(locks) == 0 {
		return "" // The refusal stands.
	}
	return result.DescribeLocks(locks)
}

// missingStack ends a request whose stack does not exist. notFound is the error of the command that said so.
func (s *Session) missingStack(outcome *Outcome, notFound error) error {
	if !s.request.TolerateMissing {
		return notFound
	}
	s.request.Log.Infof("There is no stack named %s, so there is nothing to do.", s.stack.Name)
	outcome.noteNoChanges()
	outcome.Result.Outputs = map[string]any{}
	return nil
}
