package cleanup

import (
	"context"
	"errors"
	"fmt"

	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/toolchain"
)

// reopened is a stack of the journal, with the tools to work on it.
type reopened struct {
	Request
	// main is what the main step was asked to do.
	main  deploy.Spec
	tools *toolchain.Toolchain
	at    toolchain.Location
}

func (r reopened) stack() pulumi.Stack { return r.tools.Stack(r.at) }

func (r reopened) lockOwner(grace engine.Grace) *engine.LockOwner {
	stack := r.stack()
	return &engine.LockOwner{Stack: stack, Log: r.Host.Log, Scratch: r.Host.Scratch, Grace: grace, Notes: r.Host.Journal.NewPage(stack)}
}

// undo is the end of destroy-on-exit.
func (r reopened) undo(ctx context.Context, temporary journal.Temporary) error {
	if err := r.destroyAndRemove(ctx, temporary); err != nil {
		return fmt.Errorf("destroy-on-exit: the stack %s is left, and may still have resources that cost money. "+
			"Destroy it in the project %s with command: destroy.\n%w", r.at.Name, r.at.Project, err)
	}
	return nil
}

func (r reopened) destroyAndRemove(ctx context.Context, temporary journal.Temporary) error {
	if temporary.Destroy {
		if err := r.destroy(ctx); err != nil {
			return err
		}
	}
	state, err := r.stack().EncryptedState(ctx)
	switch {
	case pulumi.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case state.Resources() > 0 && !temporary.Destroy:
		return errors.New("it has resources that another run made, so it was not destroyed")
	case state.Resources() > 0:
		return fmt.Errorf("%d resources or pending operations are still in its state", state.Resources())
	case !temporary.Remove:
		return nil
	}
	// The stack file may be a committed one, which other steps' clean-up still reads.
	if err := r.lockOwner(r.Grace).RemoveStack(ctx, true, r.stack().Retry.Limit); err != nil {
		return err
	}
	r.Host.Log.Infof("Removed the stack %s", r.at.Name)
	return nil
}

// destroy is a plain one: no target, exclude, args or gate of the main step narrows it.
func (r reopened) destroy(ctx context.Context) error {
	own, err := project.Nearest(r.at.Dir)
	if err != nil {
		return err
	}
	// The CLI takes the project's name from the folder, which later steps may have filled with another.
	if own.Name != r.at.Project {
		return fmt.Errorf("%s now holds the project %s, and not %s", r.at.Dir, own.Name, r.at.Project)
	}
	outcome := deploy.Run(ctx, deploy.Request{
		Spec: deploy.Spec{
			Stack:           r.at,
			Project:         own,
			Workspace:       r.main.Workspace,
			Title:           pulumi.Destroy,
			Operation:       r.main.Operation.AsDestroy(),
			LockTimeout:     r.main.LockTimeout,
			MaxSilence:      r.MaxSilence,
			TolerateMissing: true,
		},
		Tools:   r.tools,
		Journal: r.Host.Journal,
		Log:     r.Host.Log,
		Scratch: r.Host.Scratch,
		Grace:   r.Grace,
	})
	if outcome.Result.Failure == nil {
		return nil
	}
	outcome.Result.Redact(r.Host.Log.Secrets())
	if outcome.Withhold {
		return outcome.Result.Failure.WithoutRandomWords()
	}
	return outcome.Result.Failure
}
