package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
	"github.com/stackhand/stackhand/internal/result"
)

// boilerplate is what no cause may hold.
const boilerplate = `errors? occurred|<ref \*|Unable to compile|unhandled exception|node_modules|node:internal|pulumi/sdk/v3|` +
	`monitor shut down|\bEOF\b|PULUMI_BACKEND_URL|This is \*always\* a bug`

// onlyCause checks that a step has said one thing, once and without boilerplate, and returns the annotation.
func onlyCause(t *testing.T, step *testlab.Step) testlab.Command {
	t.Helper()
	annotations := step.Commands("error")
	require.Len(t, annotations, 1, step.Log())
	assert.NotRegexp(t, boilerplate, annotations[0].Data)
	assert.NotRegexp(t, boilerplate, step.Outputs["error-message"])
	assert.Empty(t, step.Said("warning"))
	return annotations[0]
}

func headline(annotation testlab.Command) string {
	line, _, _ := strings.Cut(annotation.Data, "\n")
	return line
}

// closedPort is a loopback address at which nothing listens.
func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestGoPanicHasItsPlaceInAModuleAboveTheProject(t *testing.T) {
	job := newJob(t)
	job.GoProgram(map[string]string{
		"labels/labels.go": "package labels\n\nfunc Add(all map[string]string) {\n\tall[\"team\"] = \"web\"\n}\n",
		"web/Pulumi.yaml":  "name: shop\nruntime: go\n",
		"web/main.go": `package main

import (
	"example.com/infra/labels"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(func(*pulumi.Context) error {
		labels.Add(nil)
		return nil
	})
}
`,
	})
	annotation := onlyCause(t, job.Fail("program", "preview", with{"work-dir": "web"}))
	assert.Equal(t, "panic: assignment to entry in nil map", headline(annotation))
	assert.Contains(t, annotation.Properties, "file=labels/labels.go,line=4")
}

func TestProviderThatDoesNotStartGivesItsOwnError(t *testing.T) {
	job := newJob(t)
	job.Script(`{"boxes": [{"name": "a"}]}`)
	require.NoError(t, os.Remove(job.PluginFile("1.0.0")))
	testlab.Write(t, job.PluginFile("1.0.0"), "#!/bin/sh\necho 'fatal: this build needs another libc' >&2\nexit 1\n")
	annotation := onlyCause(t, job.Fail("plugin", "preview"))
	assert.Contains(t, headline(annotation), "this build needs another libc")
}

func TestOneCauseOnManyResourcesIsSaidOnce(t *testing.T) {
	job := newJob(t)
	boxes := []string{"odd: {fail: no quota}"}
	for i := range 12 {
		boxes = append(boxes, fmt.Sprintf(`web%d: {warn: "dial tcp: connection refused", fail: "1 error occurred:\n\t* cannot create web%d"}`, i, i))
	}
	job.Program(boxes...)
	step := job.Fail("resource", "up", with{"continue-on-error": "true"})

	require.Len(t, step.Commands("error"), 2)
	visible, _, _ := strings.Cut(step.Summary, "<details>")
	for _, view := range []string{step.Said("error"), step.Outputs["error-message"], visible} {
		assert.Regexp(t, `and 11 more: cannot create web\d+\nWarning: dial tcp: connection refused\n12 resources failed: web0, web1, web10,`, view)
		assert.Equal(t, 1, strings.Count(view, "connection refused"))
		assert.Contains(t, view, "no quota")
	}
	assert.Len(t, decoded[result.Result](t, step.File("result-file")).Failure.Causes, 13)
}

func TestSecretThatLooksLikeAnErrorListStaysHidden(t *testing.T) {
	job := newJob(t)
	job.Program(`config: {note: {type: string, secret: true}}`, `a: {fail: "${note}"}`)
	step := job.Fail("resource", "up", with{"config-map": `{note: {value: "alpha 2 errors occurred: * omega", secret: true}}`})
	assert.NotRegexp(t, "alpha|omega", published(job, step)+step.Said("error"))
}

