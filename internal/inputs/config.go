// Package inputs turns the action's inputs, or the CLI's flags, into a validated Config.
package inputs

import (
	"slices"
	"time"

	"github.com/stackhand/stackhand/internal/gate"
	"github.com/stackhand/stackhand/internal/plugin"
	"github.com/stackhand/stackhand/internal/project"
	"github.com/stackhand/stackhand/internal/pulumi"
	"github.com/stackhand/stackhand/internal/stackconfig"
)

// The commands besides Pulumi's four operations.
const (
	InstallOnly = ""
	Output      = "output"
	Cancel      = "cancel"
	Drift       = "drift"
	Stacks      = "stacks"
)

// Config is a run's settings. Paths are absolute. Nothing changes it after Parse.
type Config struct {
	Command   string // "update" reads "up"
	StackName string
	Workspace string
	WorkDir   string
	Project   *project.Project // nil where the command needs none and there is none
	// ProjectName is known even if the rest of Pulumi.yaml cannot be read, so that the failure finds its comment.
	ProjectName string
	CloudURL    string
	Operation   pulumi.Operation

	Upsert, Remove, IgnoreMissingStack      bool
	SecretsProvider, ConfigFile, ConfigFrom string
	ConfigMap                               stackconfig.Map

	PulumiVersion, PulumiMirror string
	Pins                        []plugin.Spec
	PluginMirror                string
	PluginOverrides             plugin.Overrides
	DownloadAttempts            int
	DownloadStallTimeout        time.Duration
	Cache, InstallDependencies  bool
	InstallCommand              string

	OIDCOrganization, OIDCTeam, OIDCUser string

	GitHubToken                                  string
	CommentOnPR, EditPRComment, CommentOnSummary bool
	AlwaysIncludeSummary, DriftIssue             bool
	PRNumber                                     int
	CommentWhen, CommentKey                      string

	LockTimeout                     time.Duration
	RequirePreviewed, DestroyOnExit bool
	Forbid                          []gate.Rule

	ChangedSince string
	AllStacks    bool

	// Given is the command as pulumi/actions would have named it in a comment.
	Given string

	versionFile, pluginsFile string
}

// RunsEngine reports whether the command is an operation on a stack's resources.
func (c *Config) RunsEngine() bool {
	return slices.Contains([]string{pulumi.Up, pulumi.Preview, pulumi.Refresh, pulumi.Destroy, Drift}, c.Command)
}

// NeedsStack reports whether the command works on one stack.
func (c *Config) NeedsStack() bool { return c.Command != InstallOnly && c.Command != Stacks }

// InstallsDependencies reports whether either way of installing them was asked for.
func (c *Config) InstallsDependencies() bool { return c.InstallDependencies || c.InstallCommand != "" }
