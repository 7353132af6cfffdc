//go:build services

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

// shortLife lets a test outlast several tokens. MinIO ends a session when its token expires.
const shortLife = 6 * time.Second

// withAWSLogin gives the job a bucket that only a role opens, and the keys of another account.
func withAWSLogin(job *testlab.Job, life time.Duration) (*testlab.Issuer, *testlab.S3) {
	issuer := testlab.NewIssuer(job, life)
	bucket := testlab.NewS3(job, issuer.Trust()...)
	job.Env["AWS_SECRET_ACCESS_KEY"] = "left-by-an-earlier-step"
	job.Env["AWS_PROFILE"] = "of-the-machine"
	return issuer, bucket
}

// outlast returns once every token that there is now has expired.
func outlast(t *testing.T, issuer *testlab.Issuer) {
	const untilExpired = 3
	before := len(issuer.Tokens())
	testlab.Until(t, func() bool { return len(issuer.Tokens()) >= before+untilExpired })
}

func filesWithTokens(job *testlab.Job) string {
	return job.Shell("grep -rl eyJhbGci " + job.Temp + " " + job.Home + " ../tmp || true")
}

func TestUpOutlastsItsTokens(t *testing.T) {
	job := newPassphraseJob(t)
	issuer, bucket := withAWSLogin(job, shortLife)
	role := with{"aws-role": issuer.Role}
	job.Program("slow: {seconds: 0.01}", `outputs: {id: "${slow.id}"}`)
	release := job.HoldBox("slow")
	step := job.Start("up", role, with{"destroy-on-exit": "true"})
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "slow creating") })
	outlast(t, issuer)
	release()
	assert.Equal(t, "slow", step.Passes().Outputs["id"])
	assert.Empty(t, step.Said("warning"))
	assert.Equal(t, strings.Repeat("***", len(issuer.Tokens())), job.Masked(strings.Join(issuer.Tokens(), "")))
	assert.Empty(t, filesWithTokens(job), "later steps get nothing")
	assert.NotContains(t, job.Env, "AWS_ROLE_ARN")

	post := job.Post(step)
	require.Zero(t, post.Code, post.Log())
	assert.Empty(t, job.Boxes())
	assert.False(t, bucket.HasStack("shop/dev"))
}

func TestCancelledUpOutlastsItsTokensBeforeAndDuringThePostStep(t *testing.T) {
	job := newJob(t)
	issuer, bucket := withAWSLogin(job, shortLife)
	role := with{"aws-role": issuer.Role}
	job.Program("slow: {seconds: 0.01}")
	release := job.HoldBox("slow")
	step := job.Start("up", role)
	testlab.Until(t, func() bool { return strings.Contains(step.Log(), "slow creating") })
	assert.Equal(t, "cancelled", step.Cancel().Outputs["failure-reason"])
	outlast(t, issuer) // Other steps run meanwhile.
	post := job.StartPost(step)
	outlast(t, issuer)
	outlast(t, issuer)
	release()
	assert.Empty(t, post.Passes().Said("warning"))
	assert.Empty(t, bucket.Locks())
	assert.Empty(t, filesWithTokens(job))
	testlab.Until(t, func() bool { return len(job.Processes()) == 0 })
	assert.Equal(t, "false", job.Pass("preview", role).Outputs["has-changes"], "the state has the box")
}

func TestLoginThatFailsSaysWhy(t *testing.T) {
	job := newPassphraseJob(t)
	issuer, _ := withAWSLogin(job, time.Hour)
	addProject(job, "app", "a: {}")
	pushMain(job)
	for _, scope := range []with{{"work-dir": "app"}, allStacks} {
		refused := job.Fail("auth", "up", scope, with{"aws-role": "arn:minio:iam:::role/of-another-repository"})
		assert.Contains(t, refused.Outputs["error-message"], "of-another-repository")
		assert.Contains(t, refused.Outputs["error-message"], testlab.TokenSubject)
		assert.Contains(t, refused.Summary, "trust exactly this subject")
	}
	delete(job.Env, "ACTIONS_ID_TOKEN_REQUEST_URL")
	job.Env["AWS_SECRET_ACCESS_KEY"] = testlab.S3SecretKey
	delete(job.Env, "AWS_PROFILE")
	for _, command := range []string{"up", "status"} {
		assert.Contains(t, job.Fail("auth", command, allStacks, with{"aws-role": issuer.Role}).Outputs["error-message"], "id-token: write")
	}
	assert.Empty(t, job.Boxes(), "the job's own keys are no stand-in")
}

