//go:build act

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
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
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, listener.Close())
	cmd := exec.Command(testlab.Tool(t, "act")+"/act", event, "--workflows", ".github/workflows/"+file, "--eventpath", job.Env["GITHUB_EVENT_PATH"],
		"--platform", "ubuntu-latest=-self-hosted", "--platform", "self-hosted=-self-hosted",
		"--secret", "DATABASE_PASSWORD="+databasePassword, "--secret", "KUBECONFIG="+job.Env["KUBECONFIG_FOR_ACT"],
		"--action-offline-mode", "--container-daemon-socket", "-", "--action-cache-path", job.Root+"/act",
		"--cache-server-addr", "127.0.0.1", "--cache-server-path", job.Root+"/act-cache",
		// The runtime token, which the cache needs, comes only with the artifact server.
		"--artifact-server-addr", "127.0.0.1", "--artifact-server-port", port, "--artifact-server-path", job.Root+"/act-artifacts",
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
	job.Write(".github/actions/deploy/action.yml", documented["Deploy a stack"])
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

func TestDocumentedMatrixUnderAct(t *testing.T) {
	job := newJob(t)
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

// typeScriptMonorepo is an npm workspace. Its projects share a library, and db reads an output of net.
func typeScriptMonorepo(t *testing.T, job *testlab.Job) {
	// There is no registry to install the SDK from. Node finds it here, above each checkout that act makes.
	require.NoError(t, os.Symlink(testlab.Tool(t, "node-sdk")+"/node_modules", job.Root+"/node_modules"))
	tools := testlab.Root() + "/testdata/tools/node-sdk/"
	testlab.WriteAll(t, job.Workspace, map[string]string{
		".gitignore":         "node_modules\n",
		".npmrc":             "offline=true\naudit=false\nfund=false\nignore-scripts=true\nupdate-notifier=false\n",
		"package.json":       `{"name": "root", "workspaces": ["infra/*", "lib"]}`,
		"lib/package.json":   `{"name": "lib", "version": "1.0.0", "main": "index.ts"}`,
		"lib/box.ts":         testlab.Read(t, tools+"box.ts"),
		"lib/index.ts":       `export * from "./box"; export const region = "eu";`,
		"infra/net/index.ts": `import { region } from "lib"; export const zone = region + "-1";`,
		"infra/db/index.ts": `import * as pulumi from "@pulumi/pulumi"; import { Box } from "lib";
const net = new pulumi.StackReference(["organization", "net", pulumi.getStack()].join("/"));
new Box(pulumi.getStack(), {zone: net.requireOutput("zone")});`,
	})
	for _, name := range []string{"net", "db"} {
		testlab.WriteAll(t, job.Workspace+"/infra/"+name, map[string]string{
			"Pulumi.yaml": "name: " + name + "\nruntime: nodejs\n", "Pulumi.staging.yaml": "", "Pulumi.production.yaml": "",
			"package.json":  fmt.Sprintf(`{"name": %q, "version": "1.0.0", "dependencies": {"lib": "*"}}`, name),
			"tsconfig.json": testlab.Read(t, tools+"tsconfig.json"),
		})
	}
	addNpm(t, job, "")
	job.Shell("npm install --package-lock-only")
}

func TestDocumentedMonorepoWorkflowUnderAct(t *testing.T) {
	job := newJob(t)
	s3 := testlab.NewS3(job)
	job.Env["PULUMI_NODEJS_TRANSPILE_ONLY"] = "true"
	workflow := examples(t, job)["Stacks"]
	typeScriptMonorepo(t, job)
	log := actPasses(t, job, "push", workflow)
	assert.Equal(t, []string{"production@eu-1", "staging@eu-1"}, job.Boxes())
	assert.Equal(t, 2, strings.Count(log, "Running npm ci"), "once in each job")

	base := testlab.Git(t, job.Workspace, "rev-parse", "HEAD")
	job.Write("lib/index.ts", `export * from "./box"; export const region = "us";`)
	job.On("pull_request", "", map[string]any{"pull_request": map[string]any{"number": testlab.PullNumber, "base": map[string]string{"sha": base}}})
	actPasses(t, job, "pull_request", workflow)
	require.Len(t, job.GitHub.Comments, 1)
	assert.Contains(t, job.GitHub.Comments[0].Body, "preview of 4 stacks · 2 to replace")

	job.On("push", "", map[string]any{})
	actPasses(t, job, "push", workflow)
	assert.Equal(t, []string{"production@us-1", "staging@us-1"}, job.Boxes())
	assert.NotContains(t, actPasses(t, job, "push", workflow), "up started", "nothing has changed")
	assert.Empty(t, s3.Locks())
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

func TestDocumentedApprovalsUnderAct(t *testing.T) {
	job := newJob(t)
	workflow := examples(t, job)["Approved deploy"]
	job.Program("a: {}")
	job.Pulumi("stack", "init", "prod")
	job.GitHub.Change(func() {
		job.GitHub.Head = "head"
		job.GitHub.Merged = true
	})
	log, passed := act(t, job, "push", workflow)
	assert.False(t, passed)
	assert.Contains(t, log, "has 0 of the 1 approvals")

	approval := []testlab.Review{{User: testlab.User{Login: "writer"}, State: "APPROVED", Commit: "head"}}
	job.GitHub.Change(func() {
		job.GitHub.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/reviews") {
				serve = testlab.Answer(http.StatusOK, approval)
			}
			serve.ServeHTTP(w, r)
		}
	})
	actPasses(t, job, "push", workflow)
	assert.Equal(t, []string{"a"}, job.Boxes())
}

func TestDocumentedCommandsUnderAct(t *testing.T) {
	job := newJob(t)
	// act has its own checkout only for a step without a ref, and finds "./" only after one. The workspace is the right commit.
	workflow := strings.NewReplacer(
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
