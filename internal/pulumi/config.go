package pulumi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/stackhand/stackhand/internal/base/textfile"
	"github.com/stackhand/stackhand/internal/pulumi/stackconfig"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
)

// SetConfig saves entries to the stack file at path: all of them, or none.
func (s Stack) SetConfig(ctx context.Context, path string, entries []stackconfig.Entry) error {
	original, err := os.ReadFile(path)
	existed := !errors.Is(err, fs.ErrNotExist)
	if err != nil && existed {
		return err
	}
	err = s.refuseRemoteConfig(ctx)
	if err == nil {
		err = s.applyConfig(ctx, path, planConfig(entries))
	}
	if err == nil {
		return nil
	}
	if existed {
		restoreErr := textfile.Replace(path, original)
		return errors.Join(err, restoreErr)
	}
	_ = os.Remove(path) // The failure may have come before there was one.
	return err
}

// mayHaveRemoteConfig reports whether the stack's config could be in Pulumi Cloud, so that its file is ignored.
func (s Stack) mayHaveRemoteConfig() bool { return IsCloud(s.Backend) && s.ConfigFile == "" }

// refuseRemoteConfig removes a key that no stack has. That is the one command which says where the config is, and does
// not open its environment.
func (s Stack) refuseRemoteConfig(ctx context.Context) error {
	if !s.mayHaveRemoteConfig() {
		return nil
	}
	err := s.write(ctx, "set the config", s.call("config", "rm", "stackhand:noSuchKey"))
	if printed(err, "remote stack config") || printed(err, "stack with cloud config") {
		return result.Fail(result.ReasonInput, fmt.Sprintf("config-map: the stack %s keeps its config in Pulumi Cloud, where pulumi config set cannot change it.", s.Name),
			"Nothing was changed. Set the values with pulumi env set, or name a local file with config-file.")
	}
	return err
}

func (s Stack) applyConfig(ctx context.Context, path string, plan configPlan) error {
	if err := editStackFile(path, s.Project, plan.edits); err != nil {
		return err
	}
	return s.setSecrets(ctx, path, plan.secrets)
}

func editStackFile(path, project string, edits []stackconfig.Entry) error {
	if len(edits) == 0 {
		return nil
	}
	file, err := stackconfig.Open(path, project)
	if err != nil {
		return err
	}
	for _, entry := range edits {
		if err := file.Set(entry.Path, entry.Value); err != nil {
			return result.Fail(result.ReasonInput, "config-map: "+err.Error(), "")
		}
	}
	return result.Because(result.ReasonInput, file.Save())
}

// ConfigSecrets lists the secrets of the stack file, but for the settings that the given entries have replaced.
// scratch is a folder to work in.
func (s Stack) ConfigSecrets(ctx context.Context, file *stackconfig.File, replaced []stackconfig.Entry, scratch string) ([]redact.Secret, error) {
	if s.mayHaveRemoteConfig() && file.IsMissingFromProject() && len(replaced) == 0 {
		return s.configSecrets(ctx, file, nil)
	}
	if !file.HoldsSecrets() {
		return nil, nil
	}
	// A copy has the values from before config-map. It also keeps the CLI from opening an ESC environment, which
	// would mint credentials that nothing uses. Pulumi itself blanks the secrets of the one that the operation opens.
	dir, err := os.MkdirTemp(scratch, "config-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path, err := file.SaveWithoutEnvironment(dir)
	if err != nil {
		return nil, err
	}
	return s.configSecrets(ctx, file, replaced, "--config-file="+path)
}

func (s Stack) configSecrets(ctx context.Context, file *stackconfig.File, replaced []stackconfig.Entry, flags ...string) ([]redact.Secret, error) {
	text, err := s.read(ctx, "read the config's secrets", append([]string{"config", "--json", "--show-secrets"}, flags...)...)
	if err != nil {
		return nil, err
	}
	var settings map[string]struct {
		Value, ObjectValue any
		Secret             bool
	}
	if err := decodeObject(text, "pulumi config", &settings); err != nil {
		return nil, err
	}
	var secrets []redact.Secret
	for key, setting := range settings {
		if setting.ObjectValue != nil {
			setting.Value = setting.ObjectValue
		}
		if setting.Secret && !file.SetsWhole(replaced, key) {
			secrets = append(secrets, file.Secrets(key, setting.Value)...)
		}
	}
	return secrets, nil
}
