package refactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stacks"
)

// maxEdits bounds the commands for one piece of work. Pulumi passes some that the backend has refused.
const maxEdits = 8

// editor works on the state of one stack, under one name.
type editor struct {
	request deploy.Request
	session *deploy.Session
	stack   pulumi.Stack
	run     pulumi.Locker
}

func open(request deploy.Request) *editor {
	request.Tools = request.Tools.WithLog(request.Log)
	session := deploy.Open(request)
	return &editor{request: request, session: session, stack: session.Owner().Stack, run: session.Owner().Editor()}
}

func (e *editor) key() string { return stacks.KeyOf(e.stack.Project, e.stack.Name) }

// fullName takes the organization from another stack, if its own name has none.
func (e *editor) fullName(other *editor) string {
	organization := cmp.Or(pulumi.OrganizationOf(e.stack.Name), pulumi.OrganizationOf(other.stack.Name), pulumi.DefaultOrganization)
	return organization + "/" + e.key()
}

// admit asks the guards. A stack that a later commit has deployed must not get an earlier one's edits.
func (e *editor) admit(ctx context.Context) error {
	err := e.session.Admit(ctx)
	if _, isLeftAlone := errors.AsType[deploy.LeftAlone](err); isLeftAlone {
		return result.Fail(result.ReasonBehindBase, "A later commit has been deployed to "+e.key()+", so this one does not edit its state.",
			nothingChanged+"Deploy that commit or a later one.")
	}
	return err
}

// look reads the state, which is nil for a stack that does not exist. It also frees the lock that an edit has left.
func (e *editor) look(ctx context.Context) (*pulumi.Snapshot, error) {
	state, err := e.stack.Snapshot(ctx)
	if state != nil {
		err = e.session.Owner().Release(ctx)
	}
	return state, err
}

// checkIdle comes just before an edit, which takes the lock only to write. It would undo what an update has saved since it
// has read the state, and drop the pending operations.
func (e *editor) checkIdle(ctx context.Context, state *pulumi.Snapshot) error {
	if state == nil || e.request.Tools.IsOnCopy() {
		return nil
	}
	locks, err := e.session.Owner().OthersLocks(ctx)
	switch {
	case err != nil:
		return err
	case len(locks) > 0:
		return result.Locked(e.key() + ": " + result.DescribeLocks(locks))
	case state.HasPending:
		return pendingOperations(e)
	}
	return nil
}

func pendingOperations(at *editor) error {
	return result.Fail(result.ReasonInput, fmt.Sprintf("The state of %s has pending operations, which an edit would lose.", at.key()),
		nothingChanged+"If no update is running, settle them with pulumi refresh. Then run again.")
}

// edit is one command that changes a state.
type edit func() error

// repeat has next look at the states and name the edit that is due, until it names none. So an edit that has failed is never
// simply run again: it may have taken effect.
func (e *editor) repeat(ctx context.Context, next func() (edit, error)) error {
	var failed error
	failures := 0
	for range maxEdits {
		due, err := next()
		if err != nil || due == nil {
			return err
		}
		if failed != nil && !mayPass(failed) {
			return failed
		}
		failed = due()
		if failed == nil || !mayPass(failed) {
			continue
		}
		failures++
		pause, hasAnotherTry := e.stack.Retry.Pause(failures)
		if !hasAnotherTry {
			return failed
		}
		e.request.Log.Infof("Could not edit the state of %s, looking again in %s: %v", e.key(), pause, failed)
		_ = task.Sleep(ctx, pause) // The next look meets the cancellation.
	}
	return cmp.Or[error](failed, result.Fail(result.ReasonBackend, "Pulumi says that it has edited the state of "+e.key()+", but the backend does not show that.",
		"Check that the job's credentials may write and delete in the backend's bucket, then run again."))
}

func mayPass(err error) bool {
	failure := result.Explain(err, result.ReasonOther)
	return failure.MayPass() || failure.IsSilence()
}
