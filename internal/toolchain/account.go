package toolchain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/jsontext"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/cloud"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/oidc"
)

// Account is where a stack's state is, and what its processes log in with.
type Account struct {
	CloudURL string
	// HasOwnBackend means that CloudURL was given for this stack, and so overrules the job's variable.
	HasOwnBackend bool
	OIDC          oidc.Login
	Logins        cloud.Logins
	// Env has the variables that only this stack gets.
	Env environ.Env
	// Displaced has those that it would have got too, but for a later entry's login.
	Displaced environ.Env
	// Problem is why the account must not be used.
	Problem error
}

// id is the same for all accounts with the same credentials.
func (a Account) id() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(jsontext.Compact([]any{a.OIDC, a.Logins, a.Env}))))
}

// FallsShortOf reports whether the account has the step's credentials where another one has its own.
func (a Account) FallsShortOf(other, ofStep Account) bool {
	hasOwn := a.Logins != ofStep.Logins || (a.OIDC.Organization != "" && a.OIDC != ofStep.OIDC)
	for name, value := range a.Env {
		isCredential := cloud.IsCredential(name) || name == pulumi.TokenVariable || name == "KUBECONFIG"
		hasOwn = hasOwn || (isCredential && value != other.Env[name] && value != other.Displaced[name])
	}
	lacksAny := a.Logins != other.Logins || a.OIDC != other.OIDC
	for name := range other.Env { // It may be the token of any provider.
		_, hasIt := a.Env[name]
		lacksAny = lacksAny || !hasIt
	}
	return lacksAny && !hasOwn
}

// Contradicts reports whether the account has another backend than a project names. It takes nil for no project.
func (a Account) Contradicts(p *project.Project) bool {
	namesBoth := a.HasOwnBackend && a.CloudURL != "" && p != nil && p.BackendURL != ""
	return namesBoth && pulumi.BackendIdentity(p.BackendURL) != pulumi.BackendIdentity(a.CloudURL)
}

// NamesBackend reports whether the step has been told where a project's stack is. A stored login does not count.
func (a Account) NamesBackend(host Host, p *project.Project) bool {
	env := host.Env.With(a.Env)
	return cmp.Or(env[pulumi.BackendVariable], p.BackendURL, a.CloudURL, env[pulumi.TokenVariable], a.OIDC.Organization) != ""
}

// ForStack has a stack's own backend and credentials. It takes nil for no project.
//
// If those cannot be had, every command of the view fails with its Problem. None falls back on the job's credentials, which
// may be another account's.
func (t *Toolchain) ForStack(ctx context.Context, p *project.Project, account Account) *Toolchain {
	if t.backend == "" { // The step only installs.
		return t
	}
	view := *t
	view.env = pulumi.WithOwnVariables(t.env, account.Env)
	if account.HasOwnBackend {
		view.useBackend(pulumi.WithForwardSlashes(account.CloudURL))
	} else {
		view.useBackendOf(p)
	}
	view.account = account.id()
	view.problem = account.Problem
	if view.problem == nil {
		view.problem = result.Because(result.ReasonAuth, view.logIn(ctx, account))
	}
	if account.HasOwnBackend {
		delete(view.env, pulumi.BackendVariable)
	}
	view.hidePassphrase(p)
	return &view
}

// Problem is why ForStack could not log in, or nil.
func (t *Toolchain) Problem() error { return t.problem }

// logIn changes a view that is being made.
func (t *Toolchain) logIn(ctx context.Context, account Account) error {
	env, err := account.Logins.Apply(ctx, t.env, t.host.Tokens.Path)
	if err != nil {
		return fmt.Errorf("cannot log in to the cloud: %w", err)
	}
	t.env = pulumi.WithOwnVariables(env, account.Env) // A login replaces only what the stack has inherited.
	hasOwnOIDC := account.OIDC.Organization != "" && account.OIDC != t.settings.OIDC
	hasOwnToken := account.Env[pulumi.TokenVariable] != ""
	if !fetch.IsURL(t.backend) || (!hasOwnOIDC && !hasOwnToken) {
		return nil
	}
	logIn := sync.OnceValues(func() (environ.Env, error) { return t.ownPulumiLogin(ctx, account) })
	first, _ := t.pulumiLogins.LoadOrStore(t.account+t.backend, logIn)
	login, err := first.(func() (environ.Env, error))()
	t.env = t.env.With(login)
	return err
}

// ownPulumiLogin has a folder of its own, because Pulumi stores each token that it uses, where other stacks and later steps
// would find it.
func (t *Toolchain) ownPulumiLogin(ctx context.Context, account Account) (login environ.Env, err error) {
	token := account.Env[pulumi.TokenVariable]
	if token == "" {
		token, err = account.OIDC.AccessToken(ctx, t.host.Issuer(), t.backend)
	}
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(t.host.Tokens.Dir(), "pulumi-"+t.account)
	return environ.Env{pulumi.TokenVariable: token, pulumi.CredentialsVariable: folder}, pulumi.NewCredentialsFolder(t.env, folder)
}
