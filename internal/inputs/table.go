package inputs

import (
	"github.com/stackhand/stackhand/internal/batch"
	"github.com/stackhand/stackhand/internal/command"
)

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
func Table() []Section { return new(draft).table() }

func (d *draft) table() []Section {
	return []Section{
		{Title: "Command and stack", Inputs: d.stackInputs()},
		{Title: "Operation", Inputs: d.operationInputs()},
		{Title: "Installation", Inputs: d.installInputs(), withoutCommand: true},
		{Title: "OIDC login", Inputs: d.oidcInputs(), withoutCommand: true},
		{Title: "Reports", Inputs: d.reportInputs()},
		{Title: "Safety", Inputs: d.safetyInputs()},
		{Title: "Monorepos", Inputs: d.monorepoInputs()},
	}
}

// Each row below is an input's name, its default, its description, and the parser that puts its value in place.

func (d *draft) stackInputs() []Input {
	return []Input{
		{"command", "", "`up` (or `update`), `preview`, `refresh`, `destroy`, `output`, `cancel`, `drift`, `stacks`, `review`, `authorize` or `comment`. With none, the step only installs.",
			choice(&d.command, command.Spellings()...)},
		{"stack-name", "", "`stack`, `org/stack` or `org/project/stack`. For many stacks, an optional pattern. For `review`, `pr-N` by default.", text(&d.Deploy.Stack.Name)},
		{"work-dir", "./", "The project's folder, or one within it: absolute, or relative to the workspace.", text(&d.Deploy.Stack.Dir)},
		{"cloud-url", "", "The backend. The login and the selected stack last for later steps.", text(&d.Tools.CloudURL)},
		{"upsert", "false", "Create the stack if it is missing.", boolean(&d.Deploy.Create)},
		{"secrets-provider", "", "The secrets provider of a stack that `upsert` creates.", text(&d.Deploy.SecretsProvider)},
		{"config-map", "", "Config to save to the stack file, as YAML or JSON: `{key: v}` or `{key: {value: v, secret: bool, path: bool}}`.", configMap(&d.Deploy.Config)},
		{"config-file", "", "Use this stack file, relative to `work-dir`.", text(&d.Deploy.Stack.ConfigFile)},
		{"config-from", "", "Copy config from this stack into a stack that `upsert` creates, or on every `review`.", text(&d.Deploy.ConfigFrom)},
		{"review-ttl", "", "Let the sweep of `review` also destroy a stack that has not been deployed for this long, such as `72h` or `7d`.", duration(&d.Review.TTL, true)},
		{"remove", "false", "Remove the stack after a real `destroy`.", boolean(&d.Deploy.RemoveAfter)},
		{"ignore-missing-stack", "false", "Let `destroy` and `output` pass when there is no such stack.", boolean(&d.Deploy.TolerateMissing)},
	}
}

func (d *draft) operationInputs() []Input {
	o := &d.Deploy.Operation
	return []Input{
		{"refresh", "false", "Refresh the state first.", boolean(&o.Refresh)},
		{"run-program", "false", "Run the program for `refresh`, `drift`, `destroy`, `refresh: true` and `destroy-on-exit`, so that providers get its present config and credentials.",
			boolean(&o.RunProgram)},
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
		{"args", "", "More arguments, split as shell words and never given to a shell. `--stack`, `--cwd`, `--event-log`, `--json`, `--output json` and `--show-secrets` are refused.", shellWords(&o.Extra)},
	}
}

func (d *draft) installInputs() []Input {
	return []Input{
		{"pulumi-version", "", "An npm range, `latest`, `dev` or `pr#N`. By default any 3.x that fits the project's `requiredPulumiVersion`. A fitting CLI on PATH is used.", cliVersion(&d.Tools.Version)},
		{"pulumi-version-file", "", "A file that holds `pulumi-version`, relative to the workspace.", text(&d.versionFile)},
		{"pulumi-mirror", "", "A URL or folder with the CLI's release files. It replaces the other hosts.", text(&d.Tools.Mirror)},
		{"plugins", "", "Pins, one a line: `[kind] name version [server=URL] [sha256=HEX]...`", pins(&d.Tools.Pins)},
		{"plugins-file", "", "A file of pins, relative to the workspace.", text(&d.pluginsFile)},
		{"plugin-mirror", "", "A URL or folder with plugin archives. It replaces the other hosts.", text(&d.Tools.PluginMirror)},
		{"download-attempts", "8", "Tries for each file.", integer(&d.Tools.DownloadAttempts, 1, 100)},
		{"download-stall-timeout", "30s", "How long a transfer may be silent.", duration(&d.Tools.DownloadStallTimeout, false)},
		{"cache", "false", "Keep plugins in the Actions cache.", boolean(&d.Tools.Cache)},
		{"install-dependencies", "false", "Install the program's dependencies from its lock file.", boolean(&d.Tools.InstallDependencies)},
		{"install-command", "", "Install the dependencies with this script instead, in `work-dir`.", text(&d.Tools.InstallCommand)},
	}
}

