package inputs

import "github.com/stackhand/stackhand/internal/pulumi"

// TokenDefault is the expression that the runner evaluates for github-token.
const TokenDefault = "${{ github.token }}"

// Input is one input of the action, and one flag of the CLI.
type Input struct {
	Name, Default, Description string

	set parser
}

// Section groups inputs for the docs.
type Section struct {
	Title  string
	Inputs []Input
	// withoutCommand marks what a step with no command still reads.
	withoutCommand bool
}

// Table describes every input. action.yml, docs/reference.md and --help are made from it.
func Table() []Section { return new(Config).table() }

func (c *Config) table() []Section {
	return []Section{
		{"Command and stack", c.stackInputs(), false},
		{"Operation", c.operationInputs(), false},
		{"Installation", c.installInputs(), true},
		{"OIDC login", c.oidcInputs(), true},
		{"Reports", c.reportInputs(), false},
		{"Safety", c.safetyInputs(), false},
		{"Monorepos", c.monorepoInputs(), false},
	}
}

func (c *Config) stackInputs() []Input {
	return []Input{
		{"command", "", "`up` (or `update`), `preview`, `refresh`, `destroy`, `output`, `cancel`, `drift` or `stacks`. With none, the step only installs.",
			choice(&c.Given, pulumi.Up, "update", pulumi.Preview, pulumi.Refresh, pulumi.Destroy, Output, Cancel, Drift, Stacks)},
		{"stack-name", "", "`stack`, `org/stack` or `org/project/stack`. For `stacks`, an optional pattern.", text(&c.StackName)},
		{"work-dir", "./", "The project's folder: absolute, or relative to the workspace.", text(&c.WorkDir)},
		{"cloud-url", "", "The backend. The login and the selected stack last for later steps.", text(&c.CloudURL)},
		{"upsert", "false", "Create the stack if it is missing.", boolean(&c.Upsert)},
		{"secrets-provider", "", "The secrets provider of a stack that `upsert` creates.", text(&c.SecretsProvider)},
		{"config-map", "", "Config to save to the stack file, as YAML or JSON: `{key: v}` or `{key: {value: v, secret: bool, path: bool}}`.", configMap(&c.ConfigMap)},
		{"config-file", "", "Use this stack file, relative to `work-dir`.", text(&c.ConfigFile)},
		{"config-from", "", "Copy config from this stack into a stack that `upsert` creates.", text(&c.ConfigFrom)},
		{"remove", "false", "Remove the stack after a real `destroy`.", boolean(&c.Remove)},
		{"ignore-missing-stack", "false", "Let `destroy` and `output` pass when there is no such stack.", boolean(&c.IgnoreMissingStack)},
	}
}

func (c *Config) operationInputs() []Input {
	o := &c.Operation
	return []Input{
		{"refresh", "false", "Refresh the state first.", boolean(&o.Refresh)},
		{"diff", "false", "Log a detailed diff.", boolean(&o.Diff)},
		{"expect-no-changes", "false", "Fail if there are changes. An `up` fails after it has applied them.", boolean(&o.ExpectNoChanges)},
		{"preview-only", "false", "Only show what `up`, `refresh` or `destroy` would do.", boolean(&o.PreviewOnly)},
		{"target", "", "URNs to work on, one a line or comma-separated.", urns(&o.Targets)},
		{"target-dependents", "false", "Also work on what depends on the targets.", boolean(&o.TargetDependents)},
		{"exclude", "", "URNs to leave alone.", urns(&o.Excludes)},
		{"exclude-dependents", "false", "Also leave alone what depends on the excluded resources. `destroy` has no such flag.", boolean(&o.ExcludeDependents)},
		{"exclude-protected", "false", "Let `destroy` skip protected resources.", boolean(&o.ExcludeProtected)},
		{"replace", "", "URNs to replace.", urns(&o.Replaces)},
		{"policyPacks", "", "Policy packs to run, one a line or comma-separated.", list(&o.PolicyPacks)},
		{"policyPackConfigs", "", "The config file of each policy pack.", list(&o.PolicyPackConfigs)},
		{"plan", "", "A plan file, relative to `work-dir`. `preview` saves it; `up` obeys it, and changes nothing if it no longer fits.", text(&o.Plan)},
		{"continue-on-error", "false", "Go on with other resources after one has failed.", boolean(&o.ContinueOnError)},
		{"parallel", "", "How many resources to work on at once. `0` leaves it to Pulumi.", integer(&o.Parallel, 0, 1<<31-1)},
		{"message", "", "The update's message.", argument(&o.Message)},
		{"color", "auto", "`always`, `never`, `raw` or `auto`. Only the log keeps colour.", choice(&o.Color, "always", "never", "raw", "auto")},
		{"suppress-outputs", "false", "Keep stack outputs out of the log and the reports.", boolean(&o.SuppressOutputs)},
		{"suppress-progress", "false", "Keep progress lines out of the log.", boolean(&o.SuppressProgress)},
		{"debug", "false", "Log the program's debug messages.", boolean(&o.Debug)},
		{"log-verbosity", "", "Pulumi's own log level. From 10 on it prints credentials.", optionalInteger(&o.Verbosity)},
		{"log-flow", "false", "Pass the log level on to plugins.", boolean(&o.LogFlow)},
		{"args", "", "More arguments, split as shell words and never given to a shell. `--stack`, `--cwd`, `--event-log`, `--json` and `--show-secrets` are refused.", shellWords(&o.Extra)},
	}
}

