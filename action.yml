# Made from internal/inputs by "make generate".
name: Stackhand
description: Run Pulumi with installs that do not flake, secrets that stay hidden and failures that explain themselves.
branding:
  icon: layers
  color: purple
inputs:
  command:
    description: "What to run: `up` (or `update`), `preview`, `refresh`, `destroy`, `output`, `cancel`, `drift`, `stacks`, `status`, `review`, `authorize` or `comment`. With none, the step only installs."
  stack-name:
    description: "The stack, as `stack`, `org/stack` or `org/project/stack`. For many stacks, it is an optional pattern such as `*-eu`. `review` defaults to `pr-N` for pull request N."
  work-dir:
    description: "The project's folder, or one within it. A relative path starts at the workspace."
    default: "./"
  cloud-url:
    description: "The backend that stores the state, such as `s3://my-state`. `PULUMI_BACKEND_URL` and the project's `backend.url` overrule it, unless it comes from `per-stack`."
  upsert:
    description: "Let `up`, `preview`, `refresh` and `destroy` create the stack if it is missing."
    default: "false"
  secrets-provider:
    description: "How a stack that this step creates encrypts its secrets, such as `awskms://alias/my-key`."
  config-map:
    description: "Config to save to the stack file first, as YAML or JSON. An entry is `key: v` or `key: {value: v, secret: bool, path: bool}`."
  config-file:
    description: "A file to use instead of `Pulumi.STACK.yaml`, relative to `work-dir`."
  config-from:
    description: "Another stack, whose config is copied when `upsert` creates this one, and on every deploy of `review`. With `stacks`, `review` covers the projects that have it."
  review-ttl:
    description: "Let a scheduled or manual `review` also destroy a review stack that has had no `up` for this long, such as `72h` or `7d`."
  remove:
    description: "Remove the stack and its stack file after `destroy` has succeeded."
    default: "false"
  ignore-missing-stack:
    description: "Let `destroy`, `output` and `drift` pass when there is no such stack."
    default: "false"
  refresh:
    description: "Refresh the state as part of `up`, `preview` or `destroy`."
    default: "false"
  run-program:
    description: "Also run the program for a refresh, `drift` or a destroy, so that providers get current config and credentials. This includes `refresh: true` and `destroy-on-exit`."
    default: "false"
  diff:
    description: "Log a detailed diff."
    default: "false"
  expect-no-changes:
    description: "Fail if there are changes. An `up` applies them first, unless it has `forbid` or `require-previewed`. `status` fails if a stack is not current, and `destroy` ignores this."
    default: "false"
  preview-only:
    description: "Only show what `up`, `refresh` or `destroy` would do."
    default: "false"
  target:
    description: "Work only on these resources. Give their URNs one per line, or separated by commas."
  target-dependents:
    description: "Also work on what depends on the targets."
    default: "false"
  exclude:
    description: "Leave these resources alone. Give their URNs as for `target`."
  exclude-dependents:
    description: "Also leave alone what depends on the excluded resources. `destroy` ignores this."
    default: "false"
  exclude-protected:
    description: "Let `destroy` skip protected resources."
    default: "false"
  replace:
    description: "Replace these resources even if they have not changed. Give their URNs as for `target`."
  policyPacks:
    description: "The folders of the policy packs to run, one per line or separated by commas."
  policyPackConfigs:
    description: "The config file of each policy pack, in the same order."
  plan:
    description: "A plan file, relative to `work-dir`. `preview` saves it. `up` obeys it, and changes nothing if it no longer fits."
  continue-on-error:
    description: "Go on with other resources after one has failed."
    default: "false"
  parallel:
    description: "How many resources to work on at once. `0` leaves it to Pulumi."
  message:
    description: "The message for this update in the stack's history."
  color:
    description: "When Pulumi uses colour: `always`, `never`, `raw` or `auto`. Reports and outputs never have any."
    default: "auto"
  suppress-outputs:
    description: "Keep stack outputs out of the log and the reports."
    default: "false"
  suppress-progress:
    description: "Keep progress lines out of the log."
    default: "false"
  debug:
    description: "Log the program's debug messages."
    default: "false"
  log-verbosity:
    description: "The level of Pulumi's own debug log. At 10 and above, that log contains credentials."
  log-flow:
    description: "Pass `log-verbosity` on to plugins."
    default: "false"
  args:
    description: "More arguments for Pulumi. Quote them as in a shell; nothing is expanded. `--stack`, `--cwd`, `--event-log`, `--json`, `--output json` and `--show-secrets` are refused."
  pulumi-version:
    description: "The CLI's version: an npm range such as `^3.200`, `latest`, `dev`, or `pr#N` for the build of a Pulumi pull request. The default is any 3.x that fits the project's `requiredPulumiVersion`. A CLI on PATH is used if it fits."
  pulumi-version-file:
    description: "A file to read `pulumi-version` from, relative to the workspace."
  pulumi-mirror:
    description: "A URL or folder to take the CLI's release files from, instead of the public hosts."
  plugins:
    description: "Plugins to install at a fixed version, such as `aws 6.50.0`. Each line is one such pin: `[kind] name version [server=URL] [sha256=HEX]...`"
  plugins-file:
    description: "A file with more lines for `plugins`, relative to the workspace."
  plugin-mirror:
    description: "A URL or folder to take plugin archives from, instead of their own hosts."
  download-attempts:
    description: "How many times to try each download."
    default: "8"
  download-stall-timeout:
    description: "How long a download may receive nothing before it is tried again."
    default: "30s"
  cache:
    description: "Keep plugins in the Actions cache."
    default: "false"
  install-dependencies:
    description: "Install the program's dependencies from its lock file."
    default: "false"
  install-command:
    description: "A script that installs the dependencies, in place of `install-dependencies`. It runs in `work-dir`, with bash, or PowerShell on Windows."
  oidc-organization:
    description: "Log in to this Pulumi Cloud organization with the job's OIDC token."
  oidc-team:
    description: "Log in as this team of the organization."
  oidc-user:
    description: "Log in as this user of the organization."
  oidc-scope:
    description: "The scope to ask for, such as `admin`. It cannot be used with `oidc-team` or `oidc-user`."
  oidc-expiration:
    description: "How long the Pulumi Cloud token lasts, such as `30m`. A bare number is seconds."
  aws-role:
    description: "Log in to AWS as the role with this ARN, for as long as Pulumi runs. The job needs `id-token: write`, as for the other clouds."
  gcp-identity-provider:
    description: "Log in to Google Cloud through this workload identity provider: `projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER`."
  gcp-service-account:
    description: "The email address of the service account to act as. Without it, the token's subject needs the roles itself."
  azure-client-id:
    description: "Log in to Azure as the app registration or managed identity with this id."
  azure-tenant-id:
    description: "The tenant of `azure-client-id`."
  comment-on-summary:
    description: "Write the report to the job summary."
    default: "true"
  comment-on-pr:
    description: "Post the report as a comment on the run's pull request. An `up` after a merge comments on the merged one."
    default: "false"
  comment-on-pr-number:
    description: "Comment on the pull request with this number, whatever event started the run."
  edit-pr-comment:
    description: "Update the earlier comment for this stack and command instead of adding one."
    default: "true"
  comment-when:
    description: "`always` or `changes`. With `changes`, only a run with changes or a failure adds a comment. An earlier comment is still updated."
    default: "always"
  comment-key:
    description: "Any name. Steps that run the same command on the same stack get separate comments if their keys differ."
  always-include-summary:
    description: "If Pulumi's log is too long for a report, keep its end, which has the summary, instead of its start."
    default: "false"
  github-token:
    description: "The token for GitHub's API, as for comments, issues and approvals, and for fetches if the checkout has no credentials. It is sent only to the hosts of `GITHUB_API_URL` and `GITHUB_SERVER_URL`."
    default: "${{ github.token }}"
  lock-timeout:
    description: "How long to wait if another run has locked the stack, such as `10m`."
    default: "0s"
  require-previewed:
    description: "Let `up` apply only changes that a pull request's preview has shown. Set it on that `preview` too, which then records them in its comment."
    default: "false"
  may-differ:
    description: "Values that `require-previewed` does not compare, such as `**::web tags.build`. Each line is a URN pattern and a property path."
  forbid:
    description: "Changes to refuse, such as `delete **::main-database`. Each line is `create`, `update`, `replace` or `delete` (which includes replacing), and an optional URN pattern."
  require-approvals:
    description: "How many approvals the run's pull request needs before `up` or `destroy` may run. The default is 0, or 1 with `command: comment`."
  accept:
    description: "Codes that lift the refusals which have given them, separated by spaces or commas. The recipes take them from the input of a manual run, or from the repository variable `STACKHAND_ACCEPT`."
  drift-issue:
    description: "Let `drift` open a GitHub issue when the stack has drifted, and close it when the drift is gone."
    default: "false"
  destroy-on-exit:
    description: "Destroy the stack of this `up` when the job ends, and remove it if this step created it. The stack must be new or empty."
    default: "false"
  stacks:
    description: "Run the command on many stacks of the repository, in dependency order: `changed` or `all`. `work-dir` and `stack-name` narrow the choice."
  per-stack:
    description: "Settings for some stacks, as YAML or JSON. A key is a pattern, as in `stack-name`. Its value has `env`, and any input that concerns one stack. `{from: NAME}` takes a value from a variable of the step."
  stack-parallel:
    description: "How many stacks run at once."
    default: "4"
  changed-since:
    description: "What to compare with to find changed stacks: a git revision, or `last-deploy` for each stack that is not current. An `up` with `stacks: changed` defaults to `last-deploy`, and other commands to the base of the pull request or push."
  all-stacks:
    description: "Let `command: stacks` list every stack, and not only the changed ones."
    default: "false"
  status-issue:
    description: "Let `status` keep its report in one GitHub issue."
    default: "false"
