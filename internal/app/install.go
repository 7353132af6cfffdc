package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/stackhand/stackhand/internal/environ"
	"github.com/stackhand/stackhand/internal/fetch"
	"github.com/stackhand/stackhand/internal/inputs"
	"github.com/stackhand/stackhand/internal/install"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/result"
	"github.com/stackhand/stackhand/internal/runner"
)

const firstRetryDelay = 250 * time.Millisecond

// install provides the CLI and the pins, side by side, then the login and the dependencies.
func (s *step) install(ctx context.Context) error {
	s.phase("install", "Install")
	downloads := s.downloads()
	cli := sync.OnceValues(func() (*pulumi.CLI, error) { return s.installCLI(ctx, downloads) })
	s.plugins = s.newPlugins(downloads, cli)
	pinned := make(chan error, 1)
	go func() { pinned <- s.plugins.InstallPins(ctx) }()
	var err error
	s.cli, err = cli()
	if err := cmp.Or(because(result.ReasonInstall, err), because(result.ReasonPlugin, <-pinned)); err != nil {
		return err
	}
	if dir := filepath.Dir(s.cli.Path); s.cliIsOurs {
		s.childEnv = s.childEnv.With(environ.Env{"PATH": dir + string(filepath.ListSeparator) + s.childEnv["PATH"]})
	}
	if err := s.guardPins(); err != nil {
		return err
	}
	if s.cfg.NeedsStack() || s.cfg.OIDCOrganization != "" {
		s.resolveBackend()
	}
	if err := s.loginWithOIDC(ctx); err != nil {
		return err
	}
	if err := s.installDependencies(ctx); err != nil {
		return err
	}
	return s.installProgramPlugins(ctx)
}

func (s *step) downloads() *fetch.Client {
	return &fetch.Client{HTTP: s.http, Attempts: s.cfg.DownloadAttempts, Stall: s.cfg.DownloadStallTimeout, FirstDelay: firstRetryDelay, Logf: s.log.Infof}
}

func (s *step) installCLI(ctx context.Context, downloads *fetch.Client) (*pulumi.CLI, error) {
	toolCache := s.env["RUNNER_TOOL_CACHE"]
	if toolCache == "" {
		cache, _ := os.UserCacheDir()
		toolCache = filepath.Join(cmp.Or(cache, os.TempDir()), "stackhand")
	}
	installer := install.CLI{
		Downloads: downloads, Log: s.log, Env: s.childEnv, Platform: install.ThisPlatform, Mirror: s.cfg.PulumiMirror,
		ToolCache: toolCache, Scratch: s.dir.Path, GitHubAPI: runner.APIURL(s.env), GitHubToken: cmp.Or(s.env["GITHUB_TOKEN"], s.cfg.GitHubToken),
	}
	cli, onPath, err := installer.Get(ctx, s.cfg.PulumiVersion)
	if err != nil {
		return nil, err
	}
	s.result.PulumiVersion, s.cliIsOurs = cli.Version.String(), !onPath
	s.log.Infof("Using Pulumi %s at %s", cli.Version, cli.Path)
	if cli.Version.Core().LessThan(pulumi.Oldest) {
		s.log.Warnf("Pulumi %s is older than %s, the oldest that is supported. Some features may fail.", cli.Version, pulumi.Oldest)
	}
	if onPath {
		return cli, nil
	}
	return cli, ignoreUnset(runner.AddPath(s.env, filepath.Dir(cli.Path)))
}

func (s *step) newPlugins(downloads *fetch.Client, cli func() (*pulumi.CLI, error)) *install.Plugins {
	plugins := &install.Plugins{
		Downloads: downloads, Log: s.log, Env: s.childEnv, Pins: s.cfg.Pins, Scratch: s.dir.Path, CLI: cli,
		Hosts: plugin.Hosts{Mirror: s.cfg.PluginMirror, Overrides: s.cfg.PluginOverrides, GitHubToken: s.githubTokenFor, GitLabToken: s.env["GITLAB_TOKEN"]},
	}
	if s.cfg.Cache {
		plugins.Cache = install.OpenCache(s.env, downloads, s.log)
	}
	return plugins
}

