package toolchain

import (
	"cmp"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/redact"
)

// A step prepares one toolchain, and each job has a view of it with its own account and log.
// Views share its CLI, plugins and relay, and need no Close.

// ForInstaller has the backend that a project names, and nothing of any stack's own.
func (t *Toolchain) ForInstaller(p *project.Project) *Toolchain {
	view := *t
	if t.backend != "" {
		view.useBackendOf(p)
	}
	view.hidePassphrase(p)
	return &view
}

// hidePassphrase is for each project, because the passphrase's file may be named by a relative path. It takes nil for none.
func (t *Toolchain) hidePassphrase(p *project.Project) {
	if p != nil {
		passphrase, _ := pulumi.Passphrase(t.env, p.Dir)
		t.host.Log.Mask(redact.Credential(passphrase)...)
	}
}

// useBackendOf takes the backend that a project names, unless the environment overrules that. It takes nil for no project.
func (t *Toolchain) useBackendOf(p *project.Project) {
	named := t.env[pulumi.BackendVariable]
	if named == "" && p != nil {
		named = p.BackendURL
	}
	t.useBackend(cmp.Or(pulumi.WithForwardSlashes(named), t.backend))
}

// WithLog has a log of its own, and retries that no other stack's failures have used up.
func (t *Toolchain) WithLog(log *actions.Log) *Toolchain {
	view := *t
	view.host.Log = log
	view.retry = &pulumi.RetryPolicy{Limit: t.retry.Limit, Pauses: t.retry.Pauses, Logf: log.Infof}
	return &view
}

// OnCopy uses a copy of some states as its backend.
func (t *Toolchain) OnCopy(copied pulumi.Copy) *Toolchain {
	view := *t
	view.backend = copied.URL()
	view.original = t
	return &view
}

// Original is the toolchain of the real backend, which is t itself unless OnCopy has made it.
func (t *Toolchain) Original() *Toolchain { return cmp.Or(t.original, t) }

// IsOnCopy reports whether OnCopy has made the toolchain.
func (t *Toolchain) IsOnCopy() bool { return t.original != nil }

// Backend is the URL of the backend.
func (t *Toolchain) Backend() string { return t.backend }
