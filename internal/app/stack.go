package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/stackconfig"
)

func (s *step) cancelUpdate(ctx context.Context) error {
	if err := s.stack.Cancel(ctx); err != nil {
		return err
	}
	s.result.ExitCode = new(0)
	s.log.Infof("The stack %s is no longer locked.", s.stack.Name)
	return nil
}

func (s *step) readOutputs(ctx context.Context) error {
	state, err := s.stack.SealedState(ctx)
	if err != nil {
		return err
	}
	if state == nil {
		return s.missingStack()
	}
	// Reading one stack must not take later steps away from the stack that an earlier step has selected.
	if p := s.cfg.Project; p != nil && s.stack.InProject() && !s.stack.HasSelection(p.File) {
		s.selectStack(ctx)
	}
	if state.HasSecretOutputs() {
		if state, err = s.learnSecrets(ctx, state); err != nil {
			return err
		}
	}
	s.result.ExitCode = new(0)
	s.adoptState(state)
	return nil
}

// learnSecrets masks a state's secret outputs for the whole job. Those of its resources, which may be thousands,
// are only kept out of what we write.
func (s *step) learnSecrets(ctx context.Context, state *pulumi.State) (*pulumi.State, error) {
	state, err := s.stack.Reveal(ctx, state)
	if err != nil {
		return nil, err
	}
	s.log.Learn(state.Secrets()...)
	s.secrets.AddPlain(state.PlainTexts()...)
	return state, nil
}

func (s *step) adoptState(state *pulumi.State) {
	s.outputs, s.result.Outputs, s.result.Pending = state.Outputs(), state.BlindedOutputs(), state.Pending
}

func (s *step) toleratesMissingStack() bool {
	return s.cfg.IgnoreMissingStack && (s.cfg.Command == pulumi.Destroy || s.cfg.Command == inputs.Output)
}

func (s *step) missingStack() error {
	if !s.toleratesMissingStack() {
		return s.stack.NotFound()
	}
	s.log.Infof("There is no stack named %s, so there is nothing to do.", s.stack.Name)
	s.result.HasChanges, s.result.Counts, s.result.Outputs = new(false), map[string]int{}, map[string]any{}
	return nil
}

func (s *step) stackFile() string {
	return cmp.Or(s.cfg.ConfigFile, s.cfg.Project.StackFile(s.cfg.StackName))
}

func (s *step) openStackFile() (*stackconfig.File, error) {
	file, err := stackconfig.Open(s.stackFile(), s.cfg.Project.Name)
	return file, because(result.ReasonInput, err)
}

// createStack returns the new stack's state. created is false if another run has just made it.
func (s *step) createStack(ctx context.Context) (state *pulumi.State, created bool, err error) {
	file, err := s.openStackFile()
	if err != nil {
		return nil, false, err
	}
	provider, ofFile := s.cfg.SecretsProvider, file.Encryption()
	// Given another provider, or none, "stack init" would replace the file's key and lose its secrets.
	if isGiven := provider != "" && provider != "default"; !isGiven || ofFile.UsesKeyService() || ofFile.Provider != "" && (file.HoldsSecrets() || file.ImportsEnvironment()) {
		provider = ofFile.Provider
	}
	source := ""
	if s.cfg.ConfigFrom != "" {
		source = s.stack.Sibling(s.cfg.ConfigFrom).Name
	}
	created, err = s.stack.Create(ctx, provider, source)
	if created && err != nil {
		// Kept, it would be deployed without its config next time.
		return nil, false, errors.Join(fmt.Errorf("config-from: %w", err), s.stack.Remove(context.WithoutCancel(ctx), file.Existed()))
	}
	if err != nil {
		return nil, false, err
	}
	if created {
		s.log.Infof("Created the stack %s", s.stack.Name)
		if err := s.markTemporary(temporary{Remove: true}); err != nil {
			return nil, true, err
		}
	}
	if state, err = s.stack.State(ctx); err == nil && state == nil {
		err = s.stack.NotFound()
	}
	return state, created, err
}

// keepSecretsProvider makes sure that the run leaves the stack with the secrets provider that it has.
func (s *step) keepSecretsProvider(file *stackconfig.File, ofState stackconfig.Encryption) error {
	ofFile, asked := file.Encryption(), s.cfg.SecretsProvider
	actual := cmp.Or(ofState.Provider, ofFile.Provider)
	differs := asked != "" && asked != "default" && actual != "" && asked != actual
	// Pulumi takes the file's word. With the same data key, another URL is only another way to the same key.
	moves := ofFile.Provider != "" && ofFile.Provider != actual && (ofFile.EncryptedKey == "" || ofFile.EncryptedKey != ofState.EncryptedKey)
	if moves && (ofState.UsesKeyService() || differs) && s.cfg.Operation.Writes() {
		return result.Fail(result.ReasonInput,
			fmt.Sprintf("The state is encrypted with %s, but %s names %s: this run would move the stack there.", actual, filepath.Base(s.stackFile()), ofFile.Provider),
			"Nothing was changed. Commit the stack's real file, or move the stack with pulumi stack change-secrets-provider.")
	}
	if differs {
		s.log.Warnf("secrets-provider is %s, but this stack uses %s and keeps it. To move it, run: pulumi stack change-secrets-provider", asked, actual)
	}
	if ofFile.Provider == "" && !s.cli.IsCurrent() && (ofState.UsesKeyService() || ofState.Salt != "") {
		file.SetEncryption(ofState) // An older CLI may not fall back to the state by itself.
		return file.Save()
	}
	return nil
}

// configure applies config-map. It returns the stack file as it was before.
func (s *step) configure(ctx context.Context, state *pulumi.State) (*stackconfig.File, error) {
	file, err := s.openStackFile()
	if err == nil {
		err = s.keepSecretsProvider(file, state.Encryption)
	}
	if err != nil || len(s.cfg.ConfigMap.Entries) == 0 {
		return file, err
	}
	for _, warning := range s.cfg.ConfigMap.Warnings {
		s.log.Warnf("%s", warning)
	}
	return file, s.stack.SetConfig(ctx, s.stackFile(), s.cfg.ConfigMap.Entries)
}
