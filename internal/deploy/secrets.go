package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
)

// upstreamReaders is how many Pulumi processes read referenced stacks at once.
const upstreamReaders = 4

// learnSecrets decrypts a state, and teaches the log what is secret in it and what is plain.
func learnSecrets(ctx context.Context, stack pulumi.Stack, log *actions.Log, state *pulumi.State) (*pulumi.Revealed, error) {
	revealed, err := stack.Reveal(ctx, state)
	if err != nil {
		return nil, err
	}
	log.Learn(revealed.Secrets...)
	log.Secrets().AddPlain(revealed.PlainTexts()...)
	return revealed, nil
}

// secretReader is the engine.Secrets of one attempt.
type secretReader struct {
	stack   pulumi.Stack
	log     *actions.Log
	grace   engine.Grace
	scratch string
	// file is the stack file before config-map, whose entries are in replaced. before is the state before the attempt.
	file     *stackconfig.File
	replaced []stackconfig.Entry
	before   *pulumi.State

	// earlier decrypts those beside the operation, whose text is held back until it is done.
	earlier *task.Task[*pulumi.Revealed]
	// upstreamErr says why the secrets that the program has read from another stack are not known.
	upstreamErr error
}

// startSecretReader goes on even after a cancellation, because the run's text cannot be published without the secrets.
func startSecretReader(request Request, stack pulumi.Stack, file *stackconfig.File, before *pulumi.State) *secretReader {
	r := &secretReader{
		stack: stack, log: request.Log, grace: request.Grace, scratch: request.Scratch,
		file: file, replaced: request.Config.Entries, before: before,
	}
	r.earlier = task.Start(func() (*pulumi.Revealed, error) {
		request.Slot.AwaitRelease()
		return r.learnEarlier()
	})
	return r
}

// learnEarlier takes the secrets of the state and of the config, side by side.
func (r *secretReader) learnEarlier() (*pulumi.Revealed, error) {
	ctx := r.grace.Ending
	ofConfig := task.Run(func() error {
		secrets, err := r.stack.ConfigSecrets(ctx, r.file, r.replaced, r.scratch)
		r.log.Learn(secrets...)
		r.log.Secrets().AddPlain(r.file.PlainTexts()...)
		return err
	})
	revealed, stateErr := learnSecrets(ctx, r.stack, r.log, r.before)
	configErr := ofConfig.Err()
	if stateErr != nil {
		return nil, stateErr
	}
	return revealed, configErr
}

func (r *secretReader) AwaitEarlier() error { return r.earlier.Err() }

func (r *secretReader) LearnMidway(ctx context.Context) (*pulumi.State, error) {
	current, err := r.learnState(ctx, r.stack.InBackground())
	if err != nil {
		return nil, err
	}
	return current.State, nil
}

// learnCurrent is for after an update.
func (r *secretReader) learnCurrent(ctx context.Context) (*pulumi.Revealed, error) {
	return r.learnState(ctx, r.stack)
}

// learnState takes a stack that is gone for an empty one.
func (r *secretReader) learnState(ctx context.Context, stack pulumi.Stack) (*pulumi.Revealed, error) {
	state, err := stack.State(ctx)
	if pulumi.IsNotFound(err) {
		state = &pulumi.State{}
	} else if err != nil {
		return nil, err
	}
	return learnSecrets(ctx, stack, r.log, state)
}

func (r *secretReader) LearnFromHints(hints result.SecretHints) error {
	r.log.Learn(hints.Secrets...)
	r.log.Secrets().AddGuesses(hints.Guesses...)
	r.log.Secrets().AddPlain(hints.Plain...)
	var upstreams []result.Upstream
	for _, upstream := range hints.Upstreams {
		isRepeat := slices.ContainsFunc(upstreams, func(other result.Upstream) bool { return other.Name == upstream.Name })
		if !isRepeat {
			upstreams = append(upstreams, upstream)
		}
	}
	err := task.Each(len(upstreams), upstreamReaders, func(i int) error {
		secrets, err := r.stack.UpstreamSecrets(r.grace.Waiting, upstreams[i])
		if err != nil {
			return fmt.Errorf("cannot read the secret outputs of the referenced stack %s: %w", upstreams[i].Name, err)
		}
		r.log.Learn(secrets...)
		return nil
	})
	if err != nil {
		r.upstreamErr = err
	}
	return err
}