func (c *Config) installInputs() []Input {
	return []Input{
		{"pulumi-version", "", "An npm range, `latest`, `dev` or `pr#N`. Any 3.x by default. A fitting CLI on PATH is used.", cliVersion(&c.PulumiVersion)},
		{"pulumi-version-file", "", "A file that holds `pulumi-version`, relative to the workspace.", text(&c.versionFile)},
		{"pulumi-mirror", "", "A URL or folder with the CLI's release files. It replaces the other hosts.", text(&c.PulumiMirror)},
		{"plugins", "", "Pins, one a line: `[kind] name version [server=URL] [sha256=HEX]...`", pins(&c.Pins)},
		{"plugins-file", "", "A file of pins, relative to the workspace.", text(&c.pluginsFile)},
		{"plugin-mirror", "", "A URL or folder with plugin archives. It replaces the other hosts.", text(&c.PluginMirror)},
		{"download-attempts", "8", "Tries for each file.", integer(&c.DownloadAttempts, 1, 100)},
		{"download-stall-timeout", "30s", "How long a transfer may be silent.", duration(&c.DownloadStallTimeout, false)},
		{"cache", "false", "Keep plugins in the Actions cache.", boolean(&c.Cache)},
		{"install-dependencies", "false", "Install the program's dependencies from its lock file.", boolean(&c.InstallDependencies)},
		{"install-command", "", "Install the dependencies with this script instead, in `work-dir`.", text(&c.InstallCommand)},
	}
}

func (c *Config) oidcInputs() []Input {
	return []Input{
		{"oidc-organization", "", "Log in to this Pulumi Cloud organization with the job's OIDC token.", text(&c.OIDCOrganization)},
		{"oidc-team", "", "Ask for a token of this team.", text(&c.OIDCTeam)},
		{"oidc-user", "", "Ask for a token of this user.", text(&c.OIDCUser)},
	}
}

func (c *Config) reportInputs() []Input {
	return []Input{
		{"comment-on-summary", "true", "Write the job summary.", boolean(&c.CommentOnSummary)},
		{"comment-on-pr", "false", "Comment on the event's pull request.", boolean(&c.CommentOnPR)},
		{"comment-on-pr-number", "", "Comment on this pull request, on any event.", integer(&c.PRNumber, 0, 1<<31-1)},
		{"edit-pr-comment", "true", "Update the earlier comment for this stack instead of adding one.", boolean(&c.EditPRComment)},
		{"comment-when", "always", "`always`, or `changes`: post only for changes or a failure, but still update an earlier comment.", choice(&c.CommentWhen, "always", "changes")},
		{"comment-key", "", "Tells apart the comments of several runs on one stack.", text(&c.CommentKey)},
		{"always-include-summary", "false", "Cut a report's long log from the front instead of the end.", boolean(&c.AlwaysIncludeSummary)},
		{"github-token", TokenDefault, "The token for comments and issues. It goes only to the host of `GITHUB_API_URL`.", text(&c.GitHubToken)},
	}
}

func (c *Config) safetyInputs() []Input {
	return []Input{
		{"lock-timeout", "0s", "How long to wait for another run's lock.", duration(&c.LockTimeout, true)},
		{"require-previewed", "false", "On `preview`, record the changes in the comment. On `up`, apply only those.", boolean(&c.RequirePreviewed)},
		{"forbid", "", "Rules, one a line: `create`, `update`, `replace` or `delete` (which includes replacing), and an optional URN pattern.", rules(&c.Forbid)},
		{"drift-issue", "false", "Let `drift` keep one GitHub issue for the stack.", boolean(&c.DriftIssue)},
		{"destroy-on-exit", "false", "After `up` on a new or empty stack, destroy it when the job ends. A new stack is also removed.", boolean(&c.DestroyOnExit)},
	}
}

func (c *Config) monorepoInputs() []Input {
	return []Input{
		{"changed-since", "", "The git revision that `stacks` compares against. The event's base by default.", argument(&c.ChangedSince)},
		{"all-stacks", "false", "Let `stacks` list every stack.", boolean(&c.AllStacks)},
	}
}
