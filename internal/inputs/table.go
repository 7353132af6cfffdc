package inputs

import (
	"github.com/stackhand/stackhand/internal/gate/accept"
	"github.com/stackhand/stackhand/internal/inputs/command"
	"github.com/stackhand/stackhand/internal/toolchain/cloud"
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
	// isPerStack marks what per-stack takes, unless an input's parser says that it is the step's.
	isPerStack bool
}

// TakesPerStack reports whether per-stack can set one of the section's inputs.
func (s Section) TakesPerStack(input Input) bool { return s.isPerStack && !input.set.isOfStep }

// Table describes every input. action.yml, docs/reference.md and --help are made from it.
func Table() []Section { return new(draft).table() }

func (d *draft) table() []Section {
	return []Section{
		{Title: "Command and stack", Inputs: d.stackInputs(), isPerStack: true},
		{Title: "Operation", Inputs: d.operationInputs(), isPerStack: true},
		{Title: "Installation", Inputs: d.installInputs(), withoutCommand: true},
		{Title: "OIDC login", Inputs: d.oidcInputs(), withoutCommand: true, isPerStack: true},
		{Title: "Cloud logins", Inputs: d.cloudInputs(), isPerStack: true},
		{Title: "Reports", Inputs: d.reportInputs()},
		{Title: "Safety", Inputs: d.safetyInputs(), isPerStack: true},
		{Title: "Monorepos", Inputs: d.monorepoInputs()},
	}
}

// Each row below is an input's name, its default, its description, and the parser that puts its value in place.

func (d *draft) stackInputs() []Input {
	return []Input{
		{"command", "", "What to run: `up` (or `update`), `preview`, `refresh`, `destroy`, `output`, `cancel`, `drift`, `stacks`, `status`, `review`, `authorize` or `comment`. With none, the step only installs.",
			ofStep(choice(&d.command, command.Spellings()...))},
		{"stack-name", "", "The stack, as `stack`, `org/stack` or `org/project/stack`. For many stacks, it is an optional pattern such as `*-eu`. `review` defaults to `pr-N` for pull request N.", ofStep(text(&d.Deploy.Stack.Name))},
		{"work-dir", "./", "The project's folder, or one within it. A relative path starts at the workspace.", ofStep(text(&d.Deploy.Stack.Dir))},
		{"cloud-url", "", "The backend that stores the state, such as `s3://my-state`. `PULUMI_BACKEND_URL` and the project's `backend.url` overrule it, unless it comes from `per-stack`.", text(&d.Tools.CloudURL)},
		{"upsert", "false", "Let `up`, `preview`, `refresh` and `destroy` create the stack if it is missing.", boolean(&d.Deploy.Create)},
		{"secrets-provider", "", "How a stack that this step creates encrypts its secrets, such as `awskms://alias/my-key`.", text(&d.Deploy.SecretsProvider)},
		{"config-map", "", "Config to save to the stack file first, as YAML or JSON. An entry is `key: v` or `key: {value: v, secret: bool, path: bool}`.", configMap(&d.Deploy.Config)},
		{"config-file", "", "A file to use instead of `Pulumi.STACK.yaml`, relative to `work-dir`.", text(&d.Deploy.Stack.ConfigFile)},
		{"config-from", "", "Another stack, whose config is copied when `upsert` creates this one, and on every deploy of `review`. With `stacks`, `review` covers the projects that have it.", text(&d.Deploy.ConfigFrom)},
		{"review-ttl", "", "Let a scheduled or manual `review` also destroy a review stack that has had no `up` for this long, such as `72h` or `7d`.", duration(&d.ReviewTTL, true)},
		{"remove", "false", "Remove the stack and its stack file after `destroy` has succeeded.", boolean(&d.Deploy.RemoveAfter)},
		{"ignore-missing-stack", "false", "Let `destroy`, `output` and `drift` pass when there is no such stack.", boolean(&d.Deploy.TolerateMissing)},
	}
}