func TestTwoServersWithTheirOwnCredentialsInOneStep(t *testing.T) {
	job := newPassphraseJob(t)
	const stagingKey, stagingPhrase, prodPhrase = "key-of-staging-5d1c", "the phrase of staging", "the phrase of production"
	staging := testlab.NewS3(job, "MINIO_ROOT_PASSWORD="+stagingKey)
	issuer, prod := withAWSLogin(job, time.Hour)
	job.Env["PULUMI_BACKEND_URL"] = "file:///nowhere"
	job.Env["STAGING_KEY"] = stagingKey
	job.Env["STAGING_PHRASE"] = stagingPhrase
	job.Env["PROD_PHRASE"] = prodPhrase
	own := with{"cloud-url": "", "install-command": "env >" + job.Root + "/env-of-installer", "per-stack": fmt.Sprintf(`
"*/staging":
  cloud-url: %q
  env: {AWS_ACCESS_KEY_ID: %s, AWS_SECRET_ACCESS_KEY: {from: STAGING_KEY}, PULUMI_CONFIG_PASSPHRASE: {from: STAGING_PHRASE}}
"*/prod":
  cloud-url: %q
  aws-role: %s
  env: {PULUMI_CONFIG_PASSPHRASE: {from: PROD_PHRASE}}`, staging.BackendOf(testlab.S3Bucket), testlab.S3AccessKey, prod.BackendOf(testlab.S3Bucket), issuer.Role)}
	job.Write("net/Pulumi.yaml", testlab.Program("net", "version: 1.0.0", `outputs: {zone: {"fn::secret": "zone-of-${pulumi.stack}"}}`))
	job.Write("app/Pulumi.yaml", testlab.Program("app", "version: 1.0.0",
		`net: {type: pulumi:pulumi:StackReference, properties: {name: "organization/net/${pulumi.stack}"}}`,
		`web: {zone: "${pulumi.stack}", content: '${net.outputs["zone"]}'}`))
	job.Shell("touch {net,app}/Pulumi.{staging,prod}.yaml")
	pushMain(job)
	// A listing names no stack, so its backend says whose it is.
	job.Wrap(fmt.Sprintf(`case "$* $PULUMI_BACKEND_URL" in "stack ls "*%q) who=staging;; "stack ls "*%q) who=prod;; *)
  case "$*" in *staging*) who=staging;; *prod*) who=prod;; *) who=step;; esac
esac
env >>%s/env-of-$who; exec "$REAL" "$@"`, staging.BackendOf(testlab.S3Bucket), prod.BackendOf(testlab.S3Bucket), job.Root))

	step := job.Pass("up", changedStacks, own)
	assert.Empty(t, step.Said("warning"))
	assert.Contains(t, testlab.Read(t, job.Cloud+"/web@staging.box"), "zone-of-staging")
	assert.Contains(t, testlab.Read(t, job.Cloud+"/web@prod.box"), "zone-of-prod")
	assert.Equal(t, []bool{true, false, false, true}, []bool{staging.HasStack("app/staging"), staging.HasStack("app/prod"), prod.HasStack("app/staging"), prod.HasStack("app/prod")})
	assert.Equal(t, "*** *** ***", job.Masked(stagingKey+" "+stagingPhrase+" "+prodPhrase))
	secrets := []string{stagingKey, stagingPhrase, prodPhrase, "AWS_WEB_IDENTITY_TOKEN_FILE"}
	for who, want := range map[string][]string{"staging": secrets[:2], "prod": secrets[2:], "step": {}, "installer": {}} {
		env := testlab.Read(t, job.Root+"/env-of-"+who)
		assert.Equal(t, want, slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return !strings.Contains(env, secret) }), who)
	}

	delete(job.Env, "PROD_PHRASE")
	job.Pass("status", allStacks, own, with{"expect-no-changes": "true"})
	assert.Contains(t, job.Fail("input", "up", changedStacks, own).Outputs["error-message"], "PROD_PHRASE is unset")
	before := prod.Requests()
	assert.Empty(t, job.Pass("destroy", allStacks, own, with{"stack-name": "staging"}).Said("warning"))
	assert.Equal(t, before, prod.Requests(), "a step on staging needs nothing of production")
	assert.Equal(t, []string{"web@prod"}, job.Boxes())
}

