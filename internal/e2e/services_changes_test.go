//go:build services

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

const passwordOfDB = "open-sesame-42"

func idleDeployment(name, container string) string {
	return testlab.KubernetesResource(name, "apps/v1:Deployment", fmt.Sprintf(`{
		metadata: {name: %[1]s, annotations: {pulumi.com/skipAwait: "true"}},
		spec: {replicas: 0, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [%[2]s]}}}}`, name, container))
}

func secretOfDB() string {
	return testlab.KubernetesResource("db", "core/v1:Secret", `{metadata: {name: db}, stringData: {host: db.internal, password: {fn::secret: `+passwordOfDB+`}}}`)
}

func TestServicesChangesOfADeploymentAreShownBesideItsSecret(t *testing.T) {
	job := newJob(t)
	testlab.NewCluster(job)
	program := func(image, firstVariables string) {
		job.Program(
			idleDeployment("checkout", `{name: checkout, image: "`+image+`", env: [{name: DB_PASSWORD, value: {fn::secret: `+passwordOfDB+`}}]}`),
			idleDeployment("front", `{name: front, image: front, env: [`+firstVariables+`{name: SIZE, value: "1"}, {name: MODE, value: fast}]}`))
	}
	program("shop/api:1", "")
	job.Pass("up")
	program("shop/api:2", `{name: NEW_FLAG, value: "on"}, `)
	step := job.Pass("preview")
	report := reportOf(step)
	assert.Regexp(t, `(?s)@@ update checkout .*containers\[0\]\.image.*@@ update front .*env\[0\]\.name: "NEW_FLAG"`, report)
	assert.NotRegexp(t, `SIZE|MODE|imagePullPolicy|\*\*\*`, report)
	assert.NotContains(t, published(job, step), passwordOfDB)
}

func TestServicesDriftShowsNeitherNoiseNorARotatedPassword(t *testing.T) {
	job := newJob(t)
	cluster := testlab.NewCluster(job)
	job.Program(secretOfDB(), idleDeployment("front", "{name: front, image: front}"))
	job.Pass("up")
	cluster.Kubectl(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "rotated-by-hand"}}`, "apply", "-f", "-")
	cluster.Kubectl("", "scale", "deployment", "front", "--replicas=2")
	for _, command := range []string{"drift", "refresh"} {
		step := job.Pass(command, with{"diff": "true"})
		report := reportOf(step)
		assert.Contains(t, report, "! data.password: [secret] changed")
		assert.Contains(t, report, "- spec.replicas: 0\n+ spec.replicas: 2")
		assert.NotRegexp(t, "managedFields|status|last-applied|resourceVersion|__inputs", report)
		assert.NotContains(t, published(job, step)+step.Log(), "rotated-by-hand")
	}
}

func TestServicesPasswordThatTheStateHoldsAsBase64IsKnown(t *testing.T) {
	job := newJob(t)
	testlab.NewCluster(job)
	job.Program(secretOfDB())
	job.Pass("up")
	job.Program(secretOfDB(), testlab.KubernetesResource("note", "core/v1:ConfigMap", `{metadata: {name: "Not A Name db.internal `+passwordOfDB+`"}}`))
	step := job.Fail("resource", "preview")
	assert.Contains(t, step.Outputs["error-message"], "db.internal ***")
	assert.NotContains(t, published(job, step)+step.Log(), passwordOfDB)
}

func TestServicesHelmReleaseKeepsItsNames(t *testing.T) {
	job := newJob(t)
	cluster := testlab.NewCluster(job)
	job.Write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 0.1.0\n")
	job.Write("chart/templates/settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {image: '{{ .Values.image }}'}\n")
	program := func(image string) {
		job.Program(testlab.KubernetesResource("web", "helm.sh/v3:Release",
			fmt.Sprintf(`{chart: ./chart, namespace: %s, values: {image: %q, password: {fn::secret: %s}}}`, cluster.Namespace, image, passwordOfDB)),
			"outputs: {namespace: "+cluster.Namespace+"}")
	}
	for _, image := range []string{"shop/api:1", "shop/api:2"} {
		program(image)
		step := job.Pass("up")
		assert.Contains(t, step.Summary, "`namespace`: `"+cluster.Namespace+"`")
		assert.Contains(t, reportOf(step), "values")
		assert.NotContains(t, step.Summary, "***")
		assert.NotContains(t, published(job, step), passwordOfDB)
	}
}

func TestServicesResourceThatNeverGetsReadyCountsAsChanged(t *testing.T) {
	job := newJob(t)
	cluster := testlab.NewCluster(job)
	job.Program(testlab.KubernetesResource("web", "apps/v1:Deployment", `{metadata: {name: web, annotations: {pulumi.com/timeoutSeconds: "2"}},
		spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`))
	step := job.Fail("resource", "up")
	assert.Equal(t, "deployment.apps/web", cluster.Kubectl("", "get", "deployments", "--output=name"))
	assert.Equal(t, "true", step.Outputs["has-changes"])
	assert.Equal(t, `{"create":2}`, step.Outputs["change-counts"])
	assert.Contains(t, step.Summary, "- created but not ready (1)\n  - `web`")
	assert.Contains(t, step.Log(), "Already changed: create web")
}
