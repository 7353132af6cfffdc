package deploy

import (
	"context"
	"fmt"

	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/task"
)

// try makes one attempt, and fills outcome with it. It reports whether Pulumi has begun to change things.
func try(ctx context.Context, s *setup, relayEverything bool, outcome *Outcome) (started bool) {
	before, err := s.readState(ctx)
	if pulumi.IsNotFound(err) {
		outcome.AddFailure(s.missingStack(outcome, err))
		return false
	}
	if err != nil {
		outcome.AddFailure(err)
		return false
	}
	a := &attempt{setup: s, outcome: outcome, before: before, engineStack: s.stack}
	// Even a cancelled run has text to publish, which takes its secrets.
	a.revealed = task.Start(func() (*pulumi.Revealed, error) { return a.revealSecrets(s.Grace.Ending) })

	last, noteErr := a.operate(ctx, relayEverything)
	facts := a.factsOf(last)
	a.conclude(last, facts)
	outcome.AddFailure(noteErr)
	if s.RemoveAfter && outcome.Result.Failure == nil {
		outcome.AddFailure(a.removeStack(ctx))
	}
	return facts.hasStarted()
}

// revealSecrets learns the secrets of the state and of the config, side by side.
func (a *attempt) revealSecrets(ctx context.Context) (*pulumi.Revealed, error) {
	ofConfig := task.Run(func() error {
		secrets, err := a.stack.ConfigSecrets(ctx, a.file, a.Config.Entries, a.Scratch)
		a.Log.Learn(secrets...)
		a.Secrets.AddPlain(a.file.PlainTexts()...)
		return err
	})
	revealed, stateErr := a.learnSecrets(ctx, a.before)
	configErr := ofConfig.Err()
	if stateErr != nil {
		return nil, stateErr
	}
	return revealed, configErr
}

// operate passes the gates and runs the operation. It returns the last Pulumi process of that.
func (a *attempt) operate(ctx context.Context, relayEverything bool) (last execution, noteErr error) {
	// A resource that is to be deleted needs the provider version that made it, which the program may no longer name.
	a.Tools.InstallPlugins(ctx, a.Project.NotLocal(a.before.Providers))
	env, err := a.Tools.RelayedEnv(relayEverything)
	if err != nil {
		return execution{err: err}, nil
	}
	a.engineStack.Env = env
	if !a.Gates.areSet() {
		return a.apply(ctx, "")
	}
	preview, plan := a.passGates(ctx)
	if preview.err != nil || !a.Operation.Writes() {
		return preview, nil
	}
	return a.apply(ctx, plan)
}

func (a *attempt) removeStack(ctx context.Context) error {
	a.Later.Wait(a.Grace.Waiting) // The stack must not be selected after it has gone.
	if err := a.stack.Remove(ctx, false); err != nil {
		return fmt.Errorf("remove: the destroy succeeded, but the stack is still there: %w", err)
	}
	a.Log.Infof("Removed the stack %s", a.stack.Name)
	return nil
}
