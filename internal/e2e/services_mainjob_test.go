//go:build services

package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const storefrontPassword = "Db-8c27f0e1-Passw0rd"

// storefrontProgram has a placeholder for the image.
const storefrontProgram = `import * as k8s from "@pulumi/kubernetes";

const password = new pulumi.Config().requireSecret("dbPassword");
const credentials = new k8s.core.v1.Secret("credentials", {
  metadata: { name: "credentials" },
  stringData: { password },
});
const labels = { app: "storefront" };
const storefront = new k8s.apps.v1.Deployment("storefront", {
  metadata: { name: "storefront", annotations: { "pulumi.com/skipAwait": "true" } },
  spec: {
    replicas: 1,
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: { containers: [{ name: "web", image: %q, envFrom: [{ secretRef: { name: credentials.metadata.name } }] }] },
    },
  },
});

export const namespace = storefront.metadata.namespace;
export const databaseUrl = pulumi.interpolate` + "`postgres://shop:${password}@db/shop`" + `;
`

// storefront is a stack as teams have them: TypeScript, with its state on S3, its key in Vault, and Kubernetes objects.
type storefront struct {
	t       *testing.T
	job     *testlab.Job
	bucket  *testlab.S3
	cluster *testlab.Cluster
	inputs  with
}

func TestServicesMainJob(t *testing.T) {
	job := newPassphraseJob(t)
	vault := testlab.NewVault(job)
	s := storefront{
		t:       t,
		job:     job,
		bucket:  testlab.NewS3(job),
		cluster: testlab.NewCluster(job),
		inputs: with{
			"secrets-provider": vault.SecretsProvider,
			"config-map":       fmt.Sprintf("{dbPassword: {value: %s, secret: true}}", storefrontPassword),
		},
	}
	s.deployFirstVersion()
	s.previewPullRequest()
	s.mergePullRequest()
	s.findDrift()
	s.destroy()
}

// run runs a command that must succeed, leave no lock, and publish no secret.
func (s storefront) run(command string, more ...with) *testlab.Step {
	s.t.Helper()
	step := s.job.Pass(command, append(more, s.inputs)...)
	visible := published(s.job, step) + step.Log() + step.Summary
	for _, issue := range s.job.GitHub.Issues {
		visible += issue.Body
	}
	encodedPassword := base64.StdEncoding.EncodeToString([]byte(storefrontPassword))
	for _, secret := range []string{storefrontPassword, encodedPassword, testlab.S3SecretKey, testlab.VaultToken, testlab.ClusterToken} {
		assert.NotContains(s.t, visible, secret, command)
	}
	assert.Empty(s.t, s.bucket.Locks(), command)
	return step
}

func (s storefront) runningImage() string {
	return s.cluster.Kubectl("", "get", "deployment", "storefront", "--output=jsonpath={.spec.template.spec.containers[0].image}")
}

func (s storefront) deployFirstVersion() {
	t := s.t
	s.job.TypeScript(fmt.Sprintf(storefrontProgram, "shop/web:1.0"))
	step := s.run("up")
	assert.JSONEq(t, `{"create": 3}`, step.Outputs["change-counts"])
	assert.JSONEq(t, fmt.Sprintf(`{"namespace": %q, "databaseUrl": "[secret]"}`, s.cluster.Namespace), step.Outputs["stack-outputs"])
	assert.Equal(t, "postgres://shop:"+storefrontPassword+"@db/shop", step.Outputs["databaseurl"])
	assert.Equal(t, "***", s.job.Masked(step.Outputs["databaseurl"]))
	assert.Equal(t, "shop/web:1.0", s.runningImage())

	state := s.job.Pulumi("stack", "export", "--stack", "dev")
	assert.Contains(t, state, "hashivault://")
	assert.NotContains(t, state, storefrontPassword)
}

func (s storefront) previewPullRequest() {
	t := s.t
	s.job.TypeScript(fmt.Sprintf(storefrontProgram, "shop/web:2.0"))
	s.job.OnPullRequest(strings.Repeat("a", 40))
	step := s.run("preview", with{"comment-on-pr": "true", "require-previewed": "true"})
	assert.JSONEq(t, `{"same": 2, "update": 1}`, step.Outputs["change-counts"])

	require.Len(t, s.job.GitHub.Comments, 1)
	comment := s.job.GitHub.Comments[0].Body
	assert.Contains(t, comment, "`storefront`")
	assert.Contains(t, comment, `- spec.template.spec.containers[0].image (web): "shop/web:1.0"`)
	assert.Contains(t, comment, `+ spec.template.spec.containers[0].image (web): "shop/web:2.0"`)
	assert.NotContains(t, comment, "***", "something that is no secret is hidden")
	assert.Equal(t, "shop/web:1.0", s.runningImage())
}

func (s storefront) mergePullRequest() {
	t := s.t
	s.job.GitHub.Change(func() { s.job.GitHub.Merged = true })
	s.job.On("push", strings.Repeat("c", 40), nil)
	step := s.run("up", with{"require-previewed": "true"})
	assert.JSONEq(t, `{"same": 2, "update": 1}`, step.Outputs["change-counts"])
	assert.Contains(t, step.Summary, "shop/web:2.0")
	assert.Equal(t, "shop/web:2.0", s.runningImage())
}

func (s storefront) findDrift() {
	t := s.t
	s.job.On("schedule", strings.Repeat("c", 40), nil)
	s.cluster.Kubectl("", "scale", "deployment", "storefront", "--replicas=3")
	step := s.run("drift", with{"drift-issue": "true"})
	assert.Equal(t, "true", step.Outputs["has-changes"])

	require.Len(t, s.job.GitHub.Issues, 1)
	issue := s.job.GitHub.Issues[0].Body
	assert.Contains(t, issue, "`storefront`")
	assert.Contains(t, issue, "spec.replicas: 3")
	assert.NotContains(t, issue, "managedFields")
}

func (s storefront) destroy() {
	t := s.t
	step := s.run("destroy", with{"remove": "true"})
	assert.JSONEq(t, `{"delete": 3}`, step.Outputs["change-counts"])
	assert.Empty(t, s.cluster.Kubectl("", "get", "deployments,secrets", "--output=name"))
	assert.JSONEq(t, "[]", s.job.Pulumi("stack", "ls", "--json"))
}