func (d *draft) operationInputs() []Input {
	o := &d.Deploy.Operation
	return []Input{
		{"refresh", "false", "Refresh the state as part of `up`, `preview` or `destroy`.", boolean(&o.Refresh)},
		{"run-program", "false", "Also run the program for a refresh, `drift` or a destroy, so that providers get current config and credentials. This includes `refresh: true` and `destroy-on-exit`.",
			boolean(&o.RunProgram)},
		{"diff", "false", "Log a detailed diff.", boolean(&o.Diff)},
		{"expect-no-changes", "false", "Fail if there are changes. An `up` applies them first, unless it has `forbid` or `require-previewed`. `status` fails if a stack is not current, and `destroy` ignores this.", boolean(&o.ExpectNoChanges)},
		{"preview-only", "false", "Only show what `up`, `refresh` or `destroy` would do.", ofStep(boolean(&o.PreviewOnly))},
		{"target", "", "Work only on these resources. Give their URNs one per line, or separated by commas.", urns(&o.Targets)},
		{"target-dependents", "false", "Also work on what depends on the targets.", boolean(&o.TargetDependents)},
		{"exclude", "", "Leave these resources alone. Give their URNs as for `target`.", urns(&o.Excludes)},
		{"exclude-dependents", "false", "Also leave alone what depends on the excluded resources. `destroy` ignores this.", boolean(&o.ExcludeDependents)},
		{"exclude-protected", "false", "Let `destroy` skip protected resources.", boolean(&o.ExcludeProtected)},
		{"replace", "", "Replace these resources even if they have not changed. Give their URNs as for `target`.", urns(&o.Replaces)},
		{"policyPacks", "", "The folders of the policy packs to run, one per line or separated by commas.", list(&o.PolicyPacks)},
		{"policyPackConfigs", "", "The config file of each policy pack, in the same order.", list(&o.PolicyPackConfigs)},
		{"plan", "", "A plan file, relative to `work-dir`. `preview` saves it. `up` obeys it, and changes nothing if it no longer fits.", text(&o.Plan)},
		{"continue-on-error", "false", "Go on with other resources after one has failed.", boolean(&o.ContinueOnError)},
		{"parallel", "", "How many resources to work on at once. `0` leaves it to Pulumi.", integer(&o.Parallel, 0, 1<<31-1)},
		{"message", "", "The message for this update in the stack's history.", argument(&o.Message)},
		{"color", "auto", "When Pulumi uses colour: `always`, `never`, `raw` or `auto`. Reports and outputs never have any.", choice(&o.Color, "always", "never", "raw", "auto")},
		{"suppress-outputs", "false", "Keep stack outputs out of the log and the reports.", boolean(&o.SuppressOutputs)},
		{"suppress-progress", "false", "Keep progress lines out of the log.", boolean(&o.SuppressProgress)},
		{"debug", "false", "Log the program's debug messages.", boolean(&o.Debug)},
		{"log-verbosity", "", "The level of Pulumi's own debug log. At 10 and above, that log contains credentials.", optionalInteger(&o.Verbosity)},
		{"log-flow", "false", "Pass `log-verbosity` on to plugins.", boolean(&o.LogFlow)},
		{"args", "", "More arguments for Pulumi. Quote them as in a shell; nothing is expanded. `--stack`, `--cwd`, `--event-log`, `--json`, `--output json` and `--show-secrets` are refused.", shellWords(&o.Extra)},
	}
}

