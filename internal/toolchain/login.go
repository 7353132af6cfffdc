package toolchain

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/oidc"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/redact"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

// resolveBackend settles the backend once. Every child is told it, so that no other job's login can redirect one.
func (t *Toolchain) resolveBackend(ofProject string) {
	cloudURL := t.settings.CloudURL
	backend := pulumi.ResolveBackend(t.host.Env, ofProject, cloudURL)
	t.useBackend(backend)
	isOverruled := strings.TrimSuffix(cloudURL, "/") != strings.TrimSuffix(backend, "/")
	if cloudURL != "" && isOverruled {
		t.host.Log.Warnf("cloud-url is not the backend of this run: %s, and then backend.url in Pulumi.yaml, come before it.", pulumi.BackendVariable)
	}
}

func (t *Toolchain) useBackend(backend string) {
	t.host.Log.Mask(redact.URLSecrets(backend)...)
	t.env = t.env.With(environ.Env{pulumi.BackendVariable: backend})
}

// loginWithOIDC keeps the login in our own folder, away from other jobs, and points the job's later steps at it.
func (t *Toolchain) loginWithOIDC(ctx context.Context) error {
	if !fetch.IsURL(t.backend()) {
		return result.Fail(result.ReasonInput, "oidc-organization: logs in to Pulumi Cloud, but the backend of this run is a self-managed one.", "")
	}
	login, err := t.exchangeToken(ctx)
	if err != nil {
		return err
	}
	earlier := environ.Env{}
	for name := range login {
		earlier[name] = t.host.Env[name]
	}
	if err := t.host.Journal.SetReplaced(earlier); err != nil {
		return err
	}
	return runner.ExportAll(t.host.Env, login)
}

// exchangeToken gives the children a new token, and returns the variables that carry it.
func (t *Toolchain) exchangeToken(ctx context.Context) (environ.Env, error) {
	exchange := oidc.Login{
		HTTP:         t.host.HTTP(),
		Log:          t.host.Log,
		CloudURL:     t.backend(),
		Organization: t.settings.OIDC.Organization,
		Team:         t.settings.OIDC.Team,
		User:         t.settings.OIDC.User,
	}
	token, err := exchange.Token(ctx, t.host.Env)
	if err != nil {
		return nil, result.Because(result.ReasonAuth, err)
	}
	folder := filepath.Join(t.host.Scratch, "credentials")
	login := environ.Env{pulumi.TokenVariable: token, pulumi.CredentialsVariable: folder}
	t.env = t.env.With(login)
	return login, os.MkdirAll(folder, 0o700)
}
