package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stackconfig"
	"github.com/stackhand/stackhand/internal/task"
)

const (
	firstLockWait   = time.Second
	longestLockWait = 10 * time.Second
)

// deployment is an operation on the stack, over as many attempts as a lock makes necessary.
type deployment struct {
	*step
	file    *stackconfig.File // set once the stack is configured
	created bool
	started bool // Pulumi has begun to change things, so there is no other attempt
	// upstreamErr says why the secrets that the program has read from another stack are not known.
	upstreamErr error

	// Of the present attempt:
	before           *pulumi.State // its secrets belong to revealed
	revealed         func() (*pulumi.State, error)
	hasSecretOutputs bool
	isFree           func(urn, property string) bool // what the gates did not judge
}

func (s *step) deploy(ctx context.Context) error {
	if err := s.stack.CheckSupported(ctx, s.cfg.Operation); err != nil {
		return err
	}
	d := &deployment{step: s}
	deadline := time.Now().Add(s.cfg.LockTimeout)
	for wait := firstLockWait; ; wait = min(wait*3/2, longestLockWait) {
		err := d.attempt(ctx)
		if d.relaysEverything && !d.started && hasReason(err, result.ReasonPlugin) && strings.Contains(err.Error(), "GetLatestVersion") {
			d.log.Infof("The program names a plugin without a version, which Pulumi has to look up itself. Starting again.")
			d.relaysEverything = false
			err = d.attempt(ctx)
		}
		if d.started || !time.Now().Before(deadline) {
			return err
		}
		conflict := d.lockBehind(ctx, err)
		if conflict == nil {
			return err
		}
		s.phase("waiting for the lock", "Wait for the lock")
		s.log.Infof("%v Waiting for up to %s more.", conflict, time.Until(deadline).Round(time.Second))
		s.transcript.discard()
		s.result.ExitCode = nil
		if err := task.Sleep(ctx, min(wait, time.Until(deadline))); err != nil {
			return err
		}
	}
}

// lockBehind returns the lock conflict that explains err, if one does. A gate that looked at a stack in the middle
// of another run's update has not seen what we would change.
func (d *deployment) lockBehind(ctx context.Context, err error) error {
	if hasReason(err, result.ReasonLocked) {
		return err
	}
	if d.cfg.Operation.Writes() && (hasReason(err, result.ReasonNotPreviewed) || hasReason(err, result.ReasonForbiddenChange)) {
		if locks, _ := d.stack.Locks(ctx, d.dir.Path); len(locks) > 0 {
			return result.Fail(result.ReasonLocked, result.DescribeLocks(locks), "")
		}
	}
	return nil
}

func (d *deployment) attempt(ctx context.Context) error {
	if exists, err := d.prepare(ctx); err != nil || !exists {
		return err
	}
	operation, last, err := d.passGates(ctx, d.cfg.Operation)
	if err == nil && last == nil {
		last, err = d.apply(ctx, operation)
	}
	err = d.conclude(last, err)
	if err == nil && d.cfg.Remove && operation.Verb == pulumi.Destroy && operation.Writes() {
		d.waitForBackground()
		if err := d.stack.Remove(ctx, false); err != nil {
			return fmt.Errorf("remove: the destroy succeeded, but the stack is still there: %w", err)
		}
		d.log.Infof("Removed the stack %s", d.stack.Name)
	}
	return err
}

