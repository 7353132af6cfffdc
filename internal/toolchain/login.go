package toolchain

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
)

// resolveBackend settles the backend once. Every child is told it, so that no other job's login can redirect one.
func (t *Toolchain) resolveBackend(ctx context.Context, ofProject string) error {
	cloudURL := pulumi.WithForwardSlashes(t.settings.CloudURL)
	if t.settings.HasOwnBackend {
		t.useBackend(cloudURL)
		return nil
	}
	backend, err := t.cli.ResolveBackend(ctx, t.env.With(t.settings.Env), ofProject, cloudURL)
	if err != nil {
		return err
	}
	t.useBackend(backend)
	isOverruled := strings.TrimSuffix(cloudURL, "/") != strings.TrimSuffix(backend, "/")
	if cloudURL != "" && isOverruled {
		t.host.Log.Warnf("cloud-url is not the backend of this run: %s, and then backend.url in Pulumi.yaml, come before it.", pulumi.BackendVariable)
	}
	return nil
}

func (t *Toolchain) useBackend(backend string) {
	t.host.Log.Mask(redact.URLSecrets(backend)...)
	t.backend = backend
}

// BackendFor returns the variables that lead one child, which runs the user's code in dir, to the run's backend.
// They may name a new folder in scratch. Each child needs its own, because the user's code may log in elsewhere.
func (t *Toolchain) BackendFor(ctx context.Context, dir, scratch string) (environ.Env, error) {
	return t.backendFor(ctx, dir, scratch, true)
}

// backendFor takes mayLogIn as Stack.PrivateLogin does.
func (t *Toolchain) backendFor(ctx context.Context, dir, scratch string, mayLogIn bool) (environ.Env, error) {
	if t.backend == "" { // The step only installs.
		return nil, nil
	}
	// The file is read again, because it may have changed since the backend was settled.
	own, err := project.Nearest(dir)
	namesNoOtherBackend := err == nil && slices.Contains([]string{"", t.backend}, own.BackendURL)
	isLeftToTheLogin := errors.Is(err, project.ErrNoProject) || namesNoOtherBackend
	if !isLeftToTheLogin || t.env[pulumi.BackendVariable] != "" || t.original != nil {
		return environ.Env{pulumi.BackendVariable: t.backend}, nil
	}
	folder, err := os.MkdirTemp(scratch, "login-")
	if err != nil {
		return nil, err
	}
	return t.Stack(Location{Dir: dir}).PrivateLogin(ctx, folder, mayLogIn)
}

// loginWithOIDC keeps the login in our own folder, away from other jobs, and points the job's later steps at it.
func (t *Toolchain) loginWithOIDC(ctx context.Context) error {
	if !fetch.IsURL(t.backend) {
		return result.Fail(result.ReasonInput, "oidc-organization: logs in to Pulumi Cloud, but the backend of this run is a self-managed one.", "")
	}
	token, err := t.settings.OIDC.AccessToken(ctx, t.host.Issuer(), t.backend)
	if err != nil {
		return result.Because(result.ReasonAuth, err)
	}
	folder := filepath.Join(t.host.Scratch, "credentials")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	login := environ.Env{pulumi.TokenVariable: token, pulumi.CredentialsVariable: folder}
	t.env = t.env.With(login)
	earlier := environ.Env{}
	for name := range login {
		earlier[name] = t.host.Env[name]
	}
	if err := t.host.Journal.SetReplaced(earlier); err != nil {
		return err
	}
	return actions.ExportAll(t.host.Env, login)
}
