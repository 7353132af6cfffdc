//go:build act

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/testlab"
)

// act runs a workflow of the job's workspace, with everything on loopback, and returns its log.
func act(t *testing.T, job *testlab.Job, event, workflow string) (log string, passed bool) {
	job.Write(".github/workflows/test.yml", workflow)
	copyLauncher(t, job.Workspace)
	testlab.Commit(t, job.Workspace)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, listener.Close())
	cmd := exec.Command(testlab.Tool(t, "act")+"/act", event, "--workflows", ".github/workflows/test.yml", "--eventpath", job.Env["GITHUB_EVENT_PATH"],
		"--platform", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--container-daemon-socket", "-", "--action-cache-path", job.Root+"/act",
		"--cache-server-addr", "127.0.0.1", "--cache-server-path", job.Root+"/act-cache",
		// The runtime token, which the cache needs, comes only with the artifact server.
		"--artifact-server-addr", "127.0.0.1", "--artifact-server-port", port, "--artifact-server-path", job.Root+"/act-artifacts",
		"--secret", "GITHUB_TOKEN="+testlab.WorkflowToken, "--secret", "PULUMI_CONFIG_PASSPHRASE=open sesame",
		"--env", "GITHUB_API_URL="+job.GitHub.URL, "--env", "GITHUB_REPOSITORY=octo/infra")
	cmd.Dir = job.Workspace
	cmd.Env = []string{"ACT_DISABLE_VERSION_CHECK=1"}
	for _, entry := range job.Env.List() {
		if !strings.HasPrefix(entry, "GITHUB_") && !strings.HasPrefix(entry, "RUNNER_TEMP") {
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
	job := newJob(t)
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
	job := newJob(t)
	job.Program("outputs: {url: the-address}")
	documented := examples(t, job)
	job.Write(".github/actions/deploy/action.yml", documented["Deploy"])
	assert.Contains(t, actPasses(t, job, "push", documented["Deploy through the wrapper"]), "| Deployed to the-address")
}

func TestCacheVersion1UnderAct(t *testing.T) {
	job := newJob(t)
	host := providerHost(t)
	programFrom(job, host.URL, "a: {}")
	workflow := steps(job, "\n      - uses: ./\n        with: {command: up, stack-name: dev, upsert: true, cache: true}\n")
	actPasses(t, job, "push", workflow)
	job.RemovePlugins()
	assert.Contains(t, actPasses(t, job, "push", workflow), "Restored testbed 1.0.0 from the cache")
	assert.Len(t, host.Requests(), 1)
}

func TestDocumentedMonorepoWorkflowUnderAct(t *testing.T) {
	job := newJob(t)
	workflow := examples(t, job)["Stacks"]
	project := func(name, upstream, value string) {
		lines := []string{fmt.Sprintf("outputs: {chain: %q}", value)}
		if upstream != "" {
			lines = []string{
				`ref: {type: pulumi:pulumi:StackReference, properties: {name: "organization/` + upstream + `/${pulumi.stack}"}}`,
				fmt.Sprintf(`outputs: {chain: "${ref.outputs[\"chain\"]}>%s"}`, value),
			}
		}
		job.Write(name+"/Pulumi.yaml", testlab.Program(name, "", lines...))
		job.Write(name+"/Pulumi.prod.yaml", "")
	}
	chain := func() string { return job.Pulumi("stack", "output", "chain", "--stack=organization/app/prod") }
	project("net", "", "net")
	project("db", "net", "db")
	project("app", "db", "app")
	testlab.Commit(t, job.Workspace)
	testlab.Git(t, job.Root, "init", "--bare", "origin.git")
	testlab.Git(t, job.Workspace, "remote", "add", "origin", job.Root+"/origin.git")
	actPasses(t, job, "push", workflow)
	assert.Equal(t, "net>db>app", chain())
	assert.NotContains(t, actPasses(t, job, "push", workflow), "Updating (prod)", "nothing has changed")

	base := testlab.Git(t, job.Workspace, "rev-parse", "HEAD")
	project("db", "net", "db2")
	payload, _ := json.Marshal(map[string]any{"pull_request": map[string]any{"number": testlab.PullNumber, "base": map[string]string{"sha": base}}})
	require.NoError(t, os.WriteFile(job.Env["GITHUB_EVENT_PATH"], payload, 0o600))
	actPasses(t, job, "pull_request", workflow)
	assert.Len(t, job.GitHub.Comments, 2)

	job.On("push", "", map[string]any{})
	assert.Equal(t, 2, strings.Count(actPasses(t, job, "push", workflow), "| Updating (prod)"))
	assert.Equal(t, "net>db2>app", chain())

	project("net", "", "net2")
	project("web", "app", "web")
	log, passed := act(t, job, "push", workflow)
	assert.False(t, passed)
	assert.Contains(t, log, "more than three waves")
	assert.Equal(t, "net>db2>app", chain())
}
