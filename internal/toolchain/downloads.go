package toolchain

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/toolchain/fetch"
	"github.com/stackhand/stackhand/internal/toolchain/install"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

const firstRetryDelay = 250 * time.Millisecond

func newDownloads(host Host, settings Settings) *fetch.Client {
	return &fetch.Client{
		HTTP:       host.HTTP,
		Attempts:   settings.DownloadAttempts,
		Stall:      settings.DownloadStallTimeout,
		FirstDelay: firstRetryDelay,
		Logf:       host.Log.Infof,
	}
}

// providedCLI is a CLI, and whether the job already had it.
type providedCLI struct {
	*pulumi.CLI
	wasOnPath bool
}

func provideCLI(ctx context.Context, host Host, settings Settings, downloads *fetch.Client, env environ.Env) (providedCLI, error) {
	api := apiOfPulumisRepository(actions.APIURL(host.Env))
	installer := install.CLI{
		Downloads:   downloads,
		Log:         host.Log,
		Env:         env,
		Platform:    install.ThisPlatform,
		Mirror:      settings.Mirror,
		ToolCache:   toolCache(host.Env),
		Scratch:     host.Scratch,
		Required:    settings.Required,
		GitHubAPI:   api,
		GitHubToken: githubToken(host, settings.GitHubToken, api),
	}
	cli, wasOnPath, err := installer.Get(ctx, settings.Version)
	if err != nil {
		return providedCLI{}, err
	}
	host.Log.Infof("Using Pulumi %s at %s", cli.Version, cli.Path)
	if cli.Version.Core().LessThan(pulumi.Oldest) {
		host.Log.Warnf("Pulumi %s is older than %s, the oldest that is supported. Some features may fail.", cli.Version, pulumi.Oldest)
	}
	provided := providedCLI{CLI: cli, wasOnPath: wasOnPath}
	if wasOnPath {
		return provided, nil
	}
	return provided, actions.IgnoreUnset(actions.AddPath(host.Env, filepath.Dir(cli.Path)))
}

// apiOfPulumisRepository is never that of an enterprise's own GitHub, where anyone could own the name pulumi/pulumi.
func apiOfPulumisRepository(ofWorkflow string) string {
	isEnterprise := strings.HasSuffix(ofWorkflow, "/api/v3") || strings.HasSuffix(ofWorkflow, ".ghe.com")
	if isEnterprise {
		return "https://api.github.com"
	}
	return ofWorkflow
}

func toolCache(env environ.Env) string {
	if env["RUNNER_TOOL_CACHE"] != "" {
		return env["RUNNER_TOOL_CACHE"]
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "stackhand")
}

// newPlugins takes the CLI as a function, because the pins are installed while it is still being downloaded.
func newPlugins(ctx context.Context, host Host, settings Settings, downloads *fetch.Client, env environ.Env, cli func() (*pulumi.CLI, error)) *install.Plugins {
	plugins := &install.Plugins{
		Downloads: downloads,
		Log:       host.Log,
		Env:       env,
		Pins:      settings.Pins,
		Scratch:   host.Scratch,
		CLI:       cli,
		Hosts: plugin.Hosts{
			Mirror:      settings.PluginMirror,
			Overrides:   settings.PluginOverrides,
			GitHubToken: func(apiURL string) string { return githubToken(host, settings.GitHubToken, apiURL) },
			GitLabToken: host.Env["GITLAB_TOKEN"],
		},
	}
	if settings.Cache {
		plugins.Cache = install.OpenCache(ctx, host.Env, downloads, host.Log)
	}
	return plugins
}

// githubToken picks the token for a github:// host. GITHUB_TOKEN goes to any, as with the CLI, unless it is the
// workflow's own token: that one belongs to the workflow's own host.
func githubToken(host Host, ofInput, apiURL string) string {
	ofEnvironment := host.Env["GITHUB_TOKEN"]
	if fetch.SameOrigin(apiURL, actions.APIURL(host.Env)) {
		return cmp.Or(ofEnvironment, ofInput)
	}
	isWorkflowToken := host.Launched && ofEnvironment == ofInput
	if isWorkflowToken {
		return ""
	}
	return ofEnvironment
}
