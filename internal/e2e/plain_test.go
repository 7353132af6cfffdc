package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stackhand/stackhand/internal/e2e/testlab"
)

func TestPlainPartsOfASecretStayPlain(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program(`web: {content: {cluster: 7c1f9a2be04d5a68}}`, `outputs: {endpoint: "https://203.0.113.7:6443", kubeconfig: {fn::secret: `+
		`"clusters:\n- name: production\n  id: 7c1f9a2be04d5a68\n  server: https://203.0.113.7:6443\nusers:\n- token: deploy-token\n  session: q8ZrT3xWv1LmN5bK\n"}}`)
	step := job.Pass("up", with{"stack-name": "production"})
	const plain = "production https://203.0.113.7:6443 7c1f9a2be04d5a68"
	assert.Equal(t, plain+" *** ***", job.Masked(plain+" deploy-token q8ZrT3xWv1LmN5bK"))
	assert.JSONEq(t, `{"endpoint": "https://203.0.113.7:6443", "kubeconfig": "[secret]"}`, step.Outputs["stack-outputs"])
	assert.NotContains(t, step.Summary, "***")
	assert.Empty(t, step.Said("warning"))
}

func TestOnlyACredentialIsTakenOutOfAPlainOutput(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program(`outputs: {console: "https://admin.shop.example", url: "postgres://admin:open-sesame-42@db"}`)
	step := job.Pass("up", with{"config-map": "{dbUser: {value: admin, secret: true}, dbPassword: {value: open-sesame-42, secret: true}}"})
	assert.JSONEq(t, `{"console": "https://admin.shop.example", "url": "postgres://admin:***@db"}`, step.Outputs["stack-outputs"])
	assert.Equal(t, "postgres://admin:open-sesame-42@db", step.Outputs["url"])
	assert.Regexp(t, `^The stack output "url" is not marked secret, but holds a credential[^\n]*\n$`, step.Said("warning"))
	assert.Equal(t, "admin ***", job.Masked("admin open-sesame-42"))
}

func TestSecretObjectInConfigMapKeepsItsRegion(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program()
	inputs := with{"config-map": "db: {value: {region: eu-west-1, password: open-sesame-42}, secret: true}"}
	job.Pass("preview", inputs)
	job.Pass("preview", inputs) // By now the stack file has each field as a secret of its own.
	assert.Equal(t, "eu-west-1 ***", job.Masked("eu-west-1 open-sesame-42"))
}

// deployUpstream deploys the project db with the bare CLI, so that no step has masked its secrets.
func deployUpstream(job *testlab.Job, outputs string) {
	job.Write("db/Pulumi.yaml", testlab.Program("db", "", "outputs: "+outputs))
	job.Pulumi("--cwd=db", "stack", "select", "--create", "prod")
	job.Pulumi("--cwd=db", "up", "--yes", "--skip-preview")
}

func TestSecretOfAnUpstreamStackIsShownNowhere(t *testing.T) {
	job := newPassphraseJob(t)
	deployUpstream(job, `{host: db.internal, login: {fn::secret: {user: app-writer, password: of-the-upstream}}}`)
	job.TypeScript(`const db = new pulumi.StackReference("organization/db/prod");
pulumi.all([db.getOutput("host"), db.getOutput("login")]).apply(([host, login]) => {
  console.log("logging in with " + login.password);
  throw new Error(host + " refused " + login.user + ":" + login.password);
});`)
	job.OnPullRequest("abc1234")
	step := job.Fail("program", "preview", with{"comment-on-pr": "true"})
	assert.NotContains(t, published(job, step)+step.Log(), "of-the-upstream")
	assert.Contains(t, job.GitHub.Comments[0].Body, "db.internal refused app-writer:***")
	assert.Equal(t, "of-the-upstream", job.Masked("of-the-upstream"), "it is not this stack's to mask")

	job.Wrap(`if [[ "$*" = "stack output"* ]]; then echo "error: the backend is away" >&2; exit 1; fi; exec "$REAL" "$@"`)
	step = job.Fail("program", "preview", with{"comment-on-pr": "true"})
	assert.NotContains(t, published(job, step), "of-the-upstream")
	assert.Contains(t, step.Said("warning"), "cannot read the secret outputs of the referenced stack organization/db/prod")
}

func TestChangedUpstreamOutputIsNotDrift(t *testing.T) {
	job := newPassphraseJob(t)
	deployUpstream(job, "{host: one}")
	job.Program("db: {type: pulumi:pulumi:StackReference, properties: {name: organization/db/prod}}", `a: {content: "${db.outputs.host}"}`)
	job.Pass("up")
	deployUpstream(job, "{host: two}")
	step := job.Pass("drift", with{"drift-issue": "true", "expect-no-changes": "true"})
	assert.Equal(t, "false", step.Outputs["has-changes"])
	assert.Equal(t, `{"same":3}`, step.Outputs["change-counts"])
	assert.Empty(t, job.GitHub.Issues)
	assert.Equal(t, "true", job.Pass("preview").Outputs["has-changes"])
}

func TestSecretThatDriftReadsInClearIsHidden(t *testing.T) {
	job := newPassphraseJob(t)
	job.Program("a: {content: {fn::secret: first-password}}")
	job.Pass("up")
	testlab.Write(t, job.Cloud+"/a.box", `"rotated-by-hand"`)
	step := job.Pass("drift", with{"diff": "true"})
	assert.Contains(t, step.Summary, "! content: [secret] changed")
	assert.NotContains(t, published(job, step)+step.Log(), "rotated-by-hand")
}

func TestEnvironmentIsOpenedOnlyByTheOperation(t *testing.T) {
	job := newPassphraseJob(t)
	cloud := testlab.NewCloud(t)
	job.Env["PULUMI_ACCESS_TOKEN"] = testlab.CloudToken
	job.Backend = cloud.URL
	job.Program("config: {region: {type: string}, session: {type: string, secret: true}}",
		`a: {warn: "${session} and of-the-stack-file"}`, `outputs: {region: "${region}"}`)
	job.Pulumi("config", "set", "--secret", "apiToken", "of-the-stack-file", "--stack=octo/dev")
	job.Write("Pulumi.dev.yaml", testlab.Read(t, job.Workspace+"/Pulumi.dev.yaml")+"environment: [shop/dev]\n")
	step := job.Pass("up", with{"stack-name": "octo/dev"})
	assert.Equal(t, 1, cloud.Openings())
	assert.JSONEq(t, `{"region": "us-east-1"}`, step.Outputs["stack-outputs"])
	assert.Equal(t, "us-east-1 ***", job.Masked("us-east-1 of-the-stack-file"))
	assert.NotContains(t, published(job, step)+step.Log(), testlab.EnvironmentSecret)
}

func TestLargeSecretCostsTheRunnerLittle(t *testing.T) {
	job := newPassphraseJob(t)
	var secret strings.Builder
	for i := 0; secret.Len() < 1<<20; i++ {
		fmt.Fprintf(&secret, "<%x>", i*2654435761)
	}
	job.Write("secret.txt", secret.String())
	job.Program("outputs: {big: {fn::secret: {fn::readFile: secret.txt}}}")
	step := job.Pass("up")
	assert.Equal(t, "***", job.Masked(step.Outputs["big"]))
	assert.Less(t, job.MaskBytes(), 2_000_000)
}