// tokenEndpoints stands in for those of Google Cloud and Azure. An access token says which OIDC token it was given for, and
// to whom.
func tokenEndpoints(issuer *testlab.Issuer) http.Handler {
	type object = map[string]any
	numberOf := func(token string) int { return slices.Index(issuer.Tokens(), token) }
	api := http.NewServeMux()
	api.HandleFunc("POST sts.googleapis.com/v1/token", func(w http.ResponseWriter, r *http.Request) {
		token := fmt.Sprintf("%d,%s", numberOf(r.FormValue("subject_token")), r.FormValue("audience"))
		testlab.Reply(w, http.StatusOK, object{"access_token": token, "token_type": "Bearer", "expires_in": 3600})
	})
	api.HandleFunc("POST iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{call}", func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + "," + r.PathValue("call")
		testlab.Reply(w, http.StatusOK, object{"accessToken": token, "expireTime": time.Now().Add(time.Hour).Format(time.RFC3339)})
	})
	const tenant = "https://login.microsoftonline.com/the-tenant"
	api.Handle("GET login.microsoftonline.com/", testlab.Answer(http.StatusOK, object{
		"tenant_discovery_endpoint": tenant + "/v2.0/.well-known/openid-configuration", "issuer": tenant + "/v2.0",
		"authorization_endpoint": tenant + "/oauth2/v2.0/authorize", "token_endpoint": tenant + "/oauth2/v2.0/token",
	}))
	api.HandleFunc("POST login.microsoftonline.com/the-tenant/oauth2/v2.0/token", func(w http.ResponseWriter, r *http.Request) {
		token := fmt.Sprintf("%d,%s", numberOf(r.FormValue("client_assertion")), r.FormValue("client_id"))
		testlab.Reply(w, http.StatusOK, object{"access_token": token, "token_type": "Bearer", "expires_in": 3600})
	})
	return api
}

func TestGoogleAndAzureLibrariesReadTheirLogins(t *testing.T) {
	job := newJob(t)
	const provider = "projects/7/locations/global/workloadIdentityPools/pool/providers/github"
	issuer := testlab.NewIssuer(job, shortLife)
	endpoints := strings.TrimPrefix(testlab.Serve(t, tokenEndpoints(issuer)), "http://")
	job.Env["GOOGLE_APPLICATION_CREDENTIALS"] = "/of/the/machine.json"
	job.Env["AZURE_CLIENT_SECRET"] = "left-by-an-earlier-step"
	job.Env["AZURE_TOKEN_CREDENTIALS"] = "dev"
	job.Program("a: {}")
	job.Wrap(fmt.Sprintf(`ask() { %s/cloudlogin %s >%s/$1; }
if [[ " $* " = *" up "* ]]; then
  ask first
  for file in "$AZURE_FEDERATED_TOKEN_FILE" "${AZURE_FEDERATED_TOKEN_FILE%%/*}"/https*.jwt; do
    token=$(cat "$file")
    while [ "$token" = "$(cat "$file")" ]; do sleep 0.1; done
  done
  ask second
fi
exec "$REAL" "$@"`, testlab.Tool(t, "cloudlogin"), endpoints, job.Root))
	job.Pass("up", with{
		"gcp-identity-provider": provider, "gcp-service-account": "deploy@shop.iam.gserviceaccount.com",
		"azure-client-id": "the-client", "azure-tenant-id": "the-tenant",
	})

	const ofGoogle = "//iam.googleapis.com/" + provider + ",deploy@shop.iam.gserviceaccount.com:generateAccessToken"
	first := strings.Fields(testlab.Read(t, job.Root+"/first"))
	second := strings.Fields(testlab.Read(t, job.Root+"/second"))
	require.Len(t, second, 3, second)
	for i, want := range []struct{ identity, audience string }{
		{ofGoogle, "https://iam.googleapis.com/" + provider}, {ofGoogle, "https://iam.googleapis.com/" + provider}, {"the-client", "api://AzureADTokenExchange"},
	} {
		var number int
		var identity string
		_, err := fmt.Sscanf(second[i], "%d,%s", &number, &identity)
		require.NoError(t, err, second[i])
		assert.Equal(t, want.identity, identity)
		assert.Equal(t, want.audience, testlab.AudienceOf(issuer.Tokens()[number]))
		assert.NotEqual(t, first[i], second[i], "the token has been renewed")
	}
}
