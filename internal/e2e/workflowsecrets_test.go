package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const (
	workflowPath = ".github/workflows/infra.yml"
	workflowText = `on: pull_request
env: {OF_WORKFLOW: "${{ secrets['A'] }}", RELEASE: "${{ vars.RELEASE }}"}
jobs:
  deploy:
    env: {OF_JOB: "https://hooks.example/${{ secrets.B }}/deploy"}
    steps:
      - uses: ./.github/actions/deploy
        env: {OF_STEP: "${{ secrets.C }}"}
        with: {dog: "${{ secrets.D }}"}
`
	compositeText = `runs:
  using: composite
  steps:
    - uses: acme/stackhand@v1
      with: {config-map: "dog: ${{ inputs.dog }}"}
`
	readsItsSurroundings = `const names = ["OF_WORKFLOW", "OF_JOB", "OF_STEP", "EXPORTED", "RELEASE", "BUILT"];
const values = [...names.map(name => process.env[name]), new pulumi.Config().require("dog")];
new Box("a", {content: values});
export const all = values.join(" ");`
	workflowSecrets = "tea for two|sunshine|moonlight|9fK2xQ7LmZp4Rt8Vb1Nc6Wd3|starlight"
	release         = "7Hq2Lw9Zr4Xc8Mv1"
)

var fromWorkflow = with{"config-map": "dog: starlight", "comment-on-pr": "true"}

func newJobOfWorkflow(t *testing.T) *testlab.Job {
	job := newJob(t)
	job.TypeScript(readsItsSurroundings)
	job.Write(workflowPath, workflowText)
	job.Write(".github/actions/deploy/action.yml", compositeText)
	job.Env = job.Env.With(map[string]string{
		"GITHUB_WORKFLOW_REF": "octo/infra/" + workflowPath + "@refs/heads/main", "GITHUB_JOB": "deploy",
		"GITHUB_WORKFLOW_SHA": testlab.Commit(t, job.Workspace),
		"OF_WORKFLOW":         "tea for two", "OF_JOB": "https://hooks.example/sunshine/deploy", "OF_STEP": "moonlight",
		"EXPORTED": "9fK2xQ7LmZp4Rt8Vb1Nc6Wd3", "RELEASE": release, "BUILT": "shop@sha256:" + strings.Repeat("9f86d081", 8),
	})
	return job
}

func TestWorkflowSecretsAreHiddenAndPlainValuesCompared(t *testing.T) {
	job := newJobOfWorkflow(t)
	job.Write(workflowPath, strings.ReplaceAll(workflowText, "secrets", "vars")) // A pull request's copy proves nothing.
	job.Wrap(`echo "$*" >>../arguments; exec "$REAL" "$@"`)
	gated := with{"require-previewed": "true"}
	job.OnOtherPullRequest(3)
	preview := job.Pass("preview", fromWorkflow, gated)
	assert.NotRegexp(t, workflowSecrets, everythingOf(job, preview)+testlab.Read(t, job.Root+"/arguments"))
	for _, plain := range []string{release, job.Env["BUILT"], "https://hooks.example/***/deploy"} {
		assert.Contains(t, job.GitHub.Comments[0].Body, plain)
	}
	assert.Equal(t, "sunshine "+job.Env["EXPORTED"], job.Masked("sunshine "+job.Env["EXPORTED"]), "nothing is masked for later steps")

	job.Merge(3)
	job.Env["RELEASE"] = "Zr4Xc8Mv17Hq2Lw9"
	job.Fail("not-previewed", "up", fromWorkflow, gated)
	job.Env["RELEASE"] = release
	job.Env["OF_STEP"] = "rotated moonlight"
	up := job.Pass("up", fromWorkflow, gated)
	assert.NotRegexp(t, workflowSecrets, everythingOf(job, up))
	assert.Contains(t, up.Outputs["all"], "starlight", "the output of its own name has the real value")

	testlab.Write(t, job.Cloud+"/a.box", `["edited by hand", "tea for two"]`)
	job.Pass("drift", fromWorkflow, with{"drift-issue": "true"})
	assert.Contains(t, job.GitHub.Issues[0].Body, "edited by hand")
	assert.NotRegexp(t, workflowSecrets, job.GitHub.Issues[0].Body)
}

func TestWorkflowThatTheCheckoutLacks(t *testing.T) {
	job := newJobOfWorkflow(t)
	job.OnPullRequest("abc1234")
	origin := job.Root + "/origin"
	job.Shell("mv .git " + origin + " && echo '[not: yaml' >" + workflowPath)
	testlab.Commit(t, job.Workspace)
	isUnderstood := func(how string) {
		step := job.Pass("preview", fromWorkflow)
		assert.NotRegexp(t, workflowSecrets, everythingOf(job, step), how)
		assert.Contains(t, step.Summary, release, how)
	}

	step := job.Pass("preview", fromWorkflow)
	assert.NotRegexp(t, job.Env["EXPORTED"]+"|"+release, everythingOf(job, step), "without the file, nothing random is known to be plain")
	assert.Contains(t, step.Summary, job.Env["BUILT"])

	job.GitHub.Change(func() { job.GitHub.Files = with{job.Env["GITHUB_WORKFLOW_SHA"] + ":" + workflowPath: workflowText} })
	isUnderstood("through the API")

	job.GitHub.Change(func() { job.GitHub.Files = nil })
	testlab.Git(t, job.Workspace, "remote", "add", "origin", "file://"+origin)
	isUnderstood("by a fetch")
}