// githubTokenFor picks the token for a github:// host. GITHUB_TOKEN goes to any, as with the CLI, unless it is
// the workflow's own token: that one belongs to the workflow's own host.
func (s *step) githubTokenFor(apiURL string) string {
	own := s.env["GITHUB_TOKEN"]
	if fetch.SameOrigin(apiURL, runner.APIURL(s.env)) {
		return cmp.Or(own, s.cfg.GitHubToken)
	}
	if s.launched && own == s.cfg.GitHubToken {
		return ""
	}
	return own
}

func (s *step) guardPins() error {
	guard := s.plugins.GuardPins()
	s.childEnv = s.childEnv.With(guard)
	for _, pin := range s.cfg.Pins {
		if s.cfg.Project != nil && pin.Kind == plugin.Resource && s.cfg.Project.HasLocalProvider(pin.Name) {
			s.log.Warnf("The pin of %s has no effect: the project's \"plugins\" section names a local build.", pin)
		}
	}
	if s.cfg.Command != inputs.InstallOnly {
		return nil
	}
	return s.export(guard) // The pins are for the later steps.
}

// export sets variables for the job's later steps.
func (s *step) export(variables environ.Env) error {
	var problems []error
	for name, value := range variables {
		problems = append(problems, ignoreUnset(runner.Export(s.env, runner.Pair{Name: name, Value: value})))
	}
	return errors.Join(problems...)
}

func ignoreUnset(err error) error {
	if errors.Is(err, runner.ErrUnset) {
		return nil
	}
	return err
}

// withRelay is the environment for a child that may download plugins.
func (s *step) withRelay(ctx context.Context) (env environ.Env, err error) {
	if s.relay == nil {
		if s.relay, err = s.plugins.StartRelay(ctx, s.secrets); err != nil {
			return nil, because(result.ReasonPlugin, err)
		}
	}
	return s.childEnv.With(s.relay.Environment(s.cli, s.relaysEverything)), nil
}

func (s *step) installDependencies(ctx context.Context) error {
	if !s.cfg.InstallsDependencies() {
		return nil
	}
	s.phase("dependencies", "Install dependencies")
	env, err := s.withRelay(ctx)
	if err != nil {
		return err
	}
	dependencies := install.Dependencies{Log: s.log, Secrets: s.secrets, Env: env, Scratch: s.dir.Path}
	if s.cfg.InstallCommand != "" {
		return because(result.ReasonDependencies, dependencies.RunScript(ctx, s.cfg.WorkDir, s.cfg.InstallCommand))
	}
	return because(result.ReasonDependencies, dependencies.Install(ctx, s.cfg.Project, s.cli))
}

func (s *step) installProgramPlugins(ctx context.Context) error {
	cfg := s.cfg
	asked := cfg.Command == inputs.InstallOnly && (cfg.InstallsDependencies() || cfg.PluginMirror != "" || cfg.Cache)
	if cfg.Project == nil || !asked && cfg.Command != pulumi.Up && cfg.Command != pulumi.Preview {
		return nil
	}
	s.phase("install", "Install the program's plugins")
	wanted := cfg.Project.Providers(ctx, s.childEnv)
	// Generated SDKs always name a version, so where none could be seen the relay can take all downloads.
	s.relaysEverything = len(wanted) == 0 && cfg.Project.Runtime != "yaml"
	s.plugins.CompareWithPins(wanted)
	s.plugins.InstallWanted(ctx, wanted)
	if err := s.plugins.Explain(""); err != nil && asked {
		s.log.Warnf("%v", err) // Whether Pulumi needs it shows only in a later step.
	}
	return ctx.Err()
}