outputs:
  output:
    description: "The stdout of the last Pulumi run, with secrets hidden. A long one is cut in the middle, so that it can pass through `env:`."
  stdout-file:
    description: "A file with all of Pulumi's stdout, with secrets hidden."
  stderr-file:
    description: "A file with all of Pulumi's stderr, with secrets hidden."
  stack-outputs:
    description: "All stack outputs as one JSON object, with `\"[secret]\"` for each secret."
  exit-code:
    description: "Pulumi's exit code."
  has-changes:
    description: "`true` or `false`. A changed stack output or option counts. Empty if a preview did not finish."
  change-counts:
    description: "The changes by operation as JSON, such as `{\"create\":3,\"same\":1}`."
  failure-reason:
    description: "The kind of failure, such as `resource` or `locked`. More may be added."
  error-message:
    description: "The cause of a failure, in a few lines."
  accept-code:
    description: "After a gate's refusal: the code of each refused stack, separated by spaces, for the input `accept`."
  report-file:
    description: "A file with the Markdown report."
  result-file:
    description: "A file with the whole result as JSON."
  update-url:
    description: "The link to the update in Pulumi Cloud."
  pulumi-version:
    description: "The CLI's version, without `v`."
  plugin-pins:
    description: "The run's plugins, as lines to paste into `plugins`."
  stack-matrix:
    description: "From `command: stacks`: the selected stacks, as a JSON list of `{work-dir, stack-name, project, reason}`."
  stack-waves:
    description: "From `command: stacks`: the same stacks as a list of lists. Each list can run once the earlier ones are done."
  stack-count:
    description: "How many stacks were selected, by the command or the input `stacks`, or how many `status` has found."
  requested-commit:
    description: "From `command: authorize`: the commit to check out, or nothing if there is nothing to run."
  stack-results:
    description: "With the input `stacks`: a JSON object with `status`, `work-dir`, `has-changes`, `change-counts`, `failure-reason` and `outputs` for each `project/stack`. From `status`, each has `state`, `reason`, `work-dir`, `deployed-commit`, `deployed-at`, `run-url` and `resources`."
runs:
  using: node24
  main: internal/launcher/main.js
  post: internal/launcher/post.js
