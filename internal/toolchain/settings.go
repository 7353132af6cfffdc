// Package toolchain provides what a Pulumi command needs around it: the CLI, plugins, dependencies, the backend's login
// and the environment of children.
package toolchain

import (
	"net/http"
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/base/environ"
	"github.com/stackhand/stackhand/internal/deploy/journal"
	"github.com/stackhand/stackhand/internal/github/actions"
	"github.com/stackhand/stackhand/internal/pulumi/project"
	"github.com/stackhand/stackhand/internal/toolchain/oidc"
	"github.com/stackhand/stackhand/internal/toolchain/plugin"
)

// Settings is what the inputs say about the tools.
type Settings struct {
	Version, Mirror string // of the CLI
	// Required narrows Version, in the notation of a project's requiredPulumiVersion.
	Required []string
	// IsDefaultVersion means that no input names one, so that the projects may narrow it.
	IsDefaultVersion bool

	Pins            []plugin.Spec
	PluginMirror    string
	PluginOverrides plugin.Overrides
	Cache           bool

	DownloadAttempts     int
	DownloadStallTimeout time.Duration
	GitHubToken          string

	InstallDependencies bool
	InstallCommand      string

	Account
}

// Require narrows the default version to what a project needs.
func (s *Settings) Require(p *project.Project) {
	required := p.RequiredCLI()
	if s.IsDefaultVersion && required != "" && !slices.Contains(s.Required, required) {
		s.Required = slices.Concat(s.Required, []string{required})
	}
}

// InstallsDependencies reports whether either way of installing them was asked for.
func (s Settings) InstallsDependencies() bool { return s.InstallDependencies || s.InstallCommand != "" }

// InstallsProgramPlugins reports whether a step should. One that only installs does so where later steps could not do as
// well by themselves.
func (s Settings) InstallsProgramPlugins(hasCommand, runsProgram bool) bool {
	if hasCommand {
		return runsProgram
	}
	return s.InstallsDependencies() || s.PluginMirror != "" || s.Cache
}

// Host is the process that the tools are for.
type Host struct {
	Env environ.Env
	Log *actions.Log
	// HTTP makes the client on first use: loading certificates takes time.
	HTTP func() *http.Client
	// Scratch is a private folder that lasts until the post step.
	Scratch string
	Journal *journal.Journal
	// Tokens are those of the cloud logins, in Scratch.
	Tokens *oidc.Files
	// Launched means that the inputs come from a workflow, and not from flags.
	Launched bool
}

// Issuer gives the job's OIDC tokens.
func (h Host) Issuer() oidc.Issuer { return oidc.Issuer{Env: h.Env, HTTP: h.HTTP, Log: h.Log} }

// WithTokens returns the host with a place for them in its Scratch.
func (h Host) WithTokens() Host {
	h.Tokens = oidc.NewFiles(h.Issuer(), h.Scratch)
	return h
}
