# Made from internal/inputs by "make generate".
name: Stackhand
description: Run Pulumi with installs that do not flake, secrets that stay hidden and failures that explain themselves.
branding:
  icon: layers
  color: purple
inputs:
  command:
    description: "`up` (or `update`), `preview`, `refresh`, `destroy`, `output`, `cancel`, `drift`, `stacks`, `review`, `authorize` or `comment`. With none, the step only installs."
  stack-name:
    description: "`stack`, `org/stack` or `org/project/stack`. For many stacks, an optional pattern. For `review`, `pr-N` by default."
  work-dir:
    description: "The project's folder, or one within it: absolute, or relative to the workspace."
    default: "./"
  cloud-url:
    description: "The backend. The login and the selected stack last for later steps."
  upsert:
    description: "Create the stack if it is missing."
    default: "false"
  secrets-provider:
    description: "The secrets provider of a stack that `upsert` creates."
  config-map:
    description: "Config to save to the stack file, as YAML or JSON: `{key: v}` or `{key: {value: v, secret: bool, path: bool}}`."
  config-file:
    description: "Use this stack file, relative to `work-dir`."
  config-from:
    description: "Copy config from this stack into a stack that `upsert` creates, or on every `review`."
  review-ttl:
    description: "Let the sweep of `review` also destroy a stack that has not been deployed for this long, such as `72h` or `7d`."
  remove:
    description: "Remove the stack after a real `destroy`."
    default: "false"
  ignore-missing-stack:
    description: "Let `destroy` and `output` pass when there is no such stack."
    default: "false"
  refresh:
    description: "Refresh the state first."
    default: "false"
  run-program:
    description: "Run the program for `refresh`, `drift`, `destroy`, `refresh: true` and `destroy-on-exit`, so that providers get its present config and credentials."
    default: "false"
  diff:
    description: "Log a detailed diff."
    default: "false"
  expect-no-changes:
    description: "Fail if there are changes. An `up` fails after it has applied them."
    default: "false"
  preview-only:
    description: "Only show what `up`, `refresh` or `destroy` would do."
    default: "false"
  target:
    description: "URNs to work on, one a line or comma-separated."
  target-dependents:
    description: "Also work on what depends on the targets."
    default: "false"
  exclude:
    description: "URNs to leave alone."
  exclude-dependents:
    description: "Also leave alone what depends on the excluded resources. `destroy` has no such flag."
    default: "false"
  exclude-protected:
    description: "Let `destroy` skip protected resources."
    default: "false"
  replace:
    description: "URNs to replace."
  policyPacks:
    description: "Policy packs to run, one a line or comma-separated."
  policyPackConfigs:
    description: "The config file of each policy pack."
  plan:
    description: "A plan file, relative to `work-dir`. `preview` saves it; `up` obeys it, and changes nothing if it no longer fits."
  continue-on-error:
    description: "Go on with other resources after one has failed."
    default: "false"
  parallel:
    description: "How many resources to work on at once. `0` leaves it to Pulumi."
  message:
    description: "The update's message."
  color:
    description: "`always`, `never`, `raw` or `auto`. Only the log keeps colour."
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
    description: "Pulumi's own log level. From 10 on it prints credentials."
  log-flow:
    description: "Pass the log level on to plugins."
    default: "false"
  args:
    description: "More arguments, split as shell words and never given to a shell. `--stack`, `--cwd`, `--event-log`, `--json`, `--output json` and `--show-secrets` are refused."
  pulumi-version:
    description: "An npm range, `latest`, `dev` or `pr#N`. By default any 3.x that fits the project's `requiredPulumiVersion`. A fitting CLI on PATH is used."
  pulumi-version-file:
    description: "A file that holds `pulumi-version`, relative to the workspace."
  pulumi-mirror:
    description: "A URL or folder with the CLI's release files. It replaces the other hosts."
  plugins:
    description: "Pins, one a line: `[kind] name version [server=URL] [sha256=HEX]...`"
  plugins-file:
    description: "A file of pins, relative to the workspace."
  plugin-mirror:
    description: "A URL or folder with plugin archives. It replaces the other hosts."
  download-attempts:
    description: "Tries for each file."
    default: "8"
  download-stall-timeout:
    description: "How long a transfer may be silent."
    default: "30s"
  cache:
    description: "Keep plugins in the Actions cache."
    default: "false"
  install-dependencies:
    description: "Install the program's dependencies from its lock file."
    default: "false"
  install-command:
    description: "Install the dependencies with this script instead, in `work-dir`."
  oidc-organization:
    description: "Log in to this Pulumi Cloud organization with the job's OIDC token."
  oidc-team:
    description: "Ask for a token of this team."
  oidc-user:
    description: "Ask for a token of this user."
  oidc-scope:
    description: "The scope of the organization's token, such as `admin`."
  oidc-expiration:
    description: "How long the token lasts, such as `30m`. A bare number is seconds."
  comment-on-summary:
    description: "Write the job summary."
    default: "true"
  comment-on-pr:
    description: "Comment on the event's pull request. An `up` after a merge comments on the merged one."
    default: "false"
  comment-on-pr-number:
    description: "Comment on this pull request, on any event."
  edit-pr-comment:
    description: "Update the earlier comment for this stack instead of adding one."
    default: "true"
  comment-when:
    description: "`always`, or `changes`: post only for changes or a failure, but still update an earlier comment."
    default: "always"
  comment-key:
    description: "Tells apart the comments of several runs on one stack."
  always-include-summary:
    description: "Cut a report's long log from the front instead of the end."
    default: "false"
  github-token:
    description: "The token for comments and issues. It goes only to the host of `GITHUB_API_URL`."
    default: "${{ github.token }}"
  lock-timeout:
    description: "How long to wait for another run's lock."
    default: "0s"
  require-previewed:
    description: "On `preview`, record the changes in the comment. On `up`, apply only those."
    default: "false"
  may-differ:
    description: "Values that `require-previewed` does not compare, such as build numbers. One rule a line: a URN pattern and a property path."
  forbid:
    description: "Rules, one a line: `create`, `update`, `replace` or `delete` (which includes replacing), and an optional URN pattern."
  require-approvals:
    description: "How many approvals of the pull request `up` and `destroy` need. By default 0, and 1 for `comment`."
  drift-issue:
    description: "Let `drift` keep one GitHub issue for the stack."
    default: "false"
  destroy-on-exit:
    description: "After `up` on a new or empty stack, destroy it when the job ends. A new stack is also removed."
    default: "false"
  stacks:
    description: "`changed` or `all`: run the command on those stacks of the repository, in order. `work-dir` and `stack-name` narrow them."
  stack-parallel:
    description: "How many stacks run at once."
    default: "4"
  changed-since:
    description: "What a stack is compared with: a git revision, or `last-deploy`. By default the event's base, and `last-deploy` for `up` with `stacks: changed`."
  all-stacks:
    description: "Let `command: stacks` list every stack."
    default: "false"
outputs:
  output:
    description: "Pulumi's stdout, redacted, and cut in the middle so that it can pass through `env:`."
  stdout-file:
    description: "A file with all of Pulumi's stdout, redacted."
  stderr-file:
    description: "A file with all of Pulumi's stderr, redacted."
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
    description: "From `stacks`: a JSON list of `{work-dir, stack-name, project, reason}`."
  stack-waves:
    description: "From `stacks`: the same as a list of lists, in deploy order."
  stack-count:
    description: "How many stacks were selected, by the command or the input `stacks`."
  requested-commit:
    description: "From `authorize`: the commit to check out, or nothing if there is nothing to run."
  stack-results:
    description: "With the input `stacks`: a JSON object with `status`, `work-dir`, `has-changes`, `change-counts`, `failure-reason` and `outputs` for each `project/stack`."
runs:
  using: node24
  main: internal/launcher/main.js
  post: internal/launcher/post.js