// prepare reads the state, and creates and configures the stack where asked.
func (d *deployment) prepare(ctx context.Context) (exists bool, err error) {
	if d.before, err = d.stack.State(ctx); err != nil {
		return false, err
	}
	if d.before == nil && (!d.cfg.Upsert || d.cfg.Command == inputs.Drift || d.toleratesMissingStack()) {
		return false, d.missingStack()
	}
	if d.before == nil {
		if d.before, d.created, err = d.createStack(ctx); err != nil {
			return false, err
		}
	}
	if d.destroysOnExit() && d.before.Resources()+len(d.before.BlindedOutputs()) > 0 {
		d.saved.Temporary = nil
		return false, cmp.Or(d.save(), error(result.Fail(result.ReasonInput,
			fmt.Sprintf("destroy-on-exit: the stack %s already has resources or outputs, which the end of the job would destroy.", d.stack.Name),
			"Nothing was changed. Give the job a stack of its own, or destroy this one first.")))
	}
	if d.file == nil {
		if !d.created { // Creating selects.
			d.selectStack(ctx)
		}
		if d.file, err = d.configure(ctx, d.before); err != nil {
			d.file = nil
			return false, err
		}
	}
	d.hasSecretOutputs = d.before.HasSecretOutputs()
	d.revealSecrets(d.stop.publish)
	d.plugins.InstallWanted(ctx, d.cfg.Project.NotLocal(d.before.Providers))
	d.stack.RunEnv, err = d.withRelay(ctx)
	return true, err
}

// revealSecrets learns the secrets of the state and the config beside the operation, whose log waits for them.
func (d *deployment) revealSecrets(ctx context.Context) {
	before, file := d.before, d.file
	d.revealed = sync.OnceValues(func() (*pulumi.State, error) {
		ofConfig := make(chan error, 1)
		go func() {
			secrets, err := d.stack.ConfigSecrets(ctx, file, d.cfg.ConfigMap.Entries, d.dir.Path)
			d.log.Learn(secrets...)
			d.secrets.AddPlain(file.PlainTexts()...)
			ofConfig <- err
		}()
		state, err := d.learnSecrets(ctx, before)
		configErr := <-ofConfig
		if err != nil {
			return nil, err
		}
		return state, configErr
	})
	go func(reveal func() (*pulumi.State, error)) { _, _ = reveal() }(d.revealed)
}

func (d *deployment) apply(ctx context.Context, operation pulumi.Operation) (*outcome, error) {
	// These two guards have no plan to hold them, so they look once more.
	if d.destroysOnExit() || operation.Verb == pulumi.Destroy && len(d.cfg.Forbid) > 0 {
		now, err := d.stack.State(ctx)
		if err != nil {
			return nil, err
		}
		if now == nil || !slices.Equal(now.URNs, d.before.URNs) {
			return nil, result.Fail(result.ReasonLocked, "Another run changed the stack after this one had checked it.", "Nothing was changed. Run again, or set lock-timeout.")
		}
	}
	if err := d.markTemporary(temporary{Destroy: true, Remove: d.created}); err != nil {
		return nil, err
	}
	d.phase(d.cfg.Command, fmt.Sprintf("pulumi %s on %s", operation.Verb, d.stack.Name))
	last, err := d.execute(ctx, d.withPlan(operation, d.hasSecretOutputs), true)
	if last == nil {
		return nil, cmp.Or(d.markTemporary(temporary{Remove: d.created}), err)
	}
	if last.ended {
		err = cmp.Or(d.markTemporary(temporary{Remove: d.created}.after(last.events, last.succeeded())), err)
	}
	d.started = last.events.StartedChanges() || last.events.Applied() && !hasReason(err, result.ReasonPlugin)
	if operation.Plan != d.cfg.Operation.Plan && last.events.DidLessThanPlanned() && hasReason(err, result.ReasonUnexpectedChanges) {
		d.log.Warnf("A resource that the preview expected to replace did not need it. Pulumi calls that a failure of the plan, but all changes are applied.")
		return last, nil
	}
	onlyUpstreamsChanged := operation.Verb == pulumi.Refresh && last.events.Complete() && len(last.events.Changes()) == 0
	if onlyUpstreamsChanged && hasReason(err, result.ReasonUnexpectedChanges) {
		d.log.Infof("Only the outputs of a referenced stack have changed. Pulumi counts that as a change, but it is not drift.")
		return last, nil
	}
	return last, err
}

// withPlan makes a preview save a plan of our own, if it is wanted and the user has named none.
func (d *deployment) withPlan(operation pulumi.Operation, wanted bool) pulumi.Operation {
	if wanted && operation.Verb == pulumi.Preview && operation.Plan == "" {
		operation.Plan = filepath.Join(d.transcript.folder(d.dir), "plan.json")
	}
	return operation
}
