package deploy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/engine"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/result"
)

// setup is what is done to a stack only once, however many attempts its operation takes.
type setup struct {
	spec   Spec
	stack  pulumi.Stack
	owner  *engine.LockOwner
	page   journal.Page
	guards *guardPost
	log    *actions.Log
	// isCopy means that the stack is on a private copy of the states.
	isCopy bool

	// created is also true if the backend failed while we created the stack, which may then exist all the same.
	created    bool
	isSelected bool
	// lacksConfig means that a new stack may be left without what config-from was to copy.
	lacksConfig bool
	// file is the stack file as it was before config-map. It is nil until the stack is configured.
	file *stackconfig.File
}

// complete takes what a read of the state has given, and returns the state once the stack is created and configured where
// asked. If the stack does not exist and is not to be created, pulumi.IsNotFound holds for the error.
func (s *setup) complete(ctx context.Context, state *pulumi.State, err error) (*pulumi.State, error) {
	if pulumi.IsNotFound(err) && s.spec.Create {
		state, err = s.createStack(ctx)
	}
	if err != nil {
		return nil, err
	}
	if s.spec.Temporary && !state.IsEmpty() {
		return nil, s.refuseTemporary()
	}
	if s.file != nil {
		return state, nil
	}
	s.file, err = s.configure(ctx, state)
	return state, err
}

func (s *setup) refuseTemporary() error {
	// Whatever an earlier attempt has noted, what is in the stack now is not ours. Should this not be saved, the post
	// step still destroys nothing: no attempt that had begun to change things is followed by another.
	_ = s.noteTemporary(journal.Temporary{})
	message := fmt.Sprintf("destroy-on-exit: the stack %s already has resources or outputs, which the end of the job would destroy.", s.stack.Name)
	return result.Fail(result.ReasonInput, message, "Nothing was changed. Give the job a stack of its own, or destroy this one first.")
}

// noteTemporary tells the post step what to undo, if the stack is a temporary one.
func (s *setup) noteTemporary(temporary journal.Temporary) error {
	if !s.spec.Temporary {
		return nil
	}
	return s.page.SetTemporary(temporary)
}

func (s *setup) filePath() string {
	if s.stack.ConfigFile != "" {
		return s.stack.ConfigFile
	}
	return s.spec.Project.StackFile(s.stack.Name)
}

func (s *setup) openFile() (*stackconfig.File, providerFacts, error) {
	if !s.spec.Project.HasFile() { // Pulumi then takes the config of the last update.
		return stackconfig.Empty(s.spec.Project.Name), providerFacts{}, nil
	}
	file, err := stackconfig.Open(s.filePath(), s.spec.Project.Name)
	if err != nil {
		return nil, providerFacts{}, result.Because(result.ReasonInput, err)
	}
	return file, providerFacts{
		asked:              s.spec.SecretsProvider,
		ofFile:             file.Encryption(),
		fileMayHoldSecrets: file.HoldsSecrets() || file.ImportsEnvironment(),
	}, nil
}

// createStack returns the state of the new stack, which another run may also have made just now.
func (s *setup) createStack(ctx context.Context) (*pulumi.State, error) {
	file, facts, err := s.openFile()
	if err != nil {
		return nil, err
	}
	source := ""
	if s.spec.ConfigFrom != "" && !s.spec.AlwaysCopiesConfig {
		source = pulumi.SiblingName(s.stack.Name, s.spec.ConfigFrom)
	}
	// The step may be cancelled or killed before it learns that the stack is there.
	if err := s.noteTemporary(journal.Temporary{Remove: true}); err != nil {
		return nil, err
	}
	created, err := s.owner.CreateStack(ctx, facts.forNewStack(), source)
	wasCancelled := result.ReasonOf(err) == result.ReasonCancelled
	isUncertain := wasCancelled || result.ReasonOf(err) == result.ReasonBackend
	s.created = s.created || created || isUncertain
	noteErr := s.noteTemporary(journal.Temporary{Remove: s.created})
	switch {
	case err != nil && s.created && source != "" && !wasCancelled:
		return nil, s.removeWithoutConfig(ctx, err, file.Existed())
	case err != nil:
		return nil, err
	case noteErr != nil:
		return nil, noteErr
	case !s.owner.IsSettled() && ctx.Err() == nil:
		return nil, result.Fail(result.ReasonBackend, "The stack was created, but the backend did not let Pulumi delete its lock.",
			"Nothing was deployed. Check that the job's credentials may delete in the backend's bucket, then run again.")
	}
	if created {
		s.isSelected = true
		if !s.isCopy {
			s.log.Infof("Created the stack %s", s.stack.Name)
		}
		s.askToCommitFile(facts.ofFile)
	} else if err := s.guards.admit(ctx); err != nil { // The guard has not seen what the other run has made.
		return nil, err
	}
	return s.stack.State(ctx)
}