func (d *draft) installInputs() []Input {
	return []Input{
		{"pulumi-version", "", "The CLI's version: an npm range such as `^3.200`, `latest`, `dev`, or `pr#N` for the build of a Pulumi pull request. The default is any 3.x that fits the project's `requiredPulumiVersion`. A CLI on PATH is used if it fits.", cliVersion(&d.Tools.Version)},
		{"pulumi-version-file", "", "A file to read `pulumi-version` from, relative to the workspace.", text(&d.versionFile)},
		{"pulumi-mirror", "", "A URL or folder to take the CLI's release files from, instead of the public hosts.", text(&d.Tools.Mirror)},
		{"plugins", "", "Plugins to install at a fixed version, such as `aws 6.50.0`. Each line is one such pin: `[kind] name version [server=URL] [sha256=HEX]...`", pins(&d.Tools.Pins)},
		{"plugins-file", "", "A file with more lines for `plugins`, relative to the workspace.", text(&d.pluginsFile)},
		{"plugin-mirror", "", "A URL or folder to take plugin archives from, instead of their own hosts.", text(&d.Tools.PluginMirror)},
		{"download-attempts", "8", "How many times to try each download.", integer(&d.Tools.DownloadAttempts, 1, 100)},
		{"download-stall-timeout", "30s", "How long a download may receive nothing before it is tried again.", duration(&d.Tools.DownloadStallTimeout, false)},
		{"cache", "false", "Keep plugins in the Actions cache.", boolean(&d.Tools.Cache)},
		{"install-dependencies", "false", "Install the program's dependencies from its lock file.", boolean(&d.Tools.InstallDependencies)},
		{"install-command", "", "A script that installs the dependencies, in place of `install-dependencies`. It runs in `work-dir`, with bash, or PowerShell on Windows.", text(&d.Tools.InstallCommand)},
	}
}

func (d *draft) oidcInputs() []Input {
	return []Input{
		{"oidc-organization", "", "Log in to this Pulumi Cloud organization with the job's OIDC token.", text(&d.Tools.OIDC.Organization)},
		{"oidc-team", "", "Log in as this team of the organization.", text(&d.Tools.OIDC.Team)},
		{"oidc-user", "", "Log in as this user of the organization.", text(&d.Tools.OIDC.User)},
		{"oidc-scope", "", "The scope to ask for, such as `admin`. It cannot be used with `oidc-team` or `oidc-user`.", text(&d.Tools.OIDC.Scope)},
		{"oidc-expiration", "", "How long the Pulumi Cloud token lasts, such as `30m`. A bare number is seconds.", duration(&d.Tools.OIDC.Expiration, true)},
	}
}

func (d *draft) cloudInputs() []Input {
	logins := &d.Tools.Logins
	return []Input{
		{"aws-role", "", "Log in to AWS as the role with this ARN, for as long as Pulumi runs. The job needs `id-token: write`, as for the other clouds.",
			matching(&logins.AWSRole, cloud.AWSRoleFormat, "a role's ARN, such as arn:aws:iam::111111111111:role/deploy")},
		{"gcp-identity-provider", "", "Log in to Google Cloud through this workload identity provider: `projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER`.",
			matching(&logins.GoogleIdentityProvider, cloud.GoogleIdentityProviderFormat, "a name such as projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER")},
		{"gcp-service-account", "", "The email address of the service account to act as. Without it, the token's subject needs the roles itself.",
			matching(&logins.GoogleServiceAccount, cloud.GoogleServiceAccountFormat, "a service account's email address")},
		{"azure-client-id", "", "Log in to Azure as the app registration or managed identity with this id.", matching(&logins.AzureClientID, cloud.AzureIDFormat, "a client's id")},
		{"azure-tenant-id", "", "The tenant of `azure-client-id`.", matching(&logins.AzureTenantID, cloud.AzureIDFormat, "a tenant's id")},
	}
}