func (d *draft) oidcInputs() []Input {
	return []Input{
		{"oidc-organization", "", "Log in to this Pulumi Cloud organization with the job's OIDC token.", text(&d.Tools.OIDC.Organization)},
		{"oidc-team", "", "Ask for a token of this team.", text(&d.Tools.OIDC.Team)},
		{"oidc-user", "", "Ask for a token of this user.", text(&d.Tools.OIDC.User)},
		{"oidc-scope", "", "The scope of the organization's token, such as `admin`.", text(&d.Tools.OIDC.Scope)},
		{"oidc-expiration", "", "How long the token lasts, such as `30m`. A bare number is seconds.", duration(&d.Tools.OIDC.Expiration, true)},
	}
}

func (d *draft) reportInputs() []Input {
	return []Input{
		{"comment-on-summary", "true", "Write the job summary.", boolean(&d.Publish.Summary)},
		{"comment-on-pr", "false", "Comment on the event's pull request. An `up` after a merge comments on the merged one.", boolean(&d.Publish.Comment)},
		{"comment-on-pr-number", "", "Comment on this pull request, on any event.", integer(&d.GitHub.PullNumber, 0, 1<<31-1)},
		{"edit-pr-comment", "true", "Update the earlier comment for this stack instead of adding one.", boolean(&d.Publish.EditComment)},
		{"comment-when", "always", "`always`, or `changes`: post only for changes or a failure, but still update an earlier comment.", choice(&d.commentWhen, "always", "changes")},
		{"comment-key", "", "Tells apart the comments of several runs on one stack.", text(&d.GitHub.CommentKey)},
		{"always-include-summary", "false", "Cut a report's long log from the front instead of the end.", boolean(&d.Publish.KeepLogEnd)},
		{"github-token", TokenDefault, "The token for comments and issues. It goes only to the host of `GITHUB_API_URL`.", text(&d.GitHub.Token)},
	}
}

func (d *draft) safetyInputs() []Input {
	return []Input{
		{"lock-timeout", "0s", "How long to wait for another run's lock.", duration(&d.Deploy.LockTimeout, true)},
		{"require-previewed", "false", "On `preview`, record the changes in the comment. On `up`, apply only those.", boolean(&d.requirePreviewed)},
		{"may-differ", "", "Values that `require-previewed` does not compare, such as build numbers. One rule a line: a URN pattern and a property path.",
			exemptions(&d.Deploy.Gates.MayDiffer)},
		{"forbid", "", "Rules, one a line: `create`, `update`, `replace` or `delete` (which includes replacing), and an optional URN pattern.", rules(&d.Deploy.Gates.Forbid)},
		{"require-approvals", "", "How many approvals of the pull request `up` and `destroy` need. By default 0, and 1 for `comment`.", integer(&d.Guard.Approvals, 0, 100)},
		{"drift-issue", "false", "Let `drift` keep one GitHub issue for the stack.", boolean(&d.Publish.DriftIssue)},
		{"destroy-on-exit", "false", "After `up` on a new or empty stack, destroy it when the job ends. A new stack is also removed.", boolean(&d.Deploy.Temporary)},
	}
}

func (d *draft) monorepoInputs() []Input {
	return []Input{
		{"stacks", "", "`changed` or `all`: run the command on those stacks of the repository, in order. `work-dir` and `stack-name` narrow them.",
			choice(&d.Batch.Which, batch.Changed, batch.All)},
		{"stack-parallel", "4", "How many stacks run at once.", integer(&d.Batch.Parallel, 1, 256)},
		{"changed-since", "", "What a stack is compared with: a git revision, or `last-deploy`. By default the event's base, and `last-deploy` for `up` with `stacks: changed`.",
			argument(&d.Select.Since)},
		{"all-stacks", "false", "Let `command: stacks` list every stack.", boolean(&d.Select.All)},
	}
}
