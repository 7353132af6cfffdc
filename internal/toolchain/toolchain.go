package toolchain

import (
	"context"
	"sync"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/toolchain/install"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// Toolchain is a CLI with its plugins and its backend. Once Prepare or Reopen has returned, it is only read, and any
// number of deployments may use it at once.
type Toolchain struct {
	host     Host
	settings Settings
	cli      *pulumi.CLI
	plugins  *install.Plugins
	env      environ.Env // of children
	backend  string
	// account and problem are set by ForStack. pulumiLogins has what ownPulumiLogin has given for each account.
	account      string
	problem      error
	pulumiLogins *sync.Map
	// relay starts it on first use.
	relay func() (*install.Relay, error)
	retry *pulumi.RetryPolicy
	// original is set where backend is a copy.
	original *Toolchain
}

// Location says which stack is meant, within the toolchain's backend.
type Location struct {
	Dir     string
	Name    string // as the user wrote it
	Project string // "" without a Pulumi.yaml
	// ConfigFile is set only where the user moved it.
	ConfigFile string
}

// Stack gives the commands of one stack.
func (t *Toolchain) Stack(at Location) pulumi.Stack {
	return pulumi.Stack{
		CLI:        t.cli,
		Env:        t.env,
		Backend:    t.backend,
		Dir:        at.Dir,
		Name:       at.Name,
		Project:    at.Project,
		ConfigFile: at.ConfigFile,
		Retry:      t.retry,
		Account:    t.account,
		Problem:    t.problem,
	}
}

// Version is the CLI's, or "" if none could be had.
func (t *Toolchain) Version() string {
	if t.cli == nil {
		return ""
	}
	return t.cli.Version.String()
}

// Pins lists the plugins that have been used so far, as lines for the plugins input.
func (t *Toolchain) Pins() []string { return t.plugins.PinLines() }

// InstallPlugins installs what it can. Pulumi may not need them all, so a failure shows only through ExplainPlugins.
func (t *Toolchain) InstallPlugins(ctx context.Context, wanted []plugin.Spec) {
	t.plugins.InstallWanted(ctx, wanted)
}

// LacksPlugins reports whether InstallPlugins would have anything to do.
func (t *Toolchain) LacksPlugins(wanted []plugin.Spec) bool { return t.plugins.Lacks(wanted) }

// ExplainPlugins says why the plugins that Pulumi's complaint names could not be installed, or returns nil.
func (t *Toolchain) ExplainPlugins(complaint string) error { return t.plugins.Explain(complaint) }

// RelayedEnv is the environment for a child that may download plugins. With everything, the relay also takes
// github:// and gitlab:// sources, whose latest version Pulumi can then no longer look up.
func (t *Toolchain) RelayedEnv(everything bool) (environ.Env, error) {
	relay, err := t.relay()
	if err != nil {
		return nil, result.Because(result.ReasonPlugin, err)
	}
	return t.env.With(relay.Environment(t.cli, everything)), nil
}

// Close stops the relay, and waits for uploads to the cache.
func (t *Toolchain) Close() {
	relay, err := t.relay()
	if err == nil {
		relay.Close()
	}
	t.plugins.Cache.Wait()
}