// askToCommitFile is for a new stack that is meant to last, if Pulumi has put a key into its file.
func (s *setup) askToCommitFile(before stackconfig.Encryption) {
	isDisposable := s.spec.Temporary || s.spec.AlwaysCopiesConfig || s.isCopy
	_, now, err := s.openFile()
	if isDisposable || err != nil || now.ofFile == before {
		return
	}
	path, isInWorkspace := s.spec.Locate(s.filePath())
	if !isInWorkspace {
		path = filepath.Base(s.filePath())
	}
	s.log.Noticef("upsert has written %s. Commit that file: it says how the stack's secrets are encrypted. If this checkout is not kept, "+
		"run \"pulumi config refresh --stack %s\" in your own after the first up, which writes it again.", path, s.stack.Name)
}

// removeWithoutConfig removes a new stack that has not got its config. If it stayed, the next run would deploy it as it is.
func (s *setup) removeWithoutConfig(ctx context.Context, createErr error, keepFile bool) error {
	text := "config-from: " + createErr.Error()
	removeErr := s.owner.RemoveStack(context.WithoutCancel(ctx), keepFile, s.stack.Retry.Limit)
	if removeErr != nil {
		s.lacksConfig = true
		text += fmt.Sprintf("\nThe stack %s may be left without that config. Remove it before the next run: %v", s.stack.Name, removeErr)
	}
	return result.Explain(createErr, result.ReasonOther).Within(text)
}

// configure applies config-map. It returns the stack file as it was before.
func (s *setup) configure(ctx context.Context, state *pulumi.State) (*stackconfig.File, error) {
	file, facts, err := s.openFile()
	if err != nil {
		return nil, err
	}
	facts.ofState = state.Encryption
	if err := s.keepSecretsProvider(file, facts); err != nil {
		return nil, err
	}
	if s.spec.AlwaysCopiesConfig && s.spec.ConfigFrom != "" {
		file, err = s.copyConfig(ctx)
	}
	if err != nil || len(s.spec.Config.Entries) == 0 {
		return file, err
	}
	for _, warning := range s.spec.Config.Warnings {
		s.log.Warnf("%s", warning)
	}
	if err := s.stack.SetConfig(ctx, s.filePath(), s.spec.Config.Entries); err != nil {
		return nil, err
	}
	return file, nil
}

// copyConfig returns the stack file with what it has gained, whose secrets have to be learnt too.
func (s *setup) copyConfig(ctx context.Context) (*stackconfig.File, error) {
	err := s.stack.CopyConfigFrom(ctx, pulumi.SiblingName(s.stack.Name, s.spec.ConfigFrom))
	if pulumi.IsNotFound(err) {
		err = s.copyStackFile(err)
	}
	if err != nil {
		// That the other stack is missing must not pass for this one being gone.
		return nil, result.Because(result.ReasonInput, fmt.Errorf("config-from: %w", err))
	}
	file, _, err := s.openFile()
	return file, err
}

// copyStackFile is for a project that a pull request adds, whose other stacks exist only as files yet. The copy has the key
// that its secrets are encrypted with. A destroy goes on without one, or the stack could never be removed.
func (s *setup) copyStackFile(notFound error) error {
	text, err := os.ReadFile(s.spec.Project.StackFile(s.spec.ConfigFrom))
	switch {
	case err == nil:
		return textfile.Replace(s.filePath(), text)
	case s.spec.Operation.Verb == pulumi.Destroy:
		return nil
	}
	return notFound
}

// keepSecretsProvider makes sure that the run leaves the stack with the secrets provider that it has.
func (s *setup) keepSecretsProvider(file *stackconfig.File, facts providerFacts) error {
	if facts.wouldMoveByAccident() && s.spec.Operation.Writes() {
		message := fmt.Sprintf("The state is encrypted with %s, but %s names %s: this run would move the stack there.",
			facts.actual(), filepath.Base(s.filePath()), facts.ofFile.Provider)
		return result.Fail(result.ReasonInput, message,
			"Nothing was changed. Commit the stack's real file, or move the stack with pulumi stack change-secrets-provider.")
	}
	if facts.inputDiffers() {
		s.log.Warnf("secrets-provider is %s, but this stack uses %s and keeps it. To move it, run: pulumi stack change-secrets-provider",
			facts.asked, facts.actual())
	}
	if !facts.isOnlyInState() || s.stack.CLI.Has(pulumi.FallsBackToStateProvider) || !s.spec.Project.HasFile() {
		return nil
	}
	file.SetEncryption(facts.ofState)
	return file.Save()
}