func (d *draft) reportInputs() []Input {
	return []Input{
		{"comment-on-summary", "true", "Write the report to the job summary.", boolean(&d.Publish.Summary)},
		{"comment-on-pr", "false", "Post the report as a comment on the run's pull request. An `up` after a merge comments on the merged one.", boolean(&d.Publish.Comment)},
		{"comment-on-pr-number", "", "Comment on the pull request with this number, whatever event started the run.", integer(&d.GitHub.PullNumber, 0, 1<<31-1)},
		{"edit-pr-comment", "true", "Update the earlier comment for this stack and command instead of adding one.", boolean(&d.Publish.EditComment)},
		{"comment-when", "always", "`always` or `changes`. With `changes`, only a run with changes or a failure adds a comment. An earlier comment is still updated.", choice(&d.commentWhen, "always", "changes")},
		{"comment-key", "", "Any name. Steps that run the same command on the same stack get separate comments if their keys differ.", text(&d.GitHub.CommentKey)},
		{"always-include-summary", "false", "If Pulumi's log is too long for a report, keep its end, which has the summary, instead of its start.", boolean(&d.Publish.KeepLogEnd)},
		{"github-token", TokenDefault, "The token for GitHub's API, as for comments, issues and approvals, and for fetches if the checkout has no credentials. It is sent only to the hosts of `GITHUB_API_URL` and `GITHUB_SERVER_URL`.", text(&d.GitHub.Token)},
	}
}

func (d *draft) safetyInputs() []Input {
	return []Input{
		{"lock-timeout", "0s", "How long to wait if another run has locked the stack, such as `10m`.", duration(&d.Deploy.LockTimeout, true)},
		{"require-previewed", "false", "Let `up` apply only changes that a pull request's preview has shown. Set it on that `preview` too, which then records them in its comment.", boolean(&d.requirePreviewed)},
		{"may-differ", "", "Values that `require-previewed` does not compare, such as `**::web tags.build`. Each line is a URN pattern and a property path.",
			exemptions(&d.Deploy.Gates.MayDiffer)},
		{"forbid", "", "Changes to refuse, such as `delete **::main-database`. Each line is `create`, `update`, `replace` or `delete` (which includes replacing), and an optional URN pattern.", rules(&d.Deploy.Gates.Forbid)},
		{"require-approvals", "", "How many approvals the run's pull request needs before `up` or `destroy` may run. The default is 0, or 1 with `command: comment`.", integer(&d.Approvals, 0, 100)},
		{"accept", "", "Codes that lift the refusals which have given them, separated by spaces or commas. The recipes take them from the input of a manual run, or from the repository variable `STACKHAND_ACCEPT`.",
			ofStep(parseInto(&d.Deploy.Gates.Accept, accept.Parse))},
		{"drift-issue", "false", "Let `drift` open a GitHub issue when the stack has drifted, and close it when the drift is gone.", boolean(&d.DriftIssue)},
		{"destroy-on-exit", "false", "Destroy the stack of this `up` when the job ends, and remove it if this step created it. The stack must be new or empty.", boolean(&d.Deploy.Temporary)},
	}
}

func (d *draft) monorepoInputs() []Input {
	return []Input{
		{"stacks", "", "Run the command on many stacks of the repository, in dependency order: `changed` or `all`. `work-dir` and `stack-name` narrow the choice.",
			choice(&d.Stacks, changedStacks, allStacks)},
		{"per-stack", "", "Settings for some stacks, as YAML or JSON. A key is a pattern, as in `stack-name`. Its value has `env`, and any input that concerns one stack. `{from: NAME}` takes a value from a variable of the step.",
			perStackEntries(&d.perStack, d.env)},
		{"stack-parallel", "4", "How many stacks run at once.", integer(&d.Parallel, 1, 256)},
		{"changed-since", "", "What to compare with to find changed stacks: a git revision, or `last-deploy` for each stack that is not current. An `up` with `stacks: changed` defaults to `last-deploy`, and other commands to the base of the pull request or push.",
			argument(&d.Select.Since)},
		{"all-stacks", "false", "Let `command: stacks` list every stack, and not only the changed ones.", boolean(&d.Select.All)},
		{"status-issue", "false", "Let `status` keep its report in one GitHub issue.", boolean(&d.Publish.StatusIssue)},
	}
}
