//go:build services

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

func TestServicesCausesOnS3(t *testing.T) {
	job := newJob(t)
	bucket := testlab.NewS3(job)
	job.Program("a: {}")
	says := func(step *testlab.Step, wantHeadline, advice string) {
		t.Helper()
		annotation := onlyCause(t, step)
		assert.Regexp(t, wantHeadline, headline(annotation))
		assert.Regexp(t, "Next step: .*"+advice, annotation.Data)
	}

	missing := with{"cloud-url": bucket.BackendOf("no-such-bucket")}
	says(job.Fail("backend", "up", missing), "^The bucket or folder of the backend does not exist: .*NoSuchBucket", "create the bucket")

	away := with{"cloud-url": "s3://state?region=us-east-1&s3ForcePathStyle=true&endpoint=http://" + closedPort(t)}
	says(job.Fail("backend", "up", away), "^Pulumi could not reach the backend: .*connection refused", "can reach it")

	bucket.SetFault(func(*http.Request) testlab.S3Fault { return testlab.S3Refuse(http.StatusBadRequest, "ExpiredToken") })
	says(job.Fail("auth", "up"), "^This job's credentials for the backend have expired: .*ExpiredToken", "fresh credentials")
	bucket.SetFault(nil)

	job.Env["AWS_SECRET_ACCESS_KEY"] = "not-the-Right-Key-1"
	says(job.Fail("auth", "up"), "^This job's credentials were refused by the backend: .*SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY")

	delete(job.Env, "AWS_ACCESS_KEY_ID")
	delete(job.Env, "AWS_SECRET_ACCESS_KEY")
	require.Equal(t, "true", job.Env["AWS_EC2_METADATA_DISABLED"])
	says(job.Fail("auth", "up"), "^This job has no usable credentials for the backend", "set aws-role")
}

func TestServicesCredentialsThatMayOnlyRead(t *testing.T) {
	job := newJob(t)
	bucket := testlab.NewS3(job)
	job.Program("a: {}")
	job.Pass("up")
	bucket.SetFault(func(r *http.Request) testlab.S3Fault {
		if r.Method == http.MethodPut {
			return testlab.S3Refuse(http.StatusForbidden, "AccessDenied")
		}
		return nil
	})
	job.Program("a: {content: 2}")
	annotation := onlyCause(t, job.Fail("auth", "up"))
	assert.Regexp(t, "denied access by the backend: .*PutObject", headline(annotation))
}

func TestServicesCredentialsExpireDuringAnUpdate(t *testing.T) {
	job := newJob(t)
	bucket := testlab.NewS3(job)
	job.Program("a: {seconds: 2}")
	bucket.SetFault(func(r *http.Request) testlab.S3Fault {
		if r.Method == http.MethodPut && len(job.Boxes()) > 0 {
			return testlab.S3Refuse(http.StatusBadRequest, "ExpiredToken")
		}
		return nil
	})
	step := job.Fail("auth", "up")
	require.Len(t, step.Commands("error"), 1)
	assert.Contains(t, headline(step.Commands("error")[0]), "credentials for the backend have expired: failed to save snapshot")
	assert.Contains(t, step.Said("warning"), "pending operations", "the box exists, and the state does not know")
}

func TestServicesCausesOnVault(t *testing.T) {
	job := newPassphraseJob(t)
	vault := testlab.NewVault(job)
	job.Program("a: {}")
	job.Pass("up", with{"secrets-provider": vault.SecretsProvider})

	job.Env["VAULT_SERVER_TOKEN"] = "not-the-Right-Token-1"
	refused := onlyCause(t, job.Fail("auth", "up"))
	assert.Regexp(t, "by the secrets provider: .*permission denied", headline(refused))
	assert.Regexp(t, "Next step: .*VAULT_SERVER_TOKEN", refused.Data)

	vault.Stop()
	away := onlyCause(t, job.Fail("backend", "up"))
	assert.Regexp(t, "^Pulumi could not reach the secrets provider: .*connection refused", headline(away))
}

func TestServicesUnreachableClusterIsOneCause(t *testing.T) {
	job := newJob(t)
	cluster := testlab.NewPrivateCluster(job)
	var resources []string
	for i := range 4 {
		resources = append(resources, testlab.KubernetesResource(fmt.Sprint("settings", i), "core/v1:ConfigMap", "{data: {colour: green}}"))
	}
	job.Program(resources...)
	job.Pass("up")

	cluster.Stop()
	step := job.Fail("resource", "refresh")
	annotation := onlyCause(t, step)
	assert.Regexp(t, "and 3 more: .*unreachable cluster", headline(annotation))
	assert.Equal(t, 1, strings.Count(annotation.Data, "connection refused"), annotation.Data)
	assert.Contains(t, testlab.Read(t, stateFile(job)), "ConfigMap::settings3")
	assert.Contains(t, annotation.Data, "4 resources failed: settings0, settings1, settings2, settings3")
	assert.Len(t, decoded[result.Result](t, step.File("result-file")).Failure.Causes, 4)
}

func TestServicesClusterThatRefusesATokenIsNoAuthFailure(t *testing.T) {
	job := newJob(t)
	testlab.NewCluster(job)
	job.Program(testlab.KubernetesResource("settings", "core/v1:ConfigMap", "{data: {colour: green}}"))
	kubeconfig := testlab.Read(t, job.Env["KUBECONFIG"])
	require.Contains(t, kubeconfig, testlab.ClusterToken)
	job.Env["KUBECONFIG"] = job.Root + "/wrong-kubeconfig"
	testlab.Write(t, job.Env["KUBECONFIG"], strings.ReplaceAll(kubeconfig, testlab.ClusterToken, "not-the-Right-Token-1"))

	assert.Contains(t, onlyCause(t, job.Fail("resource", "up")).Data, "credentials")
}