func TestBrokenStateNamesWhatIsBroken(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}", `b: {content: "${a.id}"}`)
	job.Deploy()
	state := testlab.Read(t, stateFile(job))
	testlab.Write(t, stateFile(job), strings.Replace(state, urn("a"), urn("renamed"), 1))
	require.NoError(t, os.RemoveAll(stateFile(job)+".attrs"))

	annotation := onlyCause(t, job.Fail("other", "preview"))
	assert.Regexp(t, "^The stack's state is inconsistent: .*missing resource", headline(annotation))
	assert.Contains(t, annotation.Data, "pulumi state repair")
}

// answering starts a stand-in for a cloud's API that gives one answer to everything, and returns its address.
func answering(t *testing.T, status int, code, body string) string {
	url := testlab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Ms-Error-Code", code)
		w.Header().Set("X-Amzn-Errortype", code)
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}))
	return strings.TrimPrefix(url, "http://")
}

// useStandIn points the SDKs of all three clouds at one loopback address, with credentials that need no lookup.
func useStandIn(job *testlab.Job, address string) {
	job.Env = job.Env.With(map[string]string{
		"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-key", "AWS_REGION": "us-east-1",
		"AWS_ENDPOINT_URL": "http://" + address, "AWS_EC2_METADATA_DISABLED": "true",

		"GOOGLE_OAUTH_ACCESS_TOKEN": "dummy-token", "STORAGE_EMULATOR_HOST": address, "GCE_METADATA_HOST": address,

		"AZURE_STORAGE_ACCOUNT": "shop", "AZURE_STORAGE_KEY": "ZHVtbXkta2V5", "AZURE_STORAGE_DOMAIN": address,
		"AZURE_STORAGE_PROTOCOL": "http", "AZURE_STORAGE_IS_LOCAL_EMULATOR": "true",
	})
}

func TestAnswersOfOtherClouds(t *testing.T) {
	gcs, azure := with{"cloud-url": "gs://shop-state"}, with{"cloud-url": "azblob://shop-state"}
	kms := with{"secrets-provider": "awskms://alias/shop?region=us-east-1"}
	t.Parallel()
	for name, c := range map[string]struct {
		inputs                   with
		status                   int
		code, body               string
		reason, headline, advice string
	}{
		"GCS denies": {gcs, 403, "", `{"error": {"code": 403, "message": "no storage.objects.get access"}}`,
			"auth", "denied access by the backend.*storage.objects.get", "gcp-identity-provider"},
		"GCS has no bucket": {gcs, 404, "", `{"error": {"code": 404, "message": "Not Found"}}`,
			"backend", "bucket or folder of the backend does not exist", "create the bucket"},
		"Azure refuses": {azure, 403, "AuthenticationFailed", "",
			"auth", "refused by the backend.*AuthenticationFailed", "AZURE_STORAGE_KEY"},
		"Azure has no container": {azure, 404, "ContainerNotFound", "",
			"backend", "does not exist.*ContainerNotFound", "create the bucket"},
		"KMS session has expired": {kms, 400, "ExpiredTokenException", `{"message": "The security token is expired"}`,
			"auth", "credentials for the secrets provider have expired", "fresh credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			job.Program("a: {}")
			useStandIn(job, answering(t, c.status, c.code, c.body))
			annotation := onlyCause(t, job.Fail(c.reason, "up", c.inputs))
			assert.Regexp(t, c.headline, headline(annotation))
			assert.Regexp(t, "Next step: .*"+c.advice, annotation.Data)
		})
	}
}

func TestLoginThatAloneFailsIsAWarning(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("a: {}")
	job.Wrap(`if [[ $1 = login ]]; then echo "error: the disk is full" >&2; exit 1; fi; exec "$REAL" "$@"`)
	assert.Equal(t, "Could not log in for later steps: the disk is full\n", job.Pass("preview").Said("warning"))
}

func TestInstallersChatterIsLeftOut(t *testing.T) {
	job := newJob(t)
	job.Program("a: {}")
	script := `printf '%s\n' 'Collecting shop' 'Requirement already satisfied: pip' 'ERROR: No matching distribution found for shop' '[notice] A new pip'; exit 1`
	annotation := onlyCause(t, job.Fail("dependencies", "up", with{"install-command": script}))
	assert.Equal(t, "ERROR: No matching distribution found for shop\ninstall-command failed with exit code 1.", annotation.Data)
}
