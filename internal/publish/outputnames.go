package publish

// StepOutput is one of the action's own outputs.
type StepOutput struct{ Name, Description string }

// Outputs describes the action's outputs. Each stack output is one too, under its own name.
var Outputs = []StepOutput{
	{"output", "The stdout of the last Pulumi run, with secrets hidden. A long one is cut in the middle, so that it can pass through `env:`."},
	{"stdout-file", "A file with all of Pulumi's stdout, with secrets hidden."},
	{"stderr-file", "A file with all of Pulumi's stderr, with secrets hidden."},
	{"stack-outputs", "All stack outputs as one JSON object, with `\"[secret]\"` for each secret."},
	{"exit-code", "Pulumi's exit code."},
	{"has-changes", "`true` or `false`. A changed stack output or option counts. Empty if a preview did not finish."},
	{"change-counts", "The changes by operation as JSON, such as `{\"create\":3,\"same\":1}`."},
	{"failure-reason", "The kind of failure, such as `resource` or `locked`. More may be added."},
	{"error-message", "The cause of a failure, in a few lines."},
	{"accept-code", "After a gate's refusal: the code of each refused stack, separated by spaces, for the input `accept`."},
	{"report-file", "A file with the Markdown report."},
	{"result-file", "A file with the whole result as JSON."},
	{"update-url", "The link to the update in Pulumi Cloud."},
	{"pulumi-version", "The CLI's version, without `v`."},
	{"plugin-pins", "The run's plugins, as lines to paste into `plugins`."},
	{"stack-matrix", "From `command: stacks`: the selected stacks, as a JSON list of `{work-dir, stack-name, project, reason}`."},
	{"stack-waves", "From `command: stacks`: the same stacks as a list of lists. Each list can run once the earlier ones are done."},
	{"stack-count", "How many stacks were selected, by the command or the input `stacks`, or how many `status` has found."},
	{"requested-commit", "From `command: authorize`: the commit to check out, or nothing if there is nothing to run."},
	{"stack-results", "With the input `stacks`: a JSON object with `status`, `work-dir`, `has-changes`, `change-counts`, `failure-reason` and `outputs` for each `project/stack`. From `status`, each has `state`, `reason`, `work-dir`, `deployed-commit`, `deployed-at`, `run-url` and `resources`."},
}
