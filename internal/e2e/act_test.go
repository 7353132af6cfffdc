//go:build act

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const databasePassword = `it's a "long", {odd} one: 7f3b`

// act runs a workflow of the job's workspace, with everything on loopback, and returns its log.
func act(t *testing.T, job *testlab.Job, event, workflow string) (log string, passed bool) {
	job.Write(".github/workflows/test.yml", workflow)
	copyLauncher(t, job.Workspace)
	isCommitted := testlab.Exists(job.Workspace+"/.git") && testlab.Git(t, job.Workspace, "status", "--porcelain") == ""
	if !isCommitted {
		testlab.Commit(t, job.Workspace)
	}
	return actOnFile(t, job, event, "test.yml")
}

// actOnFile runs one of the workspace's committed workflows, with more flags for act.
func actOnFile(t *testing.T, job *testlab.Job, event, file string, flags ...string) (log string, passed bool) {
	cmd := exec.Command(testlab.Tool(t, "act")+"/act", event, "--workflows", ".github/workflows/"+file, "--eventpath", job.Env["GITHUB_EVENT_PATH"],
		"--platform", "ubuntu-latest=-self-hosted", "--platform", "self-hosted=-self-hosted",
		"--secret", "DATABASE_PASSWORD="+databasePassword, "--secret", "KUBECONFIG="+job.Env["KUBECONFIG_FOR_ACT"],
		"--action-offline-mode", "--container-daemon-socket", "-", "--action-cache-path", job.Root+"/act",
		"--cache-server-addr", "127.0.0.1", "--cache-server-path", job.Root+"/act-cache",
		// The runtime token, which the cache needs, comes only with the artifact server. Nothing calls that, so any port will do.
		"--artifact-server-addr", "127.0.0.1", "--artifact-server-port", "0", "--artifact-server-path", job.Root+"/act-artifacts",
		"--secret", "GITHUB_TOKEN="+testlab.WorkflowToken, "--secret", "PULUMI_CONFIG_PASSPHRASE=open sesame",
		"--env", "GITHUB_API_URL="+job.GitHub.URL, "--env", "GITHUB_REPOSITORY=octo/infra")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Dir = job.Workspace
	cmd.Env = []string{"ACT_DISABLE_VERSION_CHECK=1"}
	for _, entry := range job.Env.List() {
		if !strings.HasPrefix(entry, "GITHUB_") && !strings.HasPrefix(entry, "RUNNER_TEMP") && !strings.HasPrefix(entry, "KUBECONFIG") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	printed, err := cmd.CombinedOutput()
	return string(printed), err == nil
}

func actPasses(t *testing.T, job *testlab.Job, event, workflow string) string {
	t.Helper()
	log, passed := act(t, job, event, workflow)
	require.True(t, passed, log)
	return log
}

// steps is a workflow whose first job has the given steps. More jobs may follow them.
func steps(job *testlab.Job, text string) string {
	return fmt.Sprintf("on: push\nenv: {PULUMI_BACKEND_URL: 'file://%s'}\njobs:\n  first:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v7%s", job.State, text)
}

func TestOutputsReachALaterStepAndJobUnderAct(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("a: {}", `outputs: {id: "${a.id}"}`)
	log := actPasses(t, job, "push", steps(job, `
      - uses: ./
        with: {command: preview, stack-name: dev, upsert: true}
      - id: up
        uses: ./
        with: {command: up, stack-name: dev}
      - run: echo "step got ${{ steps.up.outputs.id }}, the CLI $(pulumi stack output id)"
    outputs:
      id: ${{ steps.up.outputs.id }}
  second:
    needs: first
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - id: read
        uses: ./
        with: {command: output, stack-name: dev}
      - run: echo "job got ${{ needs.first.outputs.id }} and read ${{ steps.read.outputs.id }}"
      - uses: ./
        with: {command: destroy, stack-name: dev, remove: true}
`))
	assert.Contains(t, log, "| step got a, the CLI a")
	assert.Contains(t, log, "| job got a and read a")
	assert.NoFileExists(t, stateFile(job))
}

func TestDocumentedCompositeUnderAct(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("outputs: {url: the-address}")
	job.Write(".github/actions/deploy/action.yml", recipe(t, job, "Deploy a stack"))
	log := actPasses(t, job, "push", steps(job, `
      - id: deploy
        uses: ./.github/actions/deploy
        with: {stack: dev}
      - run: echo "Deployed to ${{ fromJSON(steps.deploy.outputs.stack-outputs).url }}"
`))
	assert.Contains(t, log, "| Deployed to the-address")
}

func TestCacheVersion1UnderAct(t *testing.T) {
	job := newPassphraseJob(t)
	host := providerHost(t)
	programFrom(job, host.URL, "a: {}")
	workflow := steps(job, "\n      - uses: ./\n        with: {command: up, stack-name: dev, upsert: true, cache: true}\n")
	actPasses(t, job, "push", workflow)
	job.RemovePlugins()
	assert.Contains(t, actPasses(t, job, "push", workflow), "Restored testbed 1.0.0 from the cache")
	assert.Len(t, host.Requests(), 1)
}

func TestDocumentedMatrixUnderAct(t *testing.T) {
	job := newPassphraseJob(t)
	workflow := examples(t, job)["Matrix"]
	follower := func(name, upstream string) {
		addProject(job, name, reads(upstream), fmt.Sprintf(`outputs: {chain: '${%s.outputs["chain"]}>%s'}`, upstream, name))
		job.Write(name+"/stackhand.yaml", "after: "+upstream)
	}
	addProject(job, "net", "outputs: {chain: net}")
	follower("db", "net")
	actPasses(t, job, "push", workflow)
	assert.Equal(t, "net>db", job.Pulumi("stack", "output", "chain", "--stack=organization/db/dev"))
	assert.NotContains(t, actPasses(t, job, "push", workflow), "Updating (dev)", "nothing has changed")

	addProject(job, "net", "outputs: {chain: other}")
	follower("app", "db")
	log, passed := act(t, job, "push", workflow)
	assert.False(t, passed)
	assert.Contains(t, log, "more than two waves")
	assert.NotContains(t, log, "Updating (dev)")
}

func TestDocumentedReviewStacksUnderAct(t *testing.T) {
	job := newJob(t)
	workflow := examples(t, job)["Review stacks"]
	job.Program("config: {size: {type: string}}", `site: {zone: "${pulumi.stack}"}`)
	job.Pulumi("stack", "init", "staging")
	job.Pulumi("config", "set", "size", "small")
	pull := map[string]any{"number": 7, "head": map[string]any{"repo": map[string]any{"full_name": "octo/infra"}}}
	job.OnOtherPullRequest(7)
	job.On("pull_request", "", map[string]any{"action": "opened", "number": 7, "pull_request": pull})
	actPasses(t, job, "pull_request", workflow)
	assert.Equal(t, []string{"site@pr-7"}, job.Boxes())

	job.GitHub.ChangePull(7, func(pull *testlab.Pull) { pull.IsClosed = true })
	job.On("schedule", "", map[string]any{})
	actPasses(t, job, "schedule", workflow)
	assert.Empty(t, job.Boxes())
	require.Len(t, job.GitHub.Comments, 1)
	assert.Contains(t, job.GitHub.Comments[0].Body, "destroyed and removed")
}

func TestDocumentedCommandsUnderAct(t *testing.T) {
	job := newJob(t)
	// act has its own checkout only for a step without a ref, and finds "./" only after one. The workspace is the right commit.
	workflow := strings.NewReplacer(
		"queue: max", "", // This key is newer than act.
		"        with:\n          ref: ${{ steps.authorize.outputs.requested-commit }}\n", "",
		"    steps:\n", "    steps:\n      - uses: actions/checkout@v7\n",
	).Replace(examples(t, job)["Commands"])
	job.Write(".github/workflows/test.yml", workflow)
	copyLauncher(t, job.Workspace)
	addProject(job, "app")
	job.Pulumi("stack", "init", "dev", "--cwd", "app")
	main := testlab.Commit(t, job.Workspace)
	testlab.Git(t, job.Root, "clone", "--bare", job.Workspace, "origin.git")
	testlab.Git(t, job.Workspace, "remote", "add", "origin", job.Root+"/origin.git")
	addProject(job, "app", "web: {}")
	head := testlab.Commit(t, job.Workspace)
	job.GitHub.ChangePull(7, func(pull *testlab.Pull) { *pull = testlab.Pull{Head: head, Base: main} })
	job.GitHub.Review(7, "writer", "APPROVED")
	for _, text := range []string{"/pulumi help", "/pulumi preview", "/Pulumi up"} {
		job.On("issue_comment", "", job.GitHub.Say(7, testlab.Author, text))
		actPasses(t, job, "issue_comment", workflow)
	}
	assert.Equal(t, []string{"web"}, job.Boxes())
	assert.Equal(t, "success", job.GitHub.Statuses[len(job.GitHub.Statuses)-1].State)
}
