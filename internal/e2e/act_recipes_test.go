//go:build act

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// recipe is a documented workflow.
func recipe(t *testing.T, job *testlab.Job, name string) string {
	workflow := examples(t, job)[name]
	require.NotEmpty(t, workflow, name)
	return workflow
}

func onPullRequestUnderAct(job *testlab.Job) {
	job.On("pull_request", "", map[string]any{"pull_request": map[string]any{"number": testlab.PullNumber}})
}

// followGuide runs the commands of the getting-started page as they are written. backend picks its first or second way.
func followGuide(t *testing.T, job *testlab.Job, backend int, workflow string) {
	localize := strings.NewReplacer("s3://my-state", job.Backend, "my-org", "octo")
	blocks := shellBlock.FindAllStringSubmatch(localize.Replace(testlab.Read(t, testlab.Root()+"/docs/getting-started.md")), -1)
	require.Len(t, blocks, 5)
	workflow = localize.Replace(workflow)
	job.Env = job.Env.With(map[string]string{"GIT_AUTHOR_NAME": "test", "GIT_COMMITTER_NAME": "test", "EMAIL": "test@example.com"})
	job.Shell("git init --bare ../origin.git && git clone ../origin.git .")
	job.Shell(blocks[0][1])
	job.Shell(blocks[1+backend][1])
	// The runner has neither the reader's token nor their login.
	delete(job.Env, "PULUMI_ACCESS_TOKEN")
	require.NoError(t, os.Remove(job.Home+"/credentials.json"))
	job.Shell(blocks[3][1])
	assert.Contains(t, actPasses(t, job, "push", workflow), `greeting: "hello"`)

	job.Shell(blocks[4][1])
	onPullRequestUnderAct(job)
	actPasses(t, job, "pull_request", workflow)
	require.Len(t, job.GitHub.Comments, 1)
	assert.Contains(t, job.GitHub.Comments[0].Body, `+ greeting: "hello, world"`)

	job.GitHub.Change(func() { job.GitHub.Merged = true })
	job.On("push", "", map[string]any{})
	actPasses(t, job, "push", workflow)
	require.Len(t, job.GitHub.Comments, 2)
	assert.Contains(t, job.GitHub.Comments[1].Body, "hello, world")
}

func TestGettingStartedOnPulumiCloudUnderAct(t *testing.T) {
	job := newPassphraseJob(t)
	cloud := testlab.NewCloud(t)
	job.Env = job.Env.With(cloud.OIDCEnv())
	job.Env["PULUMI_API"] = cloud.URL
	job.Env["PULUMI_ACCESS_TOKEN"] = testlab.CloudToken
	followGuide(t, job, 0, recipe(t, job, "Pulumi on Pulumi Cloud"))
	assert.Equal(t, "urn:pulumi:token-type:access_token:organization", cloud.Exchange["requested_token_type"])
}

func TestGettingStartedOnS3UnderAct(t *testing.T) {
	job := newPassphraseJob(t)
	issuer := testlab.NewIssuer(job, time.Hour)
	testlab.NewS3(job, issuer.Trust()...)
	followGuide(t, job, 1, strings.ReplaceAll(recipe(t, job, "Pulumi on S3"), "${{ vars.AWS_ROLE_ARN }}", issuer.Role))
	assert.Len(t, issuer.Tokens(), 3)
	assert.Contains(t, job.Shell("git ls-files"), "Pulumi.dev.yaml")
}

func TestKubernetesRecipeUnderAct(t *testing.T) {
	job := newJob(t)
	cluster := testlab.NewCluster(job)
	job.Env["KUBECONFIG_FOR_ACT"] = cluster.Kubeconfig
	workflow := recipe(t, job, "Kubernetes")
	const config = "config: {databasePassword: {type: string, secret: true}}"
	secret := testlab.KubernetesResource("db", "core/v1:Secret", `{metadata: {name: db}, stringData: {password: "${databasePassword}"}}`)
	job.Program(config, secret,
		testlab.KubernetesResource("space", "core/v1:Namespace", "{}"),
		testlab.KubernetesResource("data", "core/v1:PersistentVolumeClaim", `{metadata: {annotations: {pulumi.com/skipAwait: "true"}},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`))
	job.Pulumi("stack", "init", "prod")
	actPasses(t, job, "push", workflow)
	assert.Equal(t, databasePassword, cluster.Kubectl("", "get", "secret", "db", "--output=go-template={{base64decode .data.password}}"))

	job.Program(config, secret)
	onPullRequestUnderAct(job)
	log, passed := act(t, job, "pull_request", workflow)
	assert.False(t, passed, log)
	require.Len(t, job.GitHub.Comments, 1)
	cause, _, _ := strings.Cut(job.GitHub.Comments[0].Body, "troubleshooting.md#forbidden-change")
	assert.Contains(t, cause, "**:Namespace::**")
	assert.Contains(t, cause, "**:PersistentVolumeClaim::**")
}

func TestOfflineRecipeUnderAct(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	job.Pulumi("stack", "init", "prod")
	job.RemovePlugins()
	job.Env["PATH"] = job.Root + "/bin:/usr/bin:/bin"
	name := cliArchiveName()
	cli := testlab.Archive(t, map[string]string{"pulumi/pulumi": "#!/bin/sh\nexec " + testlab.CLI(t) + "/pulumi \"$@\"\n"})
	provider := testlab.ProviderArchive(t)
	testlab.WriteAll(t, job.Root+"/mirror", map[string]string{
		name: string(cli), "pulumi-3.277.0-checksums.txt": testlab.SHA256(cli) + "  " + name, archiveName("1.0.0"): string(provider),
	})
	job.Write("plugins.txt", "testbed 1.0.0 sha256="+testlab.SHA256(provider))
	log := actPasses(t, job, "push", strings.ReplaceAll(recipe(t, job, "Offline"), "/srv/mirror", job.Root+"/mirror"))
	assert.Contains(t, log, "Downloading Pulumi 3.277.0")
	assert.Equal(t, []string{"a"}, job.Boxes())
}
