package deploy

import (
	"context"
	"errors"
	"time"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
)

// timeToRemove is long because Pulumi deletes the stack's history too, one file after another.
const timeToRemove = 15 * time.Minute

// attempt makes one try, and fills outcome with it. Only the stack's setup, and what is known of its lock, carry over to the next.
// It reports whether Pulumi has begun to change things.
func (s *Session) attempt(ctx context.Context, relayEverything bool, outcome *Outcome) (started bool) {
	request := s.request
	x, before, err := s.prepare(ctx, relayEverything, outcome)
	if pulumi.IsNotFound(err) {
		outcome.AddFailure(s.missingStack(outcome, err))
		return false
	}
	if err != nil {
		s.endWithoutOperation(ctx, outcome, err)
		return false
	}
	outcome.FoundWritten = before.Written
	defer x.dropHeadStart()
	request, err = request.withKept(ctx, s.guards.turn, before)
	if err != nil {
		outcome.AddFailure(err)
		return false
	}
	defer x.showRestOfText(false) // After a bug, nothing is known.
	if !s.setup.isSelected && request.Project.HasFile() {
		s.setup.isSelected = true
		// One more process at this moment would take the processor from the operation's start.
		request.Later.SelectAfter(ctx, s.stack, x.secrets.earlier.Done())
	}
	// A resource that is to be deleted needs the provider version that made it, which the program may no longer name.
	request.Tools.InstallPlugins(ctx, request.Project.NotLocal(before.Providers))

	o := &operator{spec: request.Spec, stack: s.stack, log: request.Log, clock: s.clock, setup: s.setup, guards: s.guards, executor: x, before: before}
	gates := newGatekeeper(request, s.clock, x, s.guards.turn, before)
	last := o.operate(ctx, gates)
	if _, isLeftAlone := errors.AsType[LeftAlone](last.err); isLeftAlone && len(o.rounds) == 0 {
		*outcome = s.newOutcome()
		s.endWithoutOperation(ctx, outcome, last.err)
		return false
	}
	facts := factsOf(last, before, len(o.rounds) > 0)
	c := &conclusion{request: request, owner: s.owner, clock: s.clock, secrets: x.secrets, before: before, rounds: o.rounds, outcome: outcome}
	c.conclude(ctx, last, facts)
	x.showRestOfText(!outcome.Withhold)
	c.warnOfIgnoredErrors()
	outcome.AddFailure(o.noteErr)

	// A failed update leaves notes for its re-run in the stack's history, which takes a write to the backend.
	// That comes after the conclusion, which would take it for a write of another run.
	if request.Gates.NeedRecord && request.Operation.Plan == "" && facts.mayLeaveLateChanges() {
		gates.recordChecker.markLateForRerun(ctx, o.restOfOperation())
	}
	if request.RemoveAfter && outcome.Result.Failure == nil {
		outcome.AddFailure(s.removeStack(ctx))
	}
	return facts.hasStarted()
}

// prepare sets the stack up, reads its state, and starts on its secrets.
func (s *Session) prepare(ctx context.Context, relayEverything bool, outcome *Outcome) (*executor, *pulumi.State, error) {
	env, err := s.request.Tools.RelayedEnv(relayEverything)
	if err != nil {
		return nil, nil, err
	}
	x := &executor{request: s.request, owner: s.owner, env: env, outcome: outcome}
	if err := s.guards.admit(ctx); err != nil {
		return nil, nil, err
	}
	if s.guards.turn.Accepted != nil {
		outcome.accept(*s.guards.turn.Accepted)
	}
	before, err := x.readBesidePreview(ctx, s.guards.turn, headStartOf(s.request.Spec, s.stack, s.setup))
	before, err = s.setup.complete(ctx, before, s.request.Refactoring.checkIfEmpty(ctx, before, err))
	if err != nil {
		x.dropHeadStart()
		return nil, nil, err
	}
	x.secrets = startSecretReader(s.request, s.stack, s.setup.file, before)
	return x, before, nil
}

// endWithoutOperation still hands on the outputs of a stack that another run has deployed, or is working on.
func (s *Session) endWithoutOperation(ctx context.Context, outcome *Outcome, why error) {
	left, isLeftAlone := errors.AsType[LeftAlone](why)
	if isLeftAlone {
		s.request.Log.Noticef("%s", left.Remark)
		outcome.Result.Remark = left.Remark
		outcome.Result.ExitCode = new(0)
		outcome.noteNoChanges()
		s.request.Later.Select(ctx, s.stack)
	} else {
		outcome.AddFailure(why)
	}
	// Only the first look at a lock has read the state.
	isLocked := result.ReasonOf(why) == result.ReasonLocked && !s.guards.hasWaited
	if !isLeftAlone && !isLocked {
		return
	}
	state, err := s.guards.turn.State()
	if err == nil {
		err = s.takeOutputs(ctx, outcome, state)
	}
	if isLeftAlone {
		outcome.AddFailure(err)
	}
}

func (s *Session) removeStack(ctx context.Context) error {
	s.request.Later.Wait(s.request.Grace.Waiting) // The stack must not be selected after it has gone.
	if err := s.owner.RemoveStack(ctx, false, timeToRemove); err != nil {
		return result.Explain(err, result.ReasonOther).Within("remove: the destroy succeeded, but the stack may still be there: " + err.Error())
	}
	s.request.Log.Infof("Removed the stack %s", s.stack.Name)
	return nil
}
