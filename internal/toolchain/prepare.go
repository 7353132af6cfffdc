package toolchain

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/base/task"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/install"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// Purpose is what a toolchain is prepared for.
type Purpose struct {
	Dir string
	// BackendURL is the one that all of the step's projects name, or "".
	BackendURL string
	// ForLaterSteps means that this step runs no command itself.
	ForLaterSteps bool
	// ReadsStates means that it needs the backend all the same.
	ReadsStates bool
}

// Prepare provides the CLI and the pins, side by side, and then the login. The toolchain comes back even with an error,
// to say what was installed and to be closed.
func Prepare(ctx context.Context, host Host, settings Settings, purpose Purpose) (*Toolchain, error) {
	t := newToolchain(ctx, host, settings)
	t.retry = mainStepRetryPolicy(host)
	if err := t.installCLIAndPins(ctx); err != nil {
		return t, err
	}
	guard := t.guardPins()
	usesOIDC := settings.OIDC.Organization != ""
	if purpose.ForLaterSteps {
		if err := actions.ExportAll(host.Env, guard); err != nil {
			return t, err
		}
		if !usesOIDC && !purpose.ReadsStates {
			return t, nil
		}
	}
	if err := t.resolveBackend(ctx, purpose.BackendURL); err != nil {
		return t, err
	}
	if !usesOIDC {
		return t, nil
	}
	if err := t.loginWithOIDC(ctx); err != nil {
		return t, err
	}
	if !purpose.ForLaterSteps {
		return t, nil // A command on a stack logs in through LaterSteps.
	}
	err := t.Stack(Location{Dir: purpose.Dir}).Login(ctx, t.backend)
	return t, result.Because(result.ReasonAuth, err)
}

// Reopen is for the post step, and takes the stack's own settings. The CLI and the backend are those that the main step used,
// whatever the environment says now, and no variable that stands for a flag is passed on.
func Reopen(ctx context.Context, host Host, settings Settings, stack journal.Stack) (*Toolchain, error) {
	account := settings.Account
	account.CloudURL = stack.Backend
	account.HasOwnBackend = true
	settings.Account = Account{} // The main step's token may have expired, so that the stack needs one of its own.
	t := newToolchain(ctx, host, settings)
	t.retry = postStepRetryPolicy(host)
	t.useBackend(stack.Backend)
	// Our own lock has to be freed even if the post step is cancelled.
	ctx = context.WithoutCancel(ctx)
	cli, err := pulumi.Open(ctx, stack.CLI, t.env)
	if err != nil {
		return nil, err
	}
	t.cli = cli
	t.plugins = newPlugins(ctx, host, settings, newDownloads(host, settings), t.env, func() (*pulumi.CLI, error) { return cli, nil })
	t.guardPins()
	view := t.ForStack(ctx, project.Named(stack.Project, stack.Dir), account)
	view.env = view.env.Without(func(name string) bool { return strings.HasPrefix(name, pulumi.OptionPrefix) })
	return view, view.problem
}

func newToolchain(ctx context.Context, host Host, settings Settings) *Toolchain {
	t := &Toolchain{host: host, settings: settings, env: pulumi.Environment(host.Env), pulumiLogins: &sync.Map{}}
	t.relay = sync.OnceValues(func() (*install.Relay, error) { return t.plugins.StartRelay(ctx, host.Log.Secrets()) })
	return t
}

func (t *Toolchain) installCLIAndPins(ctx context.Context) error {
	downloads := newDownloads(t.host, t.settings)
	env := t.env
	providing := task.Start(func() (providedCLI, error) { return provideCLI(ctx, t.host, t.settings, downloads, env) })
	t.plugins = newPlugins(ctx, t.host, t.settings, downloads, env, func() (*pulumi.CLI, error) {
		provided, err := providing.Wait()
		return provided.CLI, err
	})
	pinsErr := t.plugins.InstallPins(ctx)
	provided, cliErr := providing.Wait()
	t.cli = provided.CLI
	if cliErr != nil {
		return result.Because(result.ReasonInstall, cliErr)
	}
	if !provided.wasOnPath {
		path := filepath.Dir(provided.Path) + string(filepath.ListSeparator) + t.env["PATH"]
		t.env = t.env.With(environ.Env{"PATH": path})
	}
	return result.Because(result.ReasonPlugin, pinsErr)
}

// guardPins gives the children the variables that keep a program on PATH from standing in for a pin, and returns them.
func (t *Toolchain) guardPins() environ.Env {
	guard := t.plugins.GuardPins()
	t.env = t.env.With(guard)
	return guard
}

// WarnOfOverruledPins is for a project with local builds of its providers.
func (t *Toolchain) WarnOfOverruledPins(p *project.Project) {
	for _, pin := range t.settings.Pins {
		if pin.Kind == plugin.Resource && p.HasLocalProvider(pin.Name) {
			t.host.Log.Warnf("The pin of %s has no effect: the project's \"plugins\" section names a local build.", pin)
		}
	}
}
