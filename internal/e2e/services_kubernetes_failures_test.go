//go:build services

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// firstLineOfOnlyError is what a list of a run's annotations shows, so it has to say what is wrong.
func firstLineOfOnlyError(t *testing.T, step *testlab.Step) string {
	t.Helper()
	annotations := step.Commands("error")
	require.Len(t, annotations, 1, step.Said("error"))
	line, _, _ := strings.Cut(annotations[0].Data, "\n")
	return line
}

func TestServicesKustomizeDirectoryWithABadURL(t *testing.T) {
	job := newJob(t)
	testlab.NewCluster(job)
	mistyped := testlab.Serve(t, http.NotFoundHandler()) + "/acme/operator/releases/download/vv1.2.0/install.yaml"
	job.Write("operator/kustomization.yaml", "resources:\n  - "+mistyped+"\n")
	job.TypeScript(`import * as k8s from "@pulumi/kubernetes";
new k8s.kustomize.Directory("operator", { directory: "./operator" });
`)

	step := job.Fail("program", "preview")
	assert.Contains(t, firstLineOfOnlyError(t, step), mistyped)
	assert.Contains(t, step.Summary, mistyped)
}

func TestServicesDeploymentTimesOutOnAnUnboundClaim(t *testing.T) {
	job := newJob(t)
	cluster := testlab.NewCluster(job)
	// Pulumi does not wait for a claim whose class binds late, so it is the Deployment that fails.
	class := testlab.KubernetesResource("class", "storage.k8s.io/v1:StorageClass",
		`{provisioner: example.com/absent, volumeBindingMode: WaitForFirstConsumer}`)
	claim := testlab.KubernetesResource("claim", "core/v1:PersistentVolumeClaim", `{
		metadata: {name: uploads},
		spec: {storageClassName: "${class.metadata.name}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
	}`)
	gallery := testlab.KubernetesResource("gallery", "apps/v1:Deployment", `{
		metadata: {name: gallery, annotations: {pulumi.com/timeoutSeconds: "15"}},
		spec: {
			selector: {matchLabels: {app: gallery}},
			template: {
				metadata: {labels: {app: gallery}},
				spec: {
					containers: [{name: web, image: "shop/gallery:1"}],
					volumes: [{name: files, persistentVolumeClaim: {claimName: "${claim.metadata.name}"}}]
				}
			}
		}
	}`)
	job.Program(class, claim, gallery)

	step := job.Fail("resource", "up")
	cause := firstLineOfOnlyError(t, step)
	assert.Contains(t, cause, "'gallery' timed out waiting to be Ready")
	assert.Contains(t, step.Said("error"), `Failed to bind PersistentVolumeClaim(s): "uploads"`)
	assert.Equal(t, "Pending", cluster.Kubectl("", "get", "persistentvolumeclaim", "uploads", "--output=jsonpath={.status.phase}"))
}
