package toolchain

import (
	"cmp"

	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/redact"
)

// A step prepares one toolchain, and each job has a view of it with its own backend and log.
// Views share its CLI, plugins and relay, and need no Close.

// ForProject uses the backend that a project names, unless the environment overrules that. It takes nil for no project.
func (t *Toolchain) ForProject(p *project.Project) *Toolchain {
	if p == nil {
		return t
	}
	passphrase, _ := pulumi.Passphrase(t.env, p.Dir) // Its file may be named by a relative path.
	t.host.Log.Mask(redact.Credential(passphrase)...)
	if t.backend == "" {
		return t
	}
	view := *t
	view.useBackend(cmp.Or(pulumi.WithForwardSlashes(cmp.Or(t.env[pulumi.BackendVariable], p.BackendURL)), t.backend))
	return &view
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

// NamesBackend reports whether the step has been told where a project's stacks are. A stored login does not count.
func (s Settings) NamesBackend(host Host, p *project.Project) bool {
	return cmp.Or(host.Env[pulumi.BackendVariable], p.BackendURL, s.CloudURL, host.Env[pulumi.TokenVariable], s.OIDC.Organization) != ""
}
